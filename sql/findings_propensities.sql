-- One row a candidate: its CTR by inverse propensity weighting, with either kind of propensity.
select
    policy,
    logged.estimate as logged, logged.ci_lower as logged_lower, logged.ci_upper as logged_upper,
    fitted.estimate as estimated, fitted.ci_lower as estimated_lower, fitted.ci_upper as estimated_upper,
    fitted.truth
from (from latest_policy_value where estimator = 'ipw' and propensity = 'estimated') as fitted
left join (from latest_policy_value where estimator = 'ipw' and propensity = 'logged') as logged using (policy)
order by estimated_lower desc, policy
