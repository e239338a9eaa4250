"""`banditops demo`."""

from datetime import date, timedelta
from pathlib import Path

from banditops.cli.findings import print_findings
from banditops.cli.running import run_flow
from banditops.cli.terminal import say, say_next
from banditops.errors import WorkspaceError
from banditops.workspace.creation import create_workspace
from banditops.workspace.settings import (
    FILE_NAME,
    BanditSettings,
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
        create_workspace(root, simulation=simulation, bandit=bandit, candidates=CANDIDATES)
    say("A bandit picks one of four ad templates for each simulated request, and learns once a day.")
    run_flow("daily-cycle", root)
    print_findings(root)
    say_next("sql", root, "select policy, lift, verdict from latest_policy_verdict")
