-- With the types that rules were checked against, whatever pandas made of them.
create temp table {{ table }} as
select
    slot::varchar as slot,
    {% for name, type in features.items() %}
    {{ name | identifier }}::{{ type }} as {{ name | identifier }},
    {% endfor %}
from frame
