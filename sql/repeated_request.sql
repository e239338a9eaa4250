-- One request that fills the same slot more than once, if there is any.
{% from "read_parts.sql" import parts %}
select request_id
from {{ parts(files) }}
where request_id is not null
group by request_id, slot
having count(*) > 1
order by request_id
limit 1
