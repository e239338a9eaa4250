"""How a window's last day compares with the days before it."""

import numpy as np
import pandas as pd

from banditops.analysis.survey import SHOWN
from banditops.analysis.window import Window
from banditops.arrays import Floats
from banditops.errors import listing
from banditops.health import Check

USUAL_DAYS = 14
VOLUME_FACTOR, CTR_FACTOR = 1.5, 1.15  # beyond the range of the usual days
ERRORS = 4.0
MOST_DRIFT = 0.15  # the share of requests whose level would have to change, beyond the nearest usual day


def daily_checks(window: Window) -> list[Check]:
    """A day is compared with the range of the earlier ones, so that a weekend is unusual only once."""
    counts = window.counts.whole
    if counts.days < 2:
        return []
    rows, reward, squares = (
        np.bincount(counts.day, counts[name])[-USUAL_DAYS - 1 :] for name in ("n", "r", "rr")
    )
    return [_volume(rows), _ctr(rows, reward, squares), _missing_days(window), _arms(window), _drift(window)]


def traffic(window: Window) -> pd.DataFrame:
    """The rows of `traffic`."""
    counts = window.counts.whole
    last = counts.on_last_day
    shown, clicks = (np.bincount(counts.arm, counts[name] * last) for name in ("n", "r"))
    table = pd.DataFrame(
        {"day": counts.dates[-1], "arm": counts.arms, "impressions": shown, "clicks": clicks}
    )
    return table[shown > 0]


def _verdict(name: str, is_odd: bool, message: str) -> Check:
    return Check(name, "warn" if is_odd else "ok", message)


def _volume(rows: Floats) -> Check:
    now, low, high = rows[-1], rows[:-1].min(), rows[:-1].max()
    noise = ERRORS * np.sqrt(now + np.median(rows))
    is_odd = now < min(low / VOLUME_FACTOR, low - noise) or now > max(high * VOLUME_FACTOR, high + noise)
    return _verdict(
        "volume", is_odd, f"{now:,.0f} impressions, against {low:,.0f} to {high:,.0f} on the days before."
    )


def _ctr(rows: Floats, reward: Floats, squares: Floats) -> Check:
    rates = reward / rows
    variance = max(0.0, squares.sum() / rows.sum() - (reward.sum() / rows.sum()) ** 2)
    now, low, high = rates[-1], rates[:-1].min(), rates[:-1].max()
    gap = max(low - now, now - high)
    noise = np.sqrt(variance * (1 / rows[-1] + 1 / rows[:-1].sum()))
    is_odd = gap > max(ERRORS * noise, (CTR_FACTOR - 1) * abs(np.median(rates[:-1])))
    return _verdict(
        "ctr_shift",
        is_odd,
        f"The mean reward is {now:.4g}, against {low:.4g} to {high:.4g} on the days before.",
    )


def _missing_days(window: Window) -> Check:
    days = window.counts.dates
    missing = pd.date_range(days.min(), days.max()).difference(days).strftime("%Y-%m-%d")
    message = (
        f"The window has no events on {listing(missing)}." if len(missing) else "The window has every day."
    )
    return _verdict("missing_days", len(missing) > 0, message)


def _arms(window: Window) -> Check:
    shown = window.survey.tables[0][SHOWN, :, 0]
    arms, now, before = np.array(window.counts.arms), shown[-1], shown[-2]
    # An arm that was rare yesterday may be absent by chance.
    expected = before / before.sum() * now.sum()
    changes = {
        "New": arms[(now > 0) & (shown[:-1].sum(axis=0) == 0)],
        "Gone": arms[(now == 0) & (expected >= 10)],
    }
    message = " ".join(f"{what}: {listing(names.tolist())}." for what, names in changes.items() if len(names))
    return _verdict("arms", bool(message), message or "No arm is new or gone.")


def _drift(window: Window) -> Check:
    drifted = []
    for feature, table in zip(window.encoder.features, window.survey.tables[1:], strict=True):
        rows = table[SHOWN, -USUAL_DAYS - 1 :].sum(axis=2)
        totals = rows.sum(axis=1)
        shares = rows / totals[:, None]
        noise = np.sqrt((feature.size + ERRORS**2) * (1 / totals[-1] + 1 / totals[:-1])) / 2
        if (np.abs(shares[:-1] - shares[-1]).sum(axis=1) / 2 > np.maximum(MOST_DRIFT, noise)).all():
            drifted.append(repr(feature.name) + " (now always missing)" * bool(shares[-1, -1] == 1))
    message = f"Unlike on any recent day: {', '.join(drifted)}." if drifted else "The features are as usual."
    return _verdict("feature_drift", bool(drifted), message)
