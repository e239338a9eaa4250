-- One row an impression, with the columns of `events`. At an impossible value, reading it fails, or if
-- `aside` is a day, the row gets that day plus the position of the field.
{% set names = fields | map(attribute="name") | list %}
{% macro value(name, type) %}
{{ "value_" ~ names.index(name) if name in names else "null::" ~ type }}
{%- endmacro %}
{% set with_cells, filled_only = false, not aside %}
create or replace temp view parsed as
with checked as (
{% include "checked_values.sql" %}

)

select
    case
        when bad_field is null then day_of({{ value("time", "timestamptz") }})
        else {{ "date " ~ aside | literal ~ " + bad_field" if aside else "error(" ~ stop | literal ~ ")" }}
    end as day,
    {{ value("time", "timestamptz") }} as time,
    {{ value("request_id", "varchar") }} as request_id,
    {{ value("arm", "varchar") }} as arm,
    {{ value("slot", "varchar") }} as slot,
    {{ value("reward", "double") }} as reward,
    {{ value("propensity", "double") }} as propensity,
    {% if "eligible_arms" in names %}
    {{ value("eligible_arms", "varchar[]") }} as eligible_arms,
    {% endif %}
    {% for name in features %}
    checked.value_{{ names.index(name) }} as {{ name | identifier }},
    {% endfor %}
from checked
