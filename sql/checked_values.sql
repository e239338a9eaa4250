-- One row for each row of `raw`: its values as they came, as parsed, and the first field that is impossible.
with named as (
    select
        {% if with_cells %}
        {% for column in raw %}
        {{ column | identifier }} as cell_{{ loop.index0 }},
        {% endfor %}
        {% endif %}
        {% for note in ("flaw", "excuse") %}
        {{ note if note in notes else "null::varchar" }} as {{ note }},
        {% endfor %}
        {% for field in fields %}
        {{ field.source }} as raw_{{ loop.index0 }},
        {% endfor %}
    from raw
    {{ "limit " ~ among if with_cells and among }}
),

typed as (
    select
        *,
        {% for field in fields %}
        {{ field.parse.format("raw_" ~ loop.index0) }} as value_{{ loop.index0 }},
        {% endfor %}
    from named
    {% if filled_only %}
    where flaw is not null {% for field in fields %} or raw_{{ loop.index0 }} is not null{% endfor %}
    {% endif %}

)

select
    *,
    case
        when coalesce(flaw, excuse) is not null then 0
        {% for field in fields %}
        {% if not (with_cells and suspects) or loop.index0 in suspects %}
        when ({{ field.valid.format("raw_" ~ loop.index0, "value_" ~ loop.index0) }}) is not true
            then {{ loop.index0 }}
        {% endif %}
        {% endfor %}
    end as bad_field
from typed
