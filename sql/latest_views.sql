-- One row for each table that has a view of its newest day.
select replace(view_name, 'latest_', '') from duckdb_views() where starts_with(view_name, 'latest_') and not temporary
