insert into row_counts by name select unnest(counted) from unnest(?) as counts (counted)
