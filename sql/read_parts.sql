{# Stored events. Features come and go between files, so columns are matched by name. #}
{% macro parts(files, filename=false) %}
read_parquet(
    [{% for file in files %}{{ file | literal }}, {% endfor %}],
    union_by_name = true, hive_partitioning = false{{ ", filename = 'banditops:file'" if filename }}
)
{%- endmacro %}
