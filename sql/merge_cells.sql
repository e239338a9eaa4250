-- One row a cell: adds up what was counted of it in different files.
create or replace temp table cells as
select
    {% for name in columns %}
    {% if name in sums %}
    sum({{ name }}){{ "::bigint" if name == "n" }} as {{ name }},
    {% elif name.startswith(("max_", "min_")) %}
    {{ name[:3] }}({{ name }}) as {{ name }},
    {% elif name.startswith("exact_") %}
    arg_min_null({{ name }}, hash({{ exact | join(", ") }})) as {{ name }},
    {% else %}
    {{ name }},
    {% endif %}
    {% endfor %}
from counted
group by all
order by all
