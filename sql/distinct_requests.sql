-- Defines `logged_requests`, and `requests`: a day's rows with each request and slot once. The newest file decides, and in it the
-- earliest row with the highest reward. A retry just after midnight belongs to the day before.
{% from "read_parts.sql" import parts %}
create or replace temp view logged as
select *, hash(request_id, slot) as "banditops:key" from {{ parts(files, filename=true) }};

create or replace temp view logged_requests as from {{ parts(files) }};

create or replace temp table repeated_keys as
select "banditops:key" from logged where request_id is not null group by all having count(*) > 1;

create or replace temp table retried as
{% if before %}
select distinct logged."banditops:key"
from logged join {{ parts(before) }} as earlier
    on earlier.request_id = logged.request_id and earlier.slot is not distinct from logged.slot and earlier.arm = logged.arm
where epoch_us(earlier.time) > {{ start - retry }} and epoch_us(logged.time) < {{ start + retry }};
{% else %}
from repeated_keys limit 0;
{% endif %}

create or replace temp table raised as
{% if after %}
select logged."banditops:key", max(later.reward) as "banditops:reward"
from logged join {{ parts(after) }} as later
    on later.request_id = logged.request_id and later.slot is not distinct from logged.slot and later.arm = logged.arm
where epoch_us(later.time) < {{ end + retry }} and epoch_us(logged.time) > {{ end - retry }} and later.reward > logged.reward
group by all;
{% else %}
select *, 0.0::double as "banditops:reward" from repeated_keys limit 0;
{% endif %}

create or replace temp view repeats as
from logged semi join repeated_keys using ("banditops:key") where request_id is not null;

create or replace temp view requests as
with decided as (
    select * replace (max(reward) over (partition by request_id, slot, "banditops:at") as reward)
    from repeats join (
        values {% for file, at in delivered.items() %}({{ file | literal }}, {{ at }}), {% endfor %}
    ) as delivered ("banditops:from", "banditops:at") on "banditops:from" = "banditops:file"
)

select * exclude ("banditops:key", "banditops:file", "banditops:reward") replace (greatest(reward, "banditops:reward") as reward)
from (
    from logged anti join repeated_keys using ("banditops:key")
    union all
    select * exclude ("banditops:from", "banditops:at") from decided
    qualify row_number() over (partition by request_id, slot order by "banditops:at" desc, time, hash(decided)) = 1
) anti join retried using ("banditops:key") left join raised using ("banditops:key");

-- One row: the rows too many, the rewards raised, the requests whose rows disagree, and one of those.
with groups as (
    select
        request_id,
        count(*) - 1 as surplus,
        min(arm) != max(arm) or epoch_us(max(time)) - epoch_us(min(time)) > {{ retry }} as disagree
    from repeats
    group by request_id, slot
)

select
    coalesce(sum(surplus), 0) + (select count(*) from retried),
    (select count(*) from raised),
    count(*) filter (disagree),
    min(request_id) filter (disagree)
from groups
