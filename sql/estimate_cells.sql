-- One row: about how many cells there are in each fold.
{% from "cell_keys.sql" import context %}
select approx_count_distinct(hash(day, arm, {{ "eligible_arms, " if eligible }}{{ context(recipe) }})) from events
