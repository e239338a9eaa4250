select coalesce(max(dropped), 0)
from (select try_cast(json ->> 'pdrop' as double) as dropped from records where contains(json, '"pdrop"'))
where dropped < 1
