-- Defines `joined`: the requests whose window has closed, each with the value of its first click in it.
{% from "read_parts.sql" import parts %}
create or replace temp table clicks as
{% if clicks %}
select day, request_id, slot, arm, epoch_us(time) as clicked_at, coalesce(reward, 1) as reward from {{ parts(clicks) }};
{% else %}
select day, request_id, slot, arm, 0::bigint as clicked_at, reward from {{ requests }} limit 0;
{% endif %}

create or replace temp view joined as
with by_request as (
    select {{ keys | join(", ") }}, list_sort(list({'at': clicked_at, 'reward': reward})) as clicks
    from clicks
    where reward != 0
    group by all
)

select shown.* replace (
    case when by_request.clicks is null then 0 else coalesce([
        click['reward'] for click in by_request.clicks
        if click['at'] - epoch_us(shown.time) between {{ -skew }} and {{ window }}
    ][1], 0) end as reward
)
from {{ requests }} as shown left join by_request using ({{ keys | join(", ") }})
where epoch_us(shown.time) <= {{ closed_until }}
