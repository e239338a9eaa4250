"""On how many seeds the demo's story holds.

Run: python benchmarks/story.py [--seeds N]
"""

import argparse
from datetime import timedelta

import pandas as pd
from joblib import Parallel, delayed

import banditops as bo
from banditops.cli.demo import CANDIDATES, DAYS, EXPLORATION, FIRST_DAY
from banditops.simulation import FEATURE_TRUTH, simulate_day
from banditops.workspace.settings import SIMULATED_ARMS, SimulationSettings

TRUE_CTR = 0.03
RIGHT_VERDICTS = {"uniform": "reject", "only_video": "reject", "by_format": "promote", "by_os": "reject"}


def as_logs(frame: pd.DataFrame) -> bo.Logs:
    roles = {name: name for name in ("time", "arm", "reward", "propensity")}
    return bo.Logs(frame, features=list(FEATURE_TRUTH), **roles)


def serve(bandit: bo.Bandit, days: int, requests: int, seed: int) -> list[pd.DataFrame]:
    """The demo's loop through the Python interface, which spares each seed Prefect's start."""
    frames = []
    for offset in range(days):
        if frames:
            bandit.update(as_logs(frames[-1]))
        frames.append(simulate_day(bandit, FIRST_DAY + timedelta(offset), requests, seed))
    return frames


def tell_story(seed: int, days: int, requests: int) -> dict[str, bool]:
    bandit = bo.Bandit(SIMULATED_ARMS, FEATURE_TRUTH, exploration=EXPLORATION)
    logs = as_logs(pd.concat(serve(bandit, days, requests, seed)))
    arms = bo.arm_ctr(logs).set_index("arm")
    naive, ipw = (
        arms.query("estimator == 'naive'"),
        arms.query("estimator == 'ipw' and propensity == 'logged'"),
    )
    features = bo.heterogeneity(logs).features
    verdicts = bo.evaluate(logs, CANDIDATES, suggest=False).verdicts.set_index("policy")["verdict"]
    return {
        "the naive table crowns video": naive["ci_lower"]["video"] > naive["ci_upper"].drop("video").max(),
        "all four IPW intervals overlap": ipw["ci_lower"].max() <= ipw["ci_upper"].min(),
        "every IPW estimate is within 20% of the truth": (ipw["estimate"] / TRUE_CTR - 1).abs().max() < 0.2,
        "interstitial is first and confirmed": features["feature"][0] == "interstitial"
        and features["confirmed"][0],
        "no other feature is confirmed": not features["confirmed"][1:].any(),
        "all four verdicts are right": verdicts.to_dict() == RIGHT_VERDICTS,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = parser.parse_args().seeds
    requests = SimulationSettings(first_day=FIRST_DAY).requests_per_day
    stories = pd.DataFrame(Parallel(-1)(delayed(tell_story)(seed, DAYS, requests) for seed in range(seeds)))
    stories["all of these"] = stories.all(axis=1)
    print(f"| Claim | Seeds of {seeds} |\n|---|---|")
    for claim, count in stories.sum().items():
        print(f"| {claim} | {count} |")


if __name__ == "__main__":
    main()
