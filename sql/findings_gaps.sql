-- One row for each arm whose naive CTR is outside its corrected interval: the feature that explains most of that.
select arm, feature, gap, contribution
from latest_ctr_gap join latest_arm_ctr using (day, arm)
where segment = 'all' and headline and feature is not null
    and estimate + gap not between ci_lower and ci_upper and contribution / gap > 0.25
qualify row_number() over (partition by arm order by contribution / gap desc, feature) = 1
