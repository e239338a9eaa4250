{% set MEANINGS = {
    "day": "The day of its time, in the workspace's time zone.",
    "time": "When the arm was shown.",
    "request_id": "The request's id, if it is logged.",
    "arm": "What was shown.",
    "slot": "The position, where a request shows several arms.",
    "reward": "A click, or another reward.",
    "propensity": "The logged probability that the arm was drawn with.",
    "eligible_arms": "The arms that the request could get. Null means all.",
} %}
{% for view in ("events", "latest_events") %}
{% for column in columns %}
comment on column {{ view }}.{{ column | identifier }} is {{ MEANINGS.get(column, "A feature of the request.") | literal }};
{% endfor %}
{% endfor %}
