-- One row a day: the covariance of a reward with the other rewards of its request, summed over those.
with deviations as (
    select day, {{ request }} as request, reward - avg(reward) over (partition by day, slot) as deviation
    from events
),

requests as (
    select day, count(*) as n, sum(deviation) ** 2 - sum(deviation ** 2) as pairs
    from deviations
    group by day, request
)

select day, round(greatest(sum(pairs), 0) / sum(n), 12) as shared_luck from requests group by day order by day
