"""`banditops demo`."""

import shlex
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from banditops.cli.findings import Truth, print_findings
from banditops.cli.running import run_flow
from banditops.cli.terminal import say
from banditops.errors import CandidateError, WorkspaceError
from banditops.logs.rules import compile_rule
from banditops.simulation import FEATURE_TRUTH, true_ctr
from banditops.workspace.creation import create_workspace
from banditops.workspace.reports import open_reports
from banditops.workspace.settings import FILE_NAME, Settings, SimulationSettings, load_settings

FIRST_DAY = date(2026, 3, 1)
DAYS = 14
CANDIDATES = {
    "only_video": "'video'",
    "by_format": "case when interstitial then 'video' else 'native' end",
    "by_os": "case when os = 'ios' then 'video' else 'native' end",
}


def run_demo(root: Path, seed: int | None, days: int | None, requests: int | None) -> None:
    last_day = days and FIRST_DAY + timedelta(days=days - 1)
    options = {"seed": seed, "last_day": last_day, "requests_per_day": requests}
    chosen = {name: value for name, value in options.items() if value is not None}
    if (root / FILE_NAME).exists():
        settings = load_settings(root)
        if settings.simulation is None or not chosen.items() <= settings.simulation.model_dump().items():
            raise WorkspaceError(
                f"{root} is a workspace with other settings. Choose another folder for this demo."
            )
    else:
        usual = SimulationSettings(first_day=FIRST_DAY, last_day=FIRST_DAY + timedelta(days=DAYS - 1))
        settings = create_workspace(root, simulation=usual.model_dump() | chosen, candidates=CANDIDATES)
    say("A bandit picks one of four ad templates for each simulated request, and learns once a day.")
    run_flow("daily-cycle", root)
    print_findings(root, truth=simulated_truth(root, settings))
    say(f"Next: banditops sql {shlex.quote(str(root))} 'from policy_verdict order by day desc limit 4'")


def simulated_truth(root: Path, settings: Settings) -> Truth:
    """From the world's own click rates, on the requests that the last report covers."""
    with open_reports(root) as connection:
        events = connection.sql("from events where day >= (select max(window_start) from arm_ctr)")
        frame = events.select("* exclude (day, time, request_id, slot)").df()
        rates = true_ctr(frame)

        def value(arms: np.ndarray) -> float:
            return sum(float(rates[arm][arms == arm].sum()) for arm in rates) / len(rates)

        values = {"uniform": float(rates.mean().mean())}
        for name, candidate in settings.candidates.items():
            if candidate.shares is not None and set(candidate.shares) <= set(rates):
                values[name] = sum(
                    share * float(rates[arm].mean()) for arm, share in candidate.shares.items()
                )
            elif candidate.rule is not None:
                try:
                    rule = compile_rule(candidate.rule, settings.columns.features)
                except CandidateError:
                    continue  # its verdict says why
                values[name] = value(events.select(f"{rule} as arm").fetchnumpy()["arm"])
    production = value(frame["arm"].to_numpy())
    return Truth(
        rates.mean().to_dict(), FEATURE_TRUTH, {name: worth - production for name, worth in values.items()}
    )
