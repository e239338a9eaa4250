-- One row a check, the worst first: of the newest day, or of an earlier one that the results are still of.
select day, check_name, status, message
from health
where day in (select day from latest_health union select day from latest_arm_ctr union select day from latest_policy_verdict)
qualify day = max(day) over (partition by check_name)
order by status != 'fail', status != 'warn', check_name
