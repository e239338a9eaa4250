"""`banditops compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from banditops.cli.output import print_rows
from banditops.cli.terminal import Format, err
from banditops.errors import SettingsError
from banditops.logs.columns import MAX_ARMS
from banditops.models.strategies import parse_strategy
from banditops.races import Race, race_in_simulator, race_on_rates

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
LINE_STYLES = ("-", "--", "-.", ":")
MOST_DRAWS = 2e9


def compare(
    policies: Sequence[str],
    rates: str | None,
    rounds: int | None,
    runs: int | None,
    requests: int,
    seed: int,
    output: Format,
    plot: Path | None,
) -> None:
    for policy in policies:
        parse_strategy(policy)
    if plot is not None and (plot.suffix.lower() not in PLOT_SUFFIXES or not plot.parent.is_dir()):
        raise SettingsError(
            f"--plot: {plot} is not a {', '.join(PLOT_SUFFIXES)} file in a folder that exists."
        )
    arms = None if rates is None else _parse_rates(rates)
    rounds, runs = rounds or (1000 if arms else 14), runs or (1000 if arms else 3)
    if rounds * runs * (len(arms) if arms else requests) > MOST_DRAWS:
        raise SettingsError(f"That is over {MOST_DRAWS:,.0f} draws. Lower --rounds or --runs.")
    races = {}
    for policy in policies:
        with err.status(f"Racing {policy}"):
            races[policy] = (
                race_on_rates(policy, arms, rounds, runs, seed)
                if arms
                else race_in_simulator(policy, rounds, requests, runs, seed)
            )
    summaries = {policy: race.summary() for policy, race in races.items()}
    rows = [(policy, *summary.values()) for policy, summary in summaries.items()]
    print_rows(["policy", *summaries[policies[0]]], iter(rows), output)
    if plot is not None:
        _plot(races, plot, "Round" if arms else "Day")


def _parse_rates(text: str) -> list[float]:
    try:
        rates = [float(part) for part in text.split(",")]
    except ValueError:
        rates = []
    if not 2 <= len(rates) <= MAX_ARMS or not all(0 <= rate <= 1 for rate in rates):
        raise SettingsError(f"--rates: {text!r} is not 2 to {MAX_ARMS} rates from 0 to 1, as in .1,.5,.9")
    return rates


def _plot(races: Mapping[str, Race], path: Path, unit: str) -> None:
    from matplotlib.figure import Figure  # slow to load

    figure = Figure(figsize=(11, 4), layout="constrained")
    each, cumulative = figure.subplots(1, 2)
    for index, (policy, race) in enumerate(races.items()):
        steps, style = np.arange(len(race.rewards)) + 1, LINE_STYLES[index % len(LINE_STYLES)]
        each.plot(steps, race.rewards, style, linewidth=1)
        cumulative.plot(steps, race.rewards.cumsum() * race.requests, style, label=policy)
    each.set(title="Mean reward", xlabel=unit)
    cumulative.set(title="Cumulative reward", xlabel=unit)
    cumulative.legend(frameon=False)
    figure.savefig(path, dpi=120)
