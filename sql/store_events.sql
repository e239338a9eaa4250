copy {{ view }} to {{ folder | literal }} (format parquet, partition_by (day), write_partition_columns true, overwrite true)
