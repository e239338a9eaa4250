create or replace temp view raw as
select
    {% for column in columns %}
    {{ column }} as column_{{ loop.index0 }},
    {% endfor %}
    {% for name, note in notes.items() %}
    {{ note }} as {{ name }},
    {% endfor %}
from ({{ source }})
