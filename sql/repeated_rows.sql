-- One row: of the rows without an id in a period, how many repeat another in their own file, and how many
-- repeat one in another file.
{% from "read_parts.sql" import parts %}
with hashed as (
    select "banditops:file" as file, hash({{ columns | map("identifier") | join(", ") }}) as impression
    from {{ parts(files, filename=true) }}
    where request_id is null and epoch_us(time) between {{ first | int }} and {{ last | int }}
),

per_file as (
    select impression, count(*) as copies from hashed group by hash(file), impression
)

select coalesce(sum(copies), 0) - count(*), count(*) - count(distinct impression) from per_file
