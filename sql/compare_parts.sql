-- Defines `unmatched`, the stored rows without a twin among those that arrived, and `outside`, those beyond
-- the period. `columns` identify a row.
{% from "read_parts.sql" import parts %}
{% for name, files in [("stored", old), ("arrived", new)] %}
create or replace temp view {{ name }} as
select *, hash({{ columns | map("identifier") | join(", ") }}) as "banditops:row" from {{ parts(files) }};
{% endfor %}

create or replace temp table copies as
select "banditops:row", count(*) filter (is_stored) as stored, count(*) filter (not is_stored) as arrived
from (
    select "banditops:row", time, true as is_stored from stored
    union all
    select "banditops:row", time, false from arrived
)
where epoch_us(time) between {{ first | int }} and {{ last | int }}
group by all;

create or replace temp view unmatched as
select stored.* exclude ("banditops:row")
from stored left join copies using ("banditops:row")
qualify row_number() over (partition by "banditops:row" order by stored.reward) > coalesce(copies.arrived, 0);

create or replace temp view outside as
from {{ parts(old) }} where epoch_us(time) not between {{ first | int }} and {{ last | int }};

-- One row, on the period that both cover: each side's rows, those that match, and the distinct stored ones.
select sum(stored), sum(arrived), sum(least(stored, arrived)), count(*) filter (stored > 0) from copies
