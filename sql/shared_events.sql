-- One row: of the smaller of two parts in a period, the share of impressions that the other has too.
{% from "read_parts.sql" import parts %}
with
{% for name, files in [("stored", old), ("arrived", new)] %}
{{ name }} as (
    select hash(*columns(* exclude (reward, propensity))) as impression
    from {{ parts(files) }}
    where epoch_us(time) between {{ first | int }} and {{ last | int }}
),
{% endfor %}

shared as (from stored intersect all from arrived)

select (select count(*) from shared) / nullif(least((select count(*) from stored), (select count(*) from arrived)), 0)
