-- Fails unless the rule is a scalar expression over the features and the slot.
select 1
from (
    select
        null::varchar as slot,
        {% for name, type in features.items() %}
        null::{{ type }} as {{ name | identifier }},
        {% endfor %}
    limit 0
)
where {{ rule }} is null
