-- One row a value: what each parser makes of it. Plain numbers pass for times only at the size of an epoch.
select
    value,
    parse_number(value) as number,
    parse_boolean(value) as boolean,
    coalesce(year(parse_time(value)) between 2000 and 2100, false) as is_time,
    is_blank(value) as is_blank
from (select value::varchar as value from sampled_values)
