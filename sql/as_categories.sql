-- The rows of `cells`, with text as enums: pandas then holds a byte for each value instead of a string.
{% for name in texts %}
create or replace temp type {{ name }}_levels as enum (select distinct {{ name }} from cells where {{ name }} is not null order by 1);
{% endfor %}
select *{% if texts %} replace ({% for name in texts %}{{ name }}::{{ name }}_levels as {{ name }}, {% endfor %}){% endif %} from cells
