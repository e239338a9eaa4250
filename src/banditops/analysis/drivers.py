"""Which features change how the arms compare."""

from dataclasses import dataclass, replace

import numpy as np

from banditops.analysis.contrasts import Contrasts
from banditops.analysis.forest import HeldOutForest
from banditops.analysis.interaction import Test
from banditops.analysis.residuals import DIFFERENCES, Residuals, find_residuals
from banditops.analysis.window import Window
from banditops.arrays import Floats

ERROR_RATE = 0.05
# How a feature's share of the error rate is spent.
ALONE = {1: [0.7], 2: [0.45, 0.25]}
IN_PAIRS, IN_THE_FOREST = 0.2, 0.1
MARGIN = 1.25  # the harmonic mean of a few independent p-values is a little too small
WORTH_MODELLING = 0.15
MOST_GIVEN = 2


@dataclass(frozen=True)
class Driver:
    p_value: float  # allowing for the number of features
    strength: float
    worth_modelling: bool  # whether the differences between arms seem to follow it, confirmed or not
    partner: int | None  # the feature that it matters only together with
    explained_by: int | None  # the confirmed feature that it only stands in for

    @property
    def confirmed(self) -> bool:
        return self.p_value < ERROR_RATE


def find_drivers(
    window: Window, residuals: Residuals, contrasts: Contrasts, positions: list[int]
) -> tuple[dict[int, Driver], float]:
    """For each of these positions in the encoder, and the p-value of the forest's calibration test."""
    drivers, calibration = _test_all(window, residuals, contrasts, positions)
    # A driver's effect grows with the base rate, so that what moves the base rate seems to change the effect.
    # The others are asked again, with the strongest allowed for.
    given: list[int] = []
    while len(given) < MOST_GIVEN:
        found = [at for at in positions if drivers[at].confirmed and at not in given]
        if len(found) < 2:
            break
        given.append(max(found, key=lambda at: drivers[at].strength))
        within = find_residuals(window, given, residuals.overall)
        again, _ = _test_all(window, within, Contrasts(window, within), positions)
        for at in (at for at in positions if at not in given and again[at].p_value > drivers[at].p_value):
            drivers[at] = replace(
                again[at], worth_modelling=drivers[at].worth_modelling, explained_by=drivers[at].explained_by
            )
    for at, driver in drivers.items():
        if given and driver.partner is not None and not drivers[driver.partner].confirmed:
            drivers[at] = replace(driver, partner=None)
    return drivers, calibration


def _test_all(
    window: Window, residuals: Residuals, contrasts: Contrasts, positions: list[int]
) -> tuple[dict[int, Driver], float]:
    alone, pairs = {at: contrasts.alone(at) for at in positions}, contrasts.pairs(positions)
    threshold = ERROR_RATE / len(positions)

    def on_its_own(at: int) -> tuple[float, float]:
        tests = alone[at]
        return float(_combined(tests, ALONE[len(tests)]).max()), -max(test.strength for test in tests)

    # Strongest first, and the rest are asked again within its levels: a proxy has nothing to add.
    leaders: list[int] = []
    explained_by: dict[int, int] = {}
    while rest := [at for at in positions if at not in leaders and on_its_own(at)[0] < threshold]:
        leaders.append(leader := min(rest, key=on_its_own))
        for at in (at for at in positions if at not in leaders and on_its_own(at)[0] < ERROR_RATE):
            again = zip(alone[at], contrasts.alone(at, given=leader), strict=True)
            alone[at] = [max(both, key=lambda test: test.p_value) for both in again]
            if at in rest and on_its_own(at)[0] >= threshold:
                explained_by[at] = leader

    forest = HeldOutForest(
        window, replace(residuals, precision=residuals.precision * ~contrasts.patchy), positions
    )
    p_values, strengths, partners = [], [], []
    for at in positions:
        paired = {sum(pair) - at: test for pair, test in pairs.items() if at in pair}
        tests = [
            *alone[at],
            forest.contribution(at, [each for each in leaders if each != at]),
            *paired.values(),
        ]
        shares = [*ALONE[len(alone[at])], IN_THE_FOREST, *(IN_PAIRS / len(paired) for _ in paired)]
        p_values.append(_combined(tests, shares))
        partner = min(paired, key=lambda other: paired[other].p_value, default=None)
        if partner is not None and paired[partner].p_value >= threshold * IN_PAIRS / len(paired):
            partner = None
        partners.append(partner)
        counted = tests[: len(alone[at]) + 1] + ([] if partner is None else [paired[partner]])
        strengths.append(max(test.strength for test in counted))
    adjusted, by_differences = _holm(np.max(p_values, axis=1)), _holm(np.array(p_values)[:, DIFFERENCES])
    drivers = {
        at: Driver(
            adjusted[i], strengths[i], by_differences[i] < WORTH_MODELLING, partners[i], explained_by.get(at)
        )
        for i, at in enumerate(positions)
    }
    return drivers, forest.calibration().p_value


def _combined(tests: list[Test], shares: list[float]) -> Floats:
    """Wilson's harmonic mean, under each account. Unlike Bonferroni it lets tests that agree add up."""
    p_values = np.maximum([test.p_values for test in tests], 1e-300)
    return MARGIN * np.sum(shares) / (np.array(shares) @ (1 / p_values))


def _holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
