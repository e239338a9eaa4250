-- One row: what `events` holds. Sums are rounded, since their last digits depend on the order of the rows.
{% macro rounded(value) %}printf('%.12g', {{ value }})::double{% endmacro %}
select
    count(*) as rows,
    {{ rounded("fsum(reward)") }} as reward,
    list_sort(list(distinct arm::varchar)) as arms,
    list_sort(list(distinct day))::varchar[] as days,
    min(time)::varchar as first_time,
    max(time)::varchar as last_time,
    list_sort(list(distinct slot) filter (slot is not null)) as slots,
    {{ rounded("min(propensity)") }} as lowest_propensity,
    {{ rounded("favg(propensity)") }} as mean_propensity,
    [
        {% for name, kind in features.items() %}
        {% set column = "events." ~ name | identifier %}
        {
            'name': {{ name | literal }},
            'kind': '{{ kind }}',
            'missing': count(*) - count({{ column }}),
            'distinct': count(distinct {{ column }}),
            'lowest': min({{ column }})::varchar,
            'highest': max({{ column }})::varchar,
            'mean': {{ "null::double" if kind == "category" else rounded("favg(" ~ column ~ "::double)") }}
        },
        {% endfor %}
    ] as features
from events
