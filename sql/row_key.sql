{# Tells stored events apart whatever their order. Rows that are alike in every column are interchangeable. #}
{% set row %}hash(time, arm::varchar, slot, reward, propensity{% for name in features %}, events.{{ name | identifier }}{% endfor %}){% endset %}
hash({{ row }}, row_number() over (partition by {{ row }}))
