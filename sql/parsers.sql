-- Text to values. Each parser gives null for what it cannot read with certainty.
-- The plain cast comes first, so that a clean file never pays for the other spellings.

create or replace temp macro is_blank(text) as
    text is null or lower(trim(text)) in ('', 'na', 'n/a', '#n/a', 'nan', 'null', 'none', '\n');

create or replace temp macro parse_label(text) as nullif(trim(text), '');

create or replace temp macro as_set(items) as
    case when len(items) > 0 then list_sort(list_distinct([parse_label(item) for item in items])) end;

create or replace temp macro parse_list(text) as as_set(case
    when prefix(trim(text), '["') then try_cast(try_cast(text as json) as varchar[])
    when prefix(trim(text), '[') then try_cast(text as varchar[])
    when trim(text) != '' then regexp_split_to_array(text, '[,;|]')
end);

create or replace temp macro parse_boolean(text) as coalesce(
    try_cast(text as boolean),
    try_cast(trim(text) as boolean),
    case try_cast(replace(text, ',', '.') as double) when 0 then false when 1 then true end
);

create or replace temp macro with_decimal_point(text) as
{% if decimal == "," %}
    case when regexp_full_match(text, '[-+]?(\d*|\d{1,3}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?')
        then replace(replace(text, '.', ''), ',', '.') end;
{% elif decimal == "." %}
    case when regexp_full_match(text, '[-+]?\d{1,3}(,\d{3})+(\.\d*)?') then replace(text, ',', '') else text end;
{% else %}
    -- 1,234 is a thousand times larger in London than in Berlin.
    case when not regexp_full_match(text, '[-+]?[1-9]\d{0,2},\d{3}') then replace(text, ',', '.') end;
{% endif %}

create or replace temp macro parse_number(text) as coalesce(
    {% if decimal != "," %}try_cast(text as double),{% endif %}
    try_cast(with_decimal_point(trim(text)) as double),
    case when suffix(trim(text), '%') then try_cast(with_decimal_point(trim(text, ' %')) || 'e-2' as double) end
);

-- In UTC these are arithmetic, and ten times faster than with a calendar.
{% if utc %}
create or replace temp macro as_instant(time) as make_timestamptz(epoch_us(time));
create or replace temp macro day_of(time) as make_timestamp(epoch_us(time))::date;
{% else %}
create or replace temp macro as_instant(time) as time::timestamptz;
create or replace temp macro day_of(time) as time::date;
{% endif %}

-- Seconds, milliseconds, microseconds and nanoseconds of any plausible date do not overlap.
create or replace temp macro from_epoch(number) as try(make_timestamptz((number * case
    when number < 1e11 then 1000000 when number < 1e14 then 1000 when number < 1e17 then 1 else 0.001
end)::bigint));

{% set CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"] %}
create or replace temp macro parse_time(text) as
{% if time_format %}
    try_strptime(trim(text), {{ time_format | literal }})::timestamptz;
{% else %}
    coalesce(
        {% if date_order %}
        try_strptime(trim(text), [
            {% for mark in "/-." %}
            {% for year in "yY" %}
            {% for clock in CLOCKS %}
            '%{{ date_order[0] }}{{ mark }}%{{ date_order[1] }}{{ mark }}%{{ year }}{{ clock }}',
            {% endfor %}
            {% endfor %}
            {% endfor %}
        ])::timestamptz,
        {% endif %}
        try_cast(text as timestamptz),
        case when length(text) between 9 and 26 and length(text) != 14 or contains(text, '.')
            then from_epoch(try_cast(text as decimal(28, 6))) end,
        try_cast(regexp_replace(trim(text), ' ([-+]\d\d:?\d\d)$', '\1') as timestamptz),
        try_strptime(trim(text), [
            {% for date in ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y",
                            "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"] %}
            {% for clock in CLOCKS %}
            '{{ date }}{{ clock }}',
            {% endfor %}
            {% endfor %}
            '%Y%m%d', '%Y%m%d%H%M%S'
        ])::timestamptz
    );
{% endif %}
