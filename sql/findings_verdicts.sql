select policy, [lift, lift_lower, lift_upper], verdict, rct_requests, reason, rule
from policy_verdict
where day = $day
order by lift_lower desc nulls last, policy
