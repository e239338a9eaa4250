-- The columns that have a value in these files.
select path_in_schema
from parquet_metadata(?)
group by path_in_schema
having sum(coalesce(stats_null_count, 0)) < sum(num_values)
