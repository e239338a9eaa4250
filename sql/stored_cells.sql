{% from "read_parts.sql" import parts %}
create temp view cells as from {{ parts(files) }}
