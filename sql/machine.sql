-- One row: the threads and the bytes that DuckDB would use if left alone.
select current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))
