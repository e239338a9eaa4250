-- Everything as text, in a fixed dialect: DuckDB's sniffer rounds, reorders and drops without a word.
create or replace temp view raw as
from read_csv(
    {{ path | literal }},
    auto_detect = false, header = true, skip = {{ skip }}, hive_partitioning = false, compression = 'none',
    delim = {{ delimiter | literal }}, quote = '"', escape = '"', comment = '', strict_mode = true,
    max_line_size = {{ most }},
    columns = {
        {% for index in range(width) %}'column_{{ index }}': 'varchar', {% endfor %}{{ "'flaw': 'varchar'" if mended }}
    }
)
