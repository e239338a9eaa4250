-- One row: about how many cells there are, and how many on the largest day.
{% from "cell_keys.sql" import context %}
with days as (
    select least(count(*), {{ recipe.folds | int }} * approx_count_distinct(hash(arm, {{ context(recipe) }}))) as cells
    from events
    group by day
)

select sum(cells), max(cells) from days
