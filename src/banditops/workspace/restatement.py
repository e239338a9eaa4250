"""Which stored rows a newly read file replaces. A row goes only if it is corrected or has come again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from banditops.database import Connection, render
from banditops.workspace.events import identifying_columns, paths_of, store_view
from banditops.workspace.manifest import Part, Source
from banditops.workspace.warehouse import Warehouse

MOST, NEARLY_ALL = 0.5, 0.9
SUBSTANTIAL = 0.2  # of a part, as opposed to a few stragglers at its edge


class Overlap(NamedTuple):
    """Rows in the period that a stored part and a new one both cover."""

    stored: int = 0
    arrived: int = 0
    matched: int = 0
    distinct: int = 0

    @property
    def is_redelivery(self) -> bool:
        if self.distinct < MOST * self.stored:  # times so coarse that any two logs match by chance
            return self.stored == self.arrived == self.matched
        return self.matched > NEARLY_ALL * min(self.stored, self.arrived)


@dataclass(frozen=True)
class Restatement:
    connection: Connection
    warehouse: Warehouse

    def kept_from(self, old: Source, new: Source) -> list[Part]:
        """What stays of all that a file has held, now that it holds something else."""
        same = {part.digest: part for part in old.parts}
        for part in new.parts:
            # Unchanged rows must not win over a correction that came since.
            known = same.get(part.digest, part)
            part.delivered = known.delivered
            if (
                old.reading == new.reading and old.stamp != new.stamp
            ):  # so a growing file restates only its end
                part.files = known.files
        is_replaced = old.stamp == new.stamp or self._is_correction(old.parts, new.parts)
        stay = old.earlier if is_replaced else old.earlier + old.parts
        return self.without(stay, new.parts, same_file=True)

    def without(self, kept: Sequence[Part], arrivals: Sequence[Part], same_file: bool = False) -> list[Part]:
        """Rows whose file is gone or has moved on give way to the same impressions in a new one."""
        for new in arrivals:
            kept = [rest for part in kept for rest in self._remainder(part, new, same_file)]
        return list(kept)

    def _is_correction(self, old: Sequence[Part], new: Sequence[Part]) -> bool:
        """It covers the same time again. Otherwise the name is reused, as by a daily or rolling export."""
        if not old or not new or new[0].day > old[0].day:
            return False
        if new[0].first > old[0].first and new[-1].last > old[-1].last:
            return False
        overlaps = [self._overlap(one, other) for one in old for other in new if one.day == other.day]
        is_as_dense = sum(each.arrived for each in overlaps) >= MOST * sum(part.rows for part in old)
        return is_as_dense or sum(each.matched for each in overlaps) > MOST * sum(part.rows for part in new)

    def _remainder(self, part: Part, new: Part, same_file: bool) -> list[Part]:
        if part.digest == new.digest:
            return []
        overlap = self._overlap(part, new)
        is_exported_again = (
            same_file and overlap.arrived >= MOST * overlap.stored > SUBSTANTIAL * MOST * part.rows
        )
        if not (is_exported_again or (overlap.is_redelivery and overlap.matched)):
            return [part]
        view = "outside" if is_exported_again or overlap.matched >= MOST * overlap.stored else "unmatched"
        rests = store_view(self.connection, self.warehouse, view, part.source)
        for rest in rests:
            # The new file lists again the bad rows of what it replaces.
            rest.delivered, rest.rejects = (
                part.delivered,
                part.rejects if rest.rows >= MOST * part.rows else None,
            )
        return rests

    def _overlap(self, old: Part, new: Part) -> Overlap:
        """Also defines the views `outside` and `unmatched`, unless the two are apart or the same."""
        first, last = max(old.first, new.first), min(old.last, new.last)
        if first > last:
            return Overlap()
        if old.digest == new.digest:
            return Overlap(*[old.rows] * 4)
        columns = identifying_columns(self.connection, self.warehouse, [old, new])
        paths = {"old": paths_of(self.warehouse, [old]), "new": paths_of(self.warehouse, [new])}
        query = render("compare_parts", columns=columns, first=first, last=last, **paths)
        return Overlap(*(count or 0 for count in self.connection.execute(query).fetchall()[0]))
