-- One row for each segment and arm, the best naive CTR first.
select
    segment, arm, naive.impressions as shown,
    naive.estimate as naive, naive.ci_lower as naive_lower, naive.ci_upper as naive_upper,
    best.estimate as corrected, best.ci_lower as corrected_lower, best.ci_upper as corrected_upper,
    ipw.estimate as ipw, ipw.ci_lower as ipw_lower, ipw.ci_upper as ipw_upper,
    best.may_be_best, best.truth, best.window_start, best.day
from (from latest_arm_ctr where headline) as best
join (from latest_arm_ctr where estimator = 'naive') as naive using (segment, arm)
join (from latest_arm_ctr where estimator = 'ipw' and propensity = 'estimated') as ipw using (segment, arm)
order by segment != 'all', segment, naive desc, shown desc, arm
