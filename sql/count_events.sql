-- One row a cell: the events that share day, fold, slot, arm, eligible arms and binned features, and that
-- every candidate treats alike. `exact_*` are one event's numbers, for candidates to decide the cell by.
-- With r the reward and w = 1 / logged propensity, a column such as `wwr` is the cell's sum of w * w * r.
-- Every estimator and its variance can be written in these sums, so propensities need not repeat.
{% from "cell_keys.sql" import binned %}
{% set features, detail, exact = recipe.features, recipe.detail, recipe.exact %}
{% set position = (features | list).index %}
create or replace temp table cells as
with decided as (
    select
        *,
        (hash({{ recipe.key }}) % {{ recipe.folds | int }})::tinyint as "banditops:fold",
        {% if exact %}
        hash({{ exact | map("identifier") | join(", ") }}) as "banditops:numbers",
        {% endif %}
        {% if detail.rules %}
        hash({{ detail.rules | map(attribute="sql") | join(", ") }}) as "banditops:rules",
        {% endif %}
    from events
),

keyed as (
    select
        decided.day,
        "banditops:fold" as fold,
        decided.slot,
        decided.arm,
        {{ "array_to_string(eligible_arms, chr(31))" if recipe.has_eligible else "null::varchar" }} as eligible,
        {% for name in features %}
        {{ binned("decided." ~ name | identifier, recipe.bins.get(name)) }} as feature_{{ loop.index0 }},
        {% endfor %}
        {% for table in detail.tables %}
        {% set alias = "choices_" ~ loop.index0 %}
        {% for name, stored in table.columns.items() %}
        {{ alias }}.{{ name }} as {{ stored }},
        {% endfor %}
        {% endfor %}
        {% if exact %}
        {{ '"banditops:numbers"' if detail.every_number else '"banditops:rules"' if detail.rules else 0 }} as decision,
        "banditops:numbers" as numbers,
        {% for name in exact %}
        decided.{{ name | identifier }} as exact_{{ position(name) }},
        {% endfor %}
        {% endif %}
        decided.reward as r,
        coalesce(1 / decided.propensity, 'nan'::double) as w
    from decided
    {% for table in detail.tables %}
    {% set alias = "choices_" ~ loop.index0 %}
    left join {{ alias }} on true
        {% for name in table.keys | map("identifier") %}
        and {{ alias }}.{{ name }} is not distinct from decided.{{ name }}
        {% endfor %}
    {% endfor %}
)

select
    * exclude (r, w{% for name in exact %}, exact_{{ position(name) }}{% endfor %}{{ ", numbers" if exact and not detail.for_fitting }}),
    {% for name in exact %}
    arg_min_null(exact_{{ position(name) }}, numbers) as exact_{{ position(name) }},
    {% endfor %}
    count(*) as n, sum(r) as r, sum(r * r) as rr,
    sum(w) as w, sum(w * r) as wr, sum(w * r * r) as wrr,
    sum(w * w) as ww, sum(w * w * r) as wwr, sum(w * w * r * r) as wwrr,
    max(w) as max_w, min(r) as min_r, max(r) as max_r,
    {% if recipe.shared_luck %}
    case
        {% for day, luck in recipe.shared_luck.items() %}
        when day is {{ "not distinct from date " ~ day | literal if day else "null" }} then {{ luck | literal }}
        {% endfor %}
    end as shared_luck
    {% else %}
    0::double as shared_luck
    {% endif %}
from keyed
group by all
order by all
