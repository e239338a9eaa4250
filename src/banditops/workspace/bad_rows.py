"""Keeps the rows that were left out, and decides whether a day can do without them."""

import json
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import accumulate

from banditops.errors import LogError
from banditops.logs.raw import RawTable
from banditops.logs.rejects import Reject, describe
from banditops.workspace.manifest import Part, Rejects
from banditops.workspace.warehouse import Warehouse

GROUP_ALLOWANCE = 10  # times the share for the whole day, in an arm or among the rewarded rows


def attach_rejects(
    warehouse: Warehouse, table: RawTable, parts: Sequence[Part], rejects: Sequence[Reject]
) -> None:
    """Each goes with the part of its day. One without such a part goes by its place in the file."""
    bad = [reject for reject in rejects if reject.is_bad]
    if bad and bad[-1].place == table.unended_line():
        raise LogError(f"{describe(table, bad[-1])} The file ends within that line: was it cut short?")
    if not parts:
        if bad:
            raise LogError(f"{describe(table, bad[0])} No row of the file can be read.")
        return
    by_day, ends = {part.day: part for part in parts}, list(accumulate(part.rows for part in parts))
    groups = defaultdict(list)
    for before, reject in enumerate(rejects):
        nearest = parts[bisect_left(ends, reject.row - before, hi=len(parts) - 1)]
        groups[reject.day if reject.day in by_day else nearest.day].append(reject)
    for day, group in groups.items():
        by_day[day].rejects = _store(warehouse, table, by_day[day], group)


def require_harmless(day: date, parts: Sequence[Part], bad_share: float, has_rewards: bool) -> None:
    """Few bad rows may be dropped, unless they could move an arm's CTR."""
    tallies = [part.rejects for part in parts if part.rejects and part.rejects.bad]
    if tallies and (harm := _harm(parts, tallies, bad_share, has_rewards)):
        raise LogError(f"{tallies[0].first_bad} {day} is not stored: {harm}. `banditops check` lists them.")


def _harm(
    parts: Sequence[Part], tallies: Sequence[Rejects], bad_share: float, has_rewards: bool
) -> str | None:
    bad, rows = sum(each.bad for each in tallies), sum(part.rows for part in parts)
    if bad > bad_share * (rows + bad):
        return f"{bad:,} of its {rows + bad:,} rows are bad, more than `bad_share` ({bad_share:g}) allows"
    if zeros := sum(each.never_drawn for each in tallies):
        return f"{zeros:,} propensities are 0, and if they were rounded, those rows weigh most"
    limit = GROUP_ALLOWANCE * bad_share
    doubtful, rewarded = sum(each.maybe_rewarded for each in tallies), sum(part.rewarded for part in parts)
    if doubtful > limit * (rewarded + doubtful) and has_rewards:
        return f"{doubtful:,} bad rows may have a reward, beside {rewarded:,} good ones, which biases the CTR"
    for arm in {arm for each in tallies for arm in each.arms}:
        lost, kept = (
            sum(each.arms.get(arm, 0) for each in tallies),
            sum(part.arms.get(arm, 0) for part in parts),
        )
        # An arm's weights add up to about the day's rows.
        if lost > limit * (kept + lost) or sum(each.weights.get(arm, 0) for each in tallies) > limit * rows:
            return (
                f"{lost:,} bad rows are of arm {arm!r}, beside {kept:,} good ones, which could bias its CTR"
            )
    return None


def _store(warehouse: Warehouse, table: RawTable, part: Part, rejects: Sequence[Reject]) -> Rejects:
    path = warehouse.new_path("rejects", ".jsonl")
    with path.open("w", encoding="utf-8") as file:
        for reject in rejects:
            row = {"day": str(part.day), "file": part.source, "line": reject.place, "reason": reject.reason}
            print(json.dumps(row | {"outcome": "bad" if reject.is_bad else "skipped"}), file=file)
    bad = [reject for reject in rejects if reject.is_bad]
    weights: dict[str, float] = defaultdict(float)
    for reject in bad:
        if reject.arm and reject.propensity and 1e-100 <= reject.propensity <= 1:
            weights[reject.arm] += 1 / reject.propensity
    return Rejects(
        file=warehouse.relative(path),
        bad=len(bad),
        skipped=len(rejects) - len(bad),
        first_bad=describe(table, bad[0]) if bad else "",
        maybe_rewarded=sum(reject.reward != 0 for reject in bad),
        never_drawn=sum(reject.propensity is not None and 0 <= reject.propensity < 1e-100 for reject in bad),
        arms=Counter(reject.arm for reject in bad if reject.arm),
        weights=weights,
    )
