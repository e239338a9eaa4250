-- One row: production's gain over uniform choices in the newest window.
select window_start, day, gain, gain_lower, gain_upper, true_gain
from latest_bandit_gain
where span = 'window'
