-- A view of the warehouse's Parquet files, so that publishing does not copy every event again.
create view events as
{% if files %}
select *
from read_parquet(
    [
        -- DuckDB puts its temporary folder beside the open database, which tells where a moved workspace is
        -- now. A client that attaches the file gets the place where it was published.
        regexp_replace(
            coalesce(
                nullif(regexp_extract(current_setting('temp_directory'), '^(.*)/{{ folder }}/[^/]*$', 1), ''),
                {{ root | literal }}
            ),
            '([*?[])', '[\1]', 'g'
        ) || '/' || file
        for file in [{% for file in files %}{{ file | literal }}, {% endfor %}]
    ],
    union_by_name = true, hive_partitioning = false
);
{% else %}
select null::date as day where false;
{% endif %}
comment on view events is 'One row per impression.';
create view latest_events as from events where day = {{ "date " ~ newest | literal if newest else "null" }};
comment on view latest_events is 'The impressions of the newest day.';
