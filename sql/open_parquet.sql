create or replace temp view raw as from read_parquet({{ path | literal }}, hive_partitioning = false)
