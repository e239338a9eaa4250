-- One row: the live model.
select version, max(day) as day from model_versions where live group by version
