-- One row a segment: its leading arm, and how many others may be the best there.
select
    segment,
    arg_max(arm, ci_lower),
    arg_max([estimate, ci_lower, ci_upper], ci_lower),
    count_if(may_be_best) - 1
from arm_ctr
where day = $day and headline and segment != 'all'
group by segment
order by min(rowid)
