-- One row for each check that was not ok in the four weeks before the newest day.
select check_name, count(*) as days, max(day) as last_day, arg_max(message, day) as message
from health
where status != 'ok' and (select max(day) from health) - day between 1 and 28
group by check_name
order by last_day desc, check_name
