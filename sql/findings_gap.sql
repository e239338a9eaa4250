-- One row, if the arm's naive CTR is outside its corrected interval: the feature that explains most of that.
select feature, gap, contribution
from ctr_gap
join arm_ctr using (day, arm)
where day = $day and arm = $arm and segment = 'all' and headline and feature is not null
    and estimate + gap not between ci_lower and ci_upper and contribution / gap > 0.25
order by contribution / gap desc
limit 1
