insert into {{ table | identifier }} by name
from read_parquet(?, union_by_name = true, hive_partitioning = false)
