-- One row a check on the newest day, the worst first.
select day, check_name, status, message
from latest_health
order by status != 'fail', status != 'warn', check_name
