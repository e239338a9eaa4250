-- The features of every n-th event or so, the same ones on every run.
select
    arm,
    {% for name in features %}
    {{ name | identifier }},
    {% endfor %}
from events
{{ "qualify" if " over (" in key else "where" }} hash({{ key }}, {% for name in features if is_coarse %}{{ name | identifier }}, {% endfor %}'sample') % $every::ubigint = 0
