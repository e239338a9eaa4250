-- One row for each distinct row of a table of choices.
{% set with_cells, filled_only = false, true %}
with checked as (
{% include "checked_values.sql" %}

)

select distinct
    {% for field in fields %}
    checked.value_{{ loop.index0 }} as {{ field.name | identifier }},
    {% endfor %}
    bad_field
from checked
