-- Deals each day's contexts into shards. Every shard is then a log in its own right.
{% from "cell_keys.sql" import context %}
copy (select *, day as "banditops_day", {{ context(recipe) }} % {{ shards | int }} as "banditops_shard" from events)
to {{ folder | literal }} (format parquet, partition_by ("banditops_day", "banditops_shard"))
