"""`banditops demo`."""

import shlex
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from banditops.cli.findings import Truth, print_findings
from banditops.cli.running import run_flow
from banditops.cli.terminal import say
from banditops.database import render
from banditops.errors import WorkspaceError
from banditops.logs.rules import compile_rule
from banditops.simulation import FEATURE_TRUTH, true_ctr
from banditops.workspace.creation import create_workspace
from banditops.workspace.reports import open_reports
from banditops.workspace.settings import (
    FILE_NAME,
    BanditSettings,
    Settings,
    SimulationSettings,
    load_settings,
)

FIRST_DAY = date(2026, 3, 1)
DAYS = 14
EXPLORATION = 0.1  # above the default, so that two weeks are enough to tell the arms' CTRs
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
        simulation, bandit = usual.model_dump() | chosen, BanditSettings(exploration=EXPLORATION)
        settings = create_workspace(root, simulation=simulation, bandit=bandit, candidates=CANDIDATES)
    say("A bandit picks one of four ad templates for each simulated request, and learns once a day.")
    run_flow("daily-cycle", root)
    print_findings(root, truth=simulated_truth(root, settings))
    say(f"Next: banditops sql {shlex.quote(str(root))} 'from policy_verdict order by day desc limit 6'")


def simulated_truth(root: Path, settings: Settings) -> Truth:
    """From the world's own click rates, on the requests that each result of the last report covers."""
    with open_reports(root) as connection:
        events = connection.sql("from events where day >= (select max(window_start) from arm_ctr)")
        frame = events.select("* exclude (time, request_id, slot)").df()
        rates = true_ctr(frame)

        def earned(arms: np.ndarray) -> np.ndarray:
            return rates.to_numpy()[np.arange(len(rates)), rates.columns.get_indexer(arms)]

        production, lifts = earned(frame["arm"].to_numpy()), {}
        for name, start, rule in connection.execute(render("evaluated_policies")).fetchall():
            shares = settings.candidates[name].shares if name in settings.candidates else None
            if rule is not None:
                sql = compile_rule(rule, settings.columns.features).sql
                reward = earned(events.select(f"{sql} as arm").fetchnumpy()["arm"])
            elif shares or name == "uniform":
                weights = [(shares or {}).get(arm, 0 if shares else 1) for arm in rates]
                reward = np.average(rates, axis=1, weights=weights)
            else:
                continue
            lifts[name] = float((reward - production)[frame["day"] >= np.datetime64(start)].mean())
    return Truth(rates.mean().to_dict(), FEATURE_TRUTH, lifts)
