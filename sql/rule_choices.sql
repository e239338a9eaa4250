-- One row for each arm that a rule gives, and one of null if it ever gives none.
select distinct {{ rule }} from contexts
