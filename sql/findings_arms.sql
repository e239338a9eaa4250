-- One row an arm, best naive CTR first. IPW uses the same propensities as the headline.
with reported as (
    select *, [estimate, ci_lower, ci_upper] as span from arm_ctr where day = $day and segment = 'all'
)

select naive.arm, naive.impressions, naive.estimate, ipw.span, chosen.span, chosen.may_be_best
from reported as naive
join reported as chosen on chosen.arm = naive.arm and chosen.headline
join reported as ipw on ipw.arm = naive.arm and ipw.estimator = 'ipw' and ipw.propensity = chosen.propensity
where naive.estimator = 'naive'
order by naive.estimate desc, naive.arm
