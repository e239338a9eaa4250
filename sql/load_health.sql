-- Two steps may run the same check; the later step's result stands.
insert into health by name
select checked.*
from unnest(?) with ordinality as checks (checked, position)
qualify position = max(position) over (partition by checked.day, checked.check_name)
order by checked.day, checked.check_name
