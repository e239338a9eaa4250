-- One row a record, as text. A line that is not JSON gives null.
create or replace temp view records as
from read_json_objects(
    {{ path | literal }},
    hive_partitioning = false, compression = 'uncompressed', maximum_object_size = {{ most }},
    {{ "format = 'array'" if is_array else "format = 'newline_delimited', ignore_errors = true" }}
)
