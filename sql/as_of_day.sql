-- For this connection alone, another day is the latest.
{% for table in tables %}
create or replace temp view latest_{{ table }} as from {{ table }} where day = date {{ day | literal }};
{% endfor %}
