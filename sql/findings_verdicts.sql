-- One row a candidate, the surest gain first.
select policy, lift, lift_lower, lift_upper, verdict, rct_requests, reason, rule, assumed, truth, window_start, day
from latest_policy_verdict
order by lift_lower desc nulls last, policy
