-- One row: what there is to tell the events apart by, and whether slots differ.
select
    count(*),
    count(request_id),
    approx_count_distinct(time),
    coalesce(min(slot) != max(slot), false)
from events
