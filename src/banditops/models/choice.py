"""One decision of a bandit's."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple


class Choice(NamedTuple):
    arm: str
    propensity: float
    model_version: str
    request_id: str
    features: Mapping[str, Any]
    eligible_arms: list[str] | None

    def record(self, time: datetime | str, reward: float, slot: int | str | None = None) -> dict[str, Any]:
        """A row for the log, under the names that `banditops init` recognises."""
        row = {"time": time, "request_id": self.request_id, "arm": self.arm, "reward": reward}
        row |= {"propensity": self.propensity, "model_version": self.model_version, **self.features}
        if slot is not None:
            row["slot"] = slot
        if self.eligible_arms is not None:
            row["eligible_arms"] = json.dumps(self.eligible_arms, ensure_ascii=False)
        return row
