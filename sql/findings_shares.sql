-- One row for each arm on each of the last 90 days.
select day, arm, impressions / sum(impressions) over (partition by day) as share
from traffic
qualify day > max(day) over () - 90
order by day, arm
