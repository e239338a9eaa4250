drop view if exists unpartitioned;
alter view raw rename to unpartitioned;
create temp view raw as
select {% for constant in constants %}{{ constant }} as partition_{{ loop.index0 }}, {% endfor %}* from unpartitioned
