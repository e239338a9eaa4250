insert into rejected_rows by name
from read_json(
    ?, format = 'newline_delimited', hive_partitioning = false,
    columns = {day: 'date', file: 'varchar', line: 'bigint', outcome: 'varchar', reason: 'varchar'}
)
