{% from "read_parts.sql" import parts %}
create or replace temp view parsed as
from {{ parts(files) }}
where epoch_us(time) not between {{ first | int }} and {{ last | int }}
