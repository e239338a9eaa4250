-- One row an impression, with the columns of `events`. Reading it fails at an impossible value.
{% set names = fields | map(attribute="name") | list %}
{% macro value(name, type) %}
{{ "value_" ~ names.index(name) if name in names else "null::" ~ type }}
{%- endmacro %}
{% set numbered = false %}
create or replace temp view parsed as
with checked as (
{% include "checked_values.sql" %}

)

select
    day_of({{ value("time", "timestamptz") }}) as day,
    {{ value("time", "timestamptz") }} as time,
    {{ value("request_id", "varchar") }} as request_id,
    case when bad_field is null then {{ value("arm", "varchar") }} else error({{ stop | literal }}) end as arm,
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
