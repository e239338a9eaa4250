-- One row: how many rows repeat another in their own file, and how many repeat one in another file.
{% from "read_parts.sql" import parts %}
with hashed as (
    select "banditops:file" as file, hash(*columns(* exclude ("banditops:file", reward))) as impression
    from {{ parts(files, filename=true) }}
),

per_file as (
    select impression, count(*) as copies from hashed group by hash(file), impression
)

select sum(copies) - count(*), count(*) - count(distinct impression) from per_file
