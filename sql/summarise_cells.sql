-- One row for each file, day, slot and arm: its cells, added up.
select
    file_index as file, day, slot, arm, count(*) as cells,
    sum(n)::bigint as n, sum(r) as r, sum(rr) as rr, sum(abs(r)) as absolute_r,
    sum(w) as w, sum(ww) as ww, max(max_w) as max_w, min(min_r) as min_r, max(max_r) as max_r
from read_parquet(?, union_by_name = true, hive_partitioning = false)
group by all
order by all
