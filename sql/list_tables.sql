-- One row for each report table.
select table_name as name, comment from duckdb_tables()
union all
select view_name, comment from duckdb_views() where view_name = 'events'
order by name
