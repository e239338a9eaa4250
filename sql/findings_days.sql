-- One row for each of the last 90 days: production's CTR, and its gain over uniform choices.
select day, impressions, ctr, ctr_lower, ctr_upper, true_ctr, gain, gain_lower, gain_upper, true_gain
from bandit_gain
where span = 'day'
qualify day > max(day) over () - 90
order by day
