-- One row: the first impossible value in `raw`, and how many rows have one.
{% set numbered = true %}
with checked as (
{% include "checked_values.sql" %}

)

select
    min(row_number),
    arg_min(bad_field, row_number),
    arg_min_null(
        [{% for field in fields %}raw_{{ loop.index0 }}::varchar, {% endfor %}][bad_field + 1], row_number
    ),
    count(*)
from checked
where bad_field is not null
