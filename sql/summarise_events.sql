-- One row a day. The digest is a sum, so it does not depend on the order of the rows.
with arms as (
    select
        day,
        arm,
        count(*) as rows,
        count(*) filter (reward != 0) as rewarded,
        sum(reward) as reward,
        epoch_us(min(time)) as first,
        epoch_us(max(time)) as last,
        sum(hash(*columns(*))) as digest
    from read_parquet(?, hive_partitioning = false)
    group by day, arm
)

select
    day,
    sum(rows) as rows,
    sum(rewarded) as rewarded,
    coalesce(sum(reward), 0) as reward,
    min(first) as first,
    max(last) as last,
    sum(digest)::varchar as digest,
    map(list(coalesce(arm, '')), list(rows)) as arms
from arms
group by day
order by day
