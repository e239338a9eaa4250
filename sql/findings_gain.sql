-- One row: the same over the newest window.
select window_start, day, impressions, ctr, gain, gain_lower, gain_upper, true_gain
from latest_bandit_gain
where span = 'window'
