-- One row for each answer that a rule gives.
select distinct {{ rule }} from {{ table }}
