-- One row: what there is to tell the events apart by.
select count(*), count(request_id), approx_count_distinct(time) from events
