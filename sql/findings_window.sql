-- One row: the day asked for or else the newest, where its window starts, and whether rewards are clicks.
select
    day,
    min(window_start),
    bool_and(clicks = round(clicks) and clicks between 0 and impressions and ci_lower >= 0)
from arm_ctr
where day = coalesce($day::date, (select max(day) from arm_ctr)) and estimator = 'naive'
group by day
