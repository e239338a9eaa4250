-- One row: the live model.
select distinct version from model_versions where live
