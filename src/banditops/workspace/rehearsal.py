"""Ingestion into a scratch folder, to show what a run would read."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from banditops.database import named_rows, render
from banditops.errors import CandidateError, listing
from banditops.logs.rules import compile_rule
from banditops.logs.stored import define_events
from banditops.workspace.assembly import assemble
from banditops.workspace.days import available_days
from banditops.workspace.manifest import Manifest
from banditops.workspace.reading import read_source
from banditops.workspace.sources import adopt_sources, files_to_read, parts_by_day
from banditops.workspace.warehouse import Warehouse


class Rehearsal(Warehouse):
    """A workspace's settings and logs, with nothing stored yet and nothing written into it."""

    def __init__(self, root: Path, scratch: Path, logs: str | None) -> None:
        super().__init__(root)
        self.manifest, self.scratch = Manifest(), scratch
        if logs and self.settings.logs:
            other = self.settings.logs.model_copy(update={"path": logs})
            self.settings = self.settings.model_copy(update={"logs": other})

    def folder(self, name: str) -> Path:
        return self.scratch

    def relative(self, path: Path | str) -> str:
        return str(path)

    def read(self) -> None:
        for feed in self.settings.feeds:
            files = files_to_read(self, feed)
            adopt_sources(
                self, feed, {name: read_source(self, feed, name, file) for name, file in files.items()}
            )

    def rejected_rows(self) -> Iterator[dict[str, Any]]:
        days = (parts for feed in self.settings.feeds for parts in parts_by_day(self, feed).values())
        for rejects in (part.rejects for parts in days for part in parts if part.rejects):
            with Path(rejects.file).open(encoding="utf-8") as file:
                yield from map(json.loads, file)

    def broken_candidates(self, arms: Sequence[str]) -> Iterator[str]:
        """As far as that shows without scoring them."""
        if not self.settings.candidates:
            return
        from banditops.analysis.candidates import Broken  # loads pandas
        from banditops.workspace.candidates import candidates

        for name, candidate in candidates(self, arms).items():
            try:
                if isinstance(candidate, Broken):
                    raise CandidateError(candidate.cause)
                if isinstance(candidate, str):
                    compile_rule(candidate, self.settings.columns.features)
                if isinstance(candidate, Mapping) and (unknown := sorted(candidate.keys() - set(arms))):
                    raise CandidateError(
                        f"it picks {listing(unknown)}, but the logged arms are {listing(arms)}"
                    )
            except CandidateError as error:
                yield f"Candidate {name!r}: {error}."

    def summary(self) -> dict[str, Any]:
        """Of every day, even one that is not over. Nothing in it depends on the files' names or order."""
        features, counts = self.settings.columns.features, defaultdict[str, Counter[str]](Counter)
        available = available_days(self)
        records = [assemble(self, materials) for materials in available.values()]
        files = [Path(file) for each in records for file in each.files["events"]]
        with self.connect(self.settings.timezone) as connection:
            define_events(connection, files, features)
            [summary] = named_rows(connection.execute(render("describe_events", features=features)))
        for record in records:
            for log, outcomes in record.row_counts.items():
                counts[log].update(outcomes)
        held = (parts for day, parts in parts_by_day(self, "logs").items() if day not in available)
        counts["logs"] += Counter(waiting=sum(part.rows for parts in held for part in parts))
        summary["features"] = sorted(summary["features"], key=lambda feature: feature["name"])
        return summary | {"row_counts": {log: dict(sorted(each.items())) for log, each in counts.items()}}
