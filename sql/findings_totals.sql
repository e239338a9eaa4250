-- One row: the newest window's traffic, and whether its rewards are clicks.
select
    min(window_start) as window_start,
    max(day) as day,
    sum(impressions) as impressions,
    sum(clicks) as reward,
    coalesce(bool_and(are_clicks), true) as are_clicks
from (
    from latest_arm_ctr where estimator = 'naive' and segment = 'all'
    union all by name
    from latest_policy_value where policy = 'production' and not exists (from latest_arm_ctr)
)
