{# A feature as a cell has it: a number is its bin's top value. #}
{% macro binned(column, tops) %}
{% if tops %}
case
    {% for top in tops[:-1] %}
    when {{ column }} <= {{ top | literal }} then {{ top | literal }}
    {% endfor %}
    when {{ column }} is not null then {{ tops[-1] | literal }}
end
{%- else %}
{{ column }}
{%- endif %}
{% endmacro %}

{# Equal for the events whose features fall into the same cells. It does not depend on the arm. #}
{% macro context(recipe) %}
hash(
    slot,
    {{ "eligible_arms," if recipe.has_eligible }}
    {% for rule in recipe.detail.rules %}{{ rule.sql }}, {% endfor %}
    {% for table in recipe.detail.tables %}{% for name in table.keys %}events.{{ name | identifier }}, {% endfor %}{% endfor %}
    {% for name in recipe.features %}
    {{ binned("events." ~ name | identifier, none if recipe.keeps_every_number else recipe.bins.get(name)) }},
    {% endfor %}
    0
)
{%- endmacro %}
