-- One row for each candidate that the newest report has a lift for.
select policy, window_start, rule
from policy_verdict
where day = (select max(day) from policy_verdict) and lift_lower is not null
