-- One row for each row of `raw` that is no event, in order, with what could be read of it.
-- A table numbers its rows on all cores, where row_number() would use one.
{% set with_cells, filled_only = true, false %}
{% set names = fields | map(attribute="name") | list %}
{% macro value(name) %}
{{ fields[names.index(name)].parse.format("raw_" ~ names.index(name)) if name in names else "null" }}
{%- endmacro %}
create or replace temp table judged_rows as
with checked as (
{% include "checked_values.sql" %}

)

select case when bad_field is not null then case
    when trim(concat({% for column in raw %}cell_{{ loop.index0 }}::varchar, {% endfor %}'')) != ''
        and (trim(raw_0::varchar, ' ' || chr(65279)) is distinct from {{ fields[0].column | literal }})
    then [
        bad_field::varchar,
        [{% for field in fields %}raw_{{ loop.index0 }}::varchar, {% endfor %}][bad_field + 1],
        flaw,
        excuse,
        case when year({{ value("time") }}::timestamptz) between 1990 and 2199 then day_of({{ value("time") }}::timestamptz)::varchar end,
        ({{ value("arm") }})::varchar,
        ({{ value("reward") }})::varchar,
        ({{ value("propensity") }})::varchar
    ]
end end as found
from checked;

select
    rowid + 1, count(*) over (),
    found[1]::int, found[2], found[3], found[4], found[5]::date, found[6], found[7]::double, found[8]::double
from judged_rows
where found is not null
order by rowid
{{ "limit " ~ most if most }}
