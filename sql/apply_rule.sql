-- One row for context: the position of the rule's answer from 1, or 0 where it is none of these.
select coalesce(list_position([{{ answers | map("literal") | join(", ") }}], {{ rule }}), 0)::smallint as position
from {{ table }}
