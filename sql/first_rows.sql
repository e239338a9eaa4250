-- One row, on the start of `parsed`: its rows, those that are set aside, and the most arms in a day.
with days as (
    select day < $1 as is_aside, count(*) as rows, count(distinct arm) as arms
    from (select day, arm from parsed limit $2)
    group by day
)

select sum(rows), sum(rows) filter (is_aside), coalesce(max(arms) filter (not is_aside), 0) from days
