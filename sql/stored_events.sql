-- One row an impression, with today's features: one that was not stored at the time is null.
{% from "read_parts.sql" import parts %}
create or replace temp view events as
with stored as (
    from {{ parts(files) }}
    union all by name
    select null::varchar[] as eligible_arms{% for name in features %}, null as {{ name | identifier }}{% endfor %} where false
)

select
    day, time, request_id, arm, slot, reward, propensity, eligible_arms,
    {% for name, type in features.items() %}
    try_cast({{ name | identifier }} as {{ type }}) as {{ name | identifier }},
    {% endfor %}
from stored
