-- One row: what there is to tell the events apart by, how many days they span, and whether slots differ.
select
    count(*),
    count(request_id),
    approx_count_distinct(time),
    coalesce(max(day) - min(day) + 1, 1),
    coalesce(min(slot) != max(slot), false)
from events
