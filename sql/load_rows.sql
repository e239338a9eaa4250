insert into {{ table | identifier }} by name
from read_json(
    ?, format = 'newline_delimited', hive_partitioning = false,
    columns = { {% for name, type in columns %}{{ name | literal }}: {{ type | literal }}, {% endfor %} }
)
