-- One row for each thing that became of the day's clicks, with how many.
{% from "read_parts.sql" import parts %}
{% set key = keys | join(", ") %}
with numbered as (
    select rowid as click, * from clicks
),

matched as (
    select
        click,
        min(clicked_at - epoch_us(shown.time)) as delay,
        max(epoch_us(shown.time)) as shown_at
    from {{ parts(files) }} as shown join numbered using ({{ key }})
    where clicked_at - epoch_us(shown.time) >= {{ -skew }}
    group by click
),

judged as (
    select
        day,
        case
            when reward = 0 then 'no reward'
            when delay is null then 'orphan'
            when delay > {{ window }} then 'late'
            when row_number() over (partition by {{ key }}, shown_at, reward = 0 order by clicked_at) > 1 then 'double'
            else 'counted'
        end as outcome
    from numbered left join matched using (click)
)

select outcome, count(*) from judged where day = ? group by outcome order by outcome
