-- One row for each row of `raw`: its values as they came, as parsed, and the first field that is impossible.
with named as (
    select
        {% if numbered %}row_number() over () as row_number,{% endif %}
        {% for field in fields %}
        {{ field.source }} as raw_{{ loop.index0 }},
        {% endfor %}
    from raw
),

filled as (
    from named
    where {% for field in fields %}raw_{{ loop.index0 }} is not null{{ " or " if not loop.last }}{% endfor %}

),

typed as (
    select
        *,
        {% for field in fields %}
        {{ field.parse.format("raw_" ~ loop.index0) }} as value_{{ loop.index0 }},
        {% endfor %}
    from filled
)

select
    *,
    case
        {% for field in fields %}
        when ({{ field.valid.format("raw_" ~ loop.index0, "value_" ~ loop.index0) }}) is not true
            then {{ loop.index0 }}
        {% endfor %}
    end as bad_field
from typed
