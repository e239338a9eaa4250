-- One row for each row of `raw` that is no event, in order, with what could be read of it.
{% set numbered, filled_only = true, false %}
{% set names = fields | map(attribute="name") | list %}
{% macro value(name) %}
{{ "value_" ~ names.index(name) if name in names else "null" }}
{%- endmacro %}
with checked as (
{% include "checked_values.sql" %}

)

select
    row_number,
    count(*) over (),
    bad_field,
    [{% for field in fields %}raw_{{ loop.index0 }}::varchar, {% endfor %}][bad_field + 1],
    flaw,
    excuse,
    case when year({{ value("time") }}::timestamptz) between 1990 and 2199 then day_of({{ value("time") }}::timestamptz) end,
    {{ value("arm") }}::varchar,
    {{ value("reward") }},
    {{ value("propensity") }}
from checked
where case when bad_field is not null then
    trim(concat({% for column in raw %}cell_{{ loop.index0 }}::varchar, {% endfor %}'')) != ''
    and (trim(raw_0::varchar, ' ' || chr(65279)) is distinct from {{ fields[0].column | literal }})
end
order by row_number
limit ?
