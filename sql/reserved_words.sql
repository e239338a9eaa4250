select keyword_name from duckdb_keywords() where keyword_category != 'unreserved'
