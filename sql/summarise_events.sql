-- One row a day. The digest is a sum, so it does not depend on the order of the rows.
select
    day,
    count(distinct arm),
    count(*),
    sum(reward),
    epoch_us(min(time)),
    epoch_us(max(time)),
    sum(hash(*columns(*)))::varchar
from read_parquet(?, hive_partitioning = false)
group by day
order by day
