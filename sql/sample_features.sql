-- The features of every n-th event or so, the same ones on every run.
select
    arm,
    {% for name in features %}
    {{ name | identifier }},
    {% endfor %}
from events
{{ "qualify" if " over (" in key else "where" }} hash({{ key }}, 'sample') % $every::ubigint = 0
