"""Proposes what a log's columns mean, from their names and a sample of their values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from banditops.database import connect, render
from banditops.errors import LogError, NoDataError, listing
from banditops.logs.columns import EVENT_COLUMNS, MAX_FEATURES, ROLES, FileOptions, Kind, locate, plain
from banditops.logs.fields import define_parsers, evident_date_order
from banditops.logs.files import open_log
from banditops.logs.parsing import with_mending

SAMPLE_ROWS = 50_000
MOST_LEVELS = 200

# For each role, the usual names, likeliest first.
USUAL_NAMES = {
    "time": "timestamp time ts event_time datetime logged_at created_at request_time click_time "
    "clicked_at date day",
    "id": "request_id impression_id event_id",
    "arm": "arm action template template_id variant creative creative_id item_id item treatment",
    "slot": "slot position",
    "reward": "reward click clicked is_click clicks",
    "propensity": "propensity propensity_score action_prob action_probability pscore probability prob p",
    "eligible": "eligible_arms available_arms eligible_actions available_actions",
}
# The roles that each kind of log can have, and whether it must.
WHOLE_LOG = {role: role in ("time", "arm", "reward") for role in ROLES}
REQUESTS = {role: role in ("time", "arm", "id") for role in ROLES if role != "reward"}
# In these, any other column is a feature, whatever its name.
VW_LOG = {role: needed for role, needed in WHOLE_LOG.items() if role != "slot"}
CLICKS = {"time": True, "id": True, "reward": False}
OUTCOME_WORDS = re.compile(
    r"click|reward|conver|revenue|purchas|dwell|outcome|bounce|signup|sign_up|checkout|profit|"
    r"(^|_)(cv|cvr|ctr|label|y|sales?|orders?|spend|cost|bought|watched|installs?|engaged)(_|$)"
)
DECISION_WORDS = re.compile(r"propensit|predict|(^|_)(p|prob|probability|pscore|pred|model|policy|rank)(_|$)")
CODE_WORDS = re.compile(r"(^|_)(id|code|zip|postcode|type|category|segment)$")


@dataclass(frozen=True)
class Proposal:
    roles: dict[str, str]
    features: dict[str, Kind]
    left_out: dict[str, str]  # column: why
    date_order: str | None


@dataclass(frozen=True)
class Sample:
    """The same rows as text, and as each parser reads them."""

    text: pd.DataFrame
    number: pd.DataFrame
    boolean: pd.DataFrame
    is_time: pd.DataFrame
    is_blank: pd.DataFrame


def propose(
    paths: Sequence[Path],
    given: Mapping[str, str],
    features: Sequence[str] | None,
    options: FileOptions,
    roles_wanted: Mapping[str, bool],
) -> Proposal:
    """Completes the `given` roles. Unless `features` are named, every other column is considered."""
    usual = [name for role in roles_wanted for name in USUAL_NAMES[role].split()]
    sample = _read_sample(paths, [*given.values(), *(features or ())], usual, options)
    header, where = list(sample.text.columns), str(paths[0])
    roles = {role: header[locate(name, header, where)] for role, name in given.items()}
    named = [header[locate(name, header, where)] for name in features or ()]
    for role in (role for role in roles_wanted if role not in roles):
        free = [
            title for title in header if title not in (*roles.values(), *named) and sample.text[title].count()
        ]
        # A nested field goes by its last name, if none at the top has a usual one.
        spellings = (_words(title) for title in free), (_words(title.rpartition(".")[2]) for title in free)
        titles = [dict(zip(names, free, strict=True)) for names in spellings]
        titles = titles if roles_wanted[role] or role == "propensity" else titles[:1]
        match = next(
            (each[name] for each in titles for name in USUAL_NAMES[role].split() if name in each), None
        )
        if match is not None:
            roles[role] = match
        elif roles_wanted[role]:
            option = f"--{role}" if "propensity" in roles_wanted else f"--click-{role}"
            raise LogError(
                f"{where}: which column is the {role}? Name it with {option}. There are: {listing(header)}."
            )
    order = _date_order(sample.text[roles["time"]])
    if features is not None:
        return Proposal(roles, {name: _kind(sample, name) for name in named}, {}, order)

    proposed: dict[str, Kind] = {}
    left_out = {}
    for name in header:
        if name in roles.values():
            continue
        objection = _objection(sample, name, roles)
        if objection or len(proposed) == MAX_FEATURES:
            left_out[name] = objection or f"past the limit of {MAX_FEATURES} features"
        else:
            proposed[name] = _kind(sample, name)
    return Proposal(roles, proposed, left_out, order)


def _words(title: str) -> str:
    return plain(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", title))


def _date_order(times: pd.Series) -> str | None:
    """Written down while it is evident, for the later files in which it is not."""
    with connect() as connection:
        return evident_date_order(connection.register("raw", times.astype("string").to_frame("time")), "time")


def _read_sample(
    paths: Sequence[Path], named: Sequence[str], usual: Sequence[str], options: FileOptions
) -> Sample:
    """The first rows of each file."""
    frames = []
    with connect() as connection:
        define_parsers(connection)
        for path in paths:
            with open_log(connection, path, [*named, *usual], options) as table:
                frame = with_mending(
                    table, lambda: connection.execute(render("sample_raw"), [SAMPLE_ROWS]).df()
                )
            frames.append(
                frame.iloc[:, : len(table.header)].set_axis(list(table.header), axis=1).dropna(how="all")
            )
        unique = [frame.loc[:, ~frame.columns.duplicated()] for frame in frames]
        titles = {plain(title): title for title in unique[0].columns}
        aligned = [
            frame.rename(columns=lambda title: titles.get(plain(title), title)) for frame in unique[1:]
        ]
        text = pd.concat([unique[0], *aligned], ignore_index=True)
        if text.empty:
            raise NoDataError(f"{paths[0]} has no rows below its header.")
        # Each distinct value is parsed once.
        values = pd.DataFrame({"value": pd.unique(text.to_numpy().ravel())}, dtype=object).dropna()
        connection.register("sampled_values", values)
        read = connection.execute(render("read_values")).df().set_index("value")
    return Sample(
        text, *(text.apply(lambda column, name=name: column.map(read[name])) for name in read.columns)
    )


def _kind(sample: Sample, name: str) -> Kind:
    filled = sample.is_blank[name].eq(False)
    text = sample.text[name][filled].str.strip()
    if text.empty:
        return "category"
    # A lone t, f, y or n is as likely a category as a truth value.
    if sample.boolean[name][filled].notna().all() and (text.str.len() > 1).eq(text.str.isalpha()).all():
        return "boolean"
    # 1,234 is a number even though reading it needs the `decimal` setting.
    is_number = sample.number[name][filled].notna() | text.str.fullmatch(
        r"[-+]?\d{1,3}([.,]\d{3})+([.,]\d+)?"
    )
    is_code = CODE_WORDS.search(_words(name)) or text.str.match(r"0\d").any()
    return "number" if is_number.all() and not is_code else "category"


def _objection(sample: Sample, name: str, roles: Mapping[str, str]) -> str | None:
    """Why a column is no safe feature. A feature must be known before the arm is chosen."""
    text, number, kind = sample.text[name].fillna(""), sample.number[name], _kind(sample, name)
    words = _words(name)
    levels = text.nunique()
    if not name or words.startswith("unnamed:") or words in ("index", "_index_level_0_"):
        return "an index"
    if sample.text[name].count() == 0:
        return "empty in the sample"
    if name.casefold() in EVENT_COLUMNS:
        return "its name is taken by a column of `events`"
    if OUTCOME_WORDS.search(words):
        return "its name suggests an outcome"
    if DECISION_WORDS.search(words):
        return "its name suggests an output of the bandit"
    if levels == 1:
        return "constant in the sample"
    if "reward" in roles and _gives_away_reward(sample, name, roles["reward"]):
        return "it gives the reward away, so it looks like an outcome"
    by_arm = text.groupby(sample.text[roles["arm"]]).nunique()
    if by_arm.max() == 1 and len(text) > 5 * len(by_arm):
        return "it describes the arm, not the request"
    if sample.is_time[name].eq(True).sum() > 0.9 * sample.text[name].count():
        return "a time"
    counter = levels == len(text) > 20 and number.is_monotonic_increasing
    if counter or (kind == "category" and (levels > MOST_LEVELS or levels > max(20, len(text) / 2))):
        return "an identifier, or too many distinct values"
    return None


def _gives_away_reward(sample: Sample, name: str, reward: str) -> bool:
    rewards = sample.number[reward].astype(float).fillna(sample.boolean[reward].astype(float))
    rewarded = rewards > rewards.min()
    if not 0 < rewarded.mean() < 1:
        return False
    text = sample.text[name].fillna("")
    # Filled in only after a click, as a dwell time or an order number is.
    unusual = text != text[~rewarded].mode().iloc[0]
    if unusual.sum() >= min(10, rewarded.sum() / 5) and rewarded[unusual].mean() > max(
        0.9, (1 + rewarded.mean()) / 2
    ):
        return True
    ranks = sample.number[name].astype(float).rank(pct=True)
    return bool(rewarded.sum() >= 10 and abs(ranks[rewarded].mean() - ranks[~rewarded].mean()) > 0.45)
