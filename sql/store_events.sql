-- Small row groups stay in the processor's cache, and version 2 stores rising times in a third of the space.
copy {{ view }} to {{ folder | literal }} (
    format parquet, parquet_version v2, row_group_size 30720, dictionary_size_limit 1024,
    partition_by (day), write_partition_columns true, overwrite true
)
