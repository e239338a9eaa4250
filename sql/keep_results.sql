insert into {{ table | identifier }} from earlier.{{ table | identifier }} where day in (select unnest(?::date[]))
