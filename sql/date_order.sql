-- One row: the highest first and second numbers of dates such as 13/02/2026, if the log starts with such.
with dates as (
    select regexp_extract({{ column }}, '^\s*(\d\d?)[/-](\d\d?)[/-]\d{4}', ['first', 'second']) as part
    from (from raw {{ "limit 100" if start_only }})
)

select max(try_cast(part.first as integer)), max(try_cast(part.second as integer)) from dates
