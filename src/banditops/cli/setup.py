"""`banditops init`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path

from pydantic import ValidationError

from banditops.cli.terminal import print_table, say, say_next
from banditops.errors import NoDataError, SettingsError, UndatedError, listing
from banditops.logs.columns import FileOptions
from banditops.logs.files import format_of
from banditops.logs.proposal import CLICKS, REQUESTS, VW_LOG, WHOLE_LOG, Proposal, propose
from banditops.workspace.creation import create_workspace, require_no_workspace
from banditops.workspace.deliveries import LogFile, find_logs, from_workspace
from banditops.workspace.settings import FILE_NAME

Named = Mapping[str, str]

SAMPLE_FILES = 5


def initialise(
    root: Path,
    logs: tuple[str, Named],
    clicks: tuple[str, Named] | None,
    features: Sequence[str] | None,
    timezone: str,
    chosen: Named,
) -> None:
    """`logs` and `clicks` are each a pattern, and the roles that the user has named."""
    require_no_workspace(root)
    try:
        options = FileOptions.model_validate(chosen)
    except ValidationError as error:
        problem = error.errors()[0]
        raise SettingsError(
            f"--{problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}"
        ) from None
    path, files = _find(root, logs[0])
    click_path, click_files = _find(root, clicks[0]) if clicks else ("", [])
    files = [file for file in files if file not in click_files] or files
    with _a_few_of(files) as paths:
        is_vw = format_of(paths[0], options) in ("vw", "dsjson")
        wanted = REQUESTS if clicks else VW_LOG if is_vw else WHOLE_LOG
        try:
            proposal = propose(paths, logs[1], features, options, wanted)
        except UndatedError:
            day = min(date.fromtimestamp(files[0].changed_at / 1e9), date.today() - timedelta(days=2))
            options = options.model_copy(update={"day": day})
            proposal = propose(paths, logs[1], features, options, wanted)
    feeds = {"logs": (path, proposal, options)}
    if clicks:
        plain = FileOptions(encoding=options.encoding)
        places = {"slot": False, "arm": False} if "slot" in proposal.roles else {}
        with _a_few_of(click_files) as paths:
            feeds["clicks"] = click_path, propose(paths, clicks[1], [], plain, CLICKS | places), plain
    create_workspace(root, feeds=feeds, timezone=timezone)

    _print_choices(proposal, logs[1], feeds["clicks"][1].roles if clicks else {})
    if options.day:
        say(f"The logs have no times, so they are put on {options.day}: see `day` in the settings.")
    if "propensity" not in proposal.roles:
        say("No propensity column was found, so propensities will be estimated from the features.")
    say(f"Wrote {root / FILE_NAME}, with days in {timezone}.")
    say_next("check", root)


def _find(root: Path, pattern: str) -> tuple[str, list[LogFile]]:
    path = from_workspace(root.resolve(), pattern)
    if files := list(find_logs(root.resolve(), path).values()):
        return path, files
    raise NoDataError(f"No file matches {pattern!r}.")


@contextmanager
def _a_few_of(files: Sequence[LogFile]) -> Iterator[list[Path]]:
    """The last is among them."""
    with ExitStack() as copies:
        few = files[::-1][:: -(-len(files) // SAMPLE_FILES)][::-1]
        yield [copies.enter_context(file.fetched(None)) for file in few]


def _print_choices(proposal: Proposal, given: Named, click_roles: Named) -> None:
    rows = [(role, name + ("" if role in given else " (proposed)")) for role, name in proposal.roles.items()]
    rows += [(f"clicks: {role}", name) for role, name in click_roles.items()]
    rows += [
        (f"features: {kind}", listing((name for name, its in proposal.features.items() if its == kind), 6))
        for kind in sorted(set(proposal.features.values()))
    ]
    rows += [
        (
            f"left out: {reason}",
            listing((name for name, its in proposal.left_out.items() if its == reason), 6),
        )
        for reason in dict.fromkeys(proposal.left_out.values())
    ]
    print_table(("Meaning", "Column"), rows)
    say()
