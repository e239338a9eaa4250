-- One row a cell: the events that share day, fold, slot, arm, binned features and each rule's choice.
-- With r the reward and w = 1 / logged propensity, a column such as `wwr` is the cell's sum of w * w * r.
-- Every estimator and its variance can be written in these sums, so propensities need not repeat.
with keyed as (
    select
        day,
        (hash({{ key }}) % $folds)::tinyint as fold,
        slot,
        arm,
        {% for name in features %}
        {% set column = "events." ~ name | identifier %}
        {% if name in bins %}
        case
            {% for edge, middle in bins[name] %}
            when {{ column }} <= {{ edge | literal }} then {{ middle | literal }}
            {% endfor %}
        end as feature_{{ loop.index0 }},
        {% else %}
        {{ column }} as feature_{{ loop.index0 }},
        {% endif %}
        {% endfor %}
        {% for rule in rules %}
        {{ rule }} as rule_{{ loop.index0 }},
        {% endfor %}
        reward as r,
        coalesce(1 / propensity, 'nan'::double) as w
    from events
)

select
    * exclude (r, w),
    count(*) as n, sum(r) as r, sum(r * r) as rr,
    sum(w) as w, sum(w * r) as wr, sum(w * r * r) as wrr,
    sum(w * w) as ww, sum(w * w * r) as wwr, sum(w * w * r * r) as wwrr,
    max(w) as max_w, min(r) as min_r, max(r) as max_r
from keyed
group by all
order by all
