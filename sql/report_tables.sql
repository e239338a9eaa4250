{% set DAY = ("day", "date not null", "The day that the row is as of.") %}
{% set START = ("window_start", "date not null", "The first day that the row covers.") %}
{% set SEGMENT = ("segment", "varchar not null", "all, or a SQL condition on events.") %}
{% set ARM = ("arm", "varchar not null", "The arm's name.") %}
{% set POLICY = ("policy", "varchar not null", "The candidate's name. production is the log itself.") %}
{% set ESTIMATE = [
    ("estimator", "varchar not null", "naive, ipw, snipw, dm, dr or shrunk."),
    ("propensity", "varchar not null", "logged, estimated or none."),
    ("headline", "boolean not null", "The one row to act on."),
    ("estimate", "double", "The mean reward. Null where the log cannot give one."),
    ("ci_lower", "double not null", "The lower end of its 95% interval."),
    ("ci_upper", "double not null", "The upper end of its 95% interval."),
    ("impressions", "bigint not null", "Those whose arm the policy could have shown."),
    ("clicks", "double not null", "Their reward."),
    ("ess", "double not null", "The effective sample size."),
    ("unsupported", "double not null", "The share of choices that the log never makes."),
    ("width_change", "double", "With estimated propensities: the interval's width over that with logged ones, less 1."),
] %}
{% set ARE_CLICKS = ("are_clicks", "boolean not null", "Every reward in the window is 0 or 1.") %}
{% set TRUTH = ("truth", "double", "The true value, in a simulation.") %}

{% macro table(name, row, columns) %}
create table {{ name }} ({% for column, type, _ in columns %}{{ column }} {{ type }}, {% endfor %});
create view latest_{{ name }} as from {{ name }} where day = (select max(day) from {{ name }});
comment on table {{ name }} is {{ ("One row per " ~ row) | literal }};
comment on view latest_{{ name }} is 'The rows of the newest day in {{ name }}.';
{% for column, _, meaning in columns %}
comment on column {{ name }}.{{ column }} is {{ meaning | literal }};
comment on column latest_{{ name }}.{{ column }} is {{ meaning | literal }};
{% endfor %}
{% endmacro %}

{{ table("arm_ctr", "day, segment, arm, estimator and propensity. Act on the headline rows.", [DAY, START, SEGMENT, ARM] + ESTIMATE + [
    ("may_be_best", "boolean not null", "No other arm beats this one in the segment."),
    ARE_CLICKS, TRUTH,
]) }}

{{ table("arm_difference", "day, segment and pair of arms.", [
    DAY, START, SEGMENT, ARM,
    ("other_arm", "varchar not null", "The arm that it is compared with."),
    ("difference", "double", "The arm's headline less the other's."),
    ("ci_lower", "double not null", "The lower end of an interval that holds for all of the segment's pairs at once."),
    ("ci_upper", "double not null", "Its upper end."),
]) }}

{{ table("ctr_gap", "day, arm and feature: why the naive CTR is off.", [
    DAY, START, ARM,
    ("feature", "varchar", "Null for what no feature explains."),
    ("gap", "double", "The arm's naive CTR less its headline."),
    ("contribution", "double", "The part of the gap that the feature explains."),
]) }}

{{ table("policy_value", "day, policy, estimator and propensity. Act on the headline rows.", [DAY, START, POLICY] + ESTIMATE + [ARE_CLICKS, TRUTH]) }}

{{ table("policy_verdict", "day and candidate: whether it deserves an RCT.", [
    DAY, START, POLICY,
    ("lift", "double", "Its mean reward less production's, on the same requests."),
    ("lift_lower", "double", "The lower end of an interval that allows for daily looks and all candidates."),
    ("lift_upper", "double", "Its upper end."),
    ("verdict", "varchar not null", "promote, reject or undecided."),
    ("reason", "varchar not null", "The numbers behind the verdict, and what would settle an open one."),
    ("rct_requests", "bigint", "For promote: the impressions in both groups of an even RCT."),
    ("rule", "varchar", "The SQL of a rule or of the policy tree."),
    ("assumed", "boolean not null", "Some propensities are absent or wrong, so the features must explain the log's choices."),
    TRUTH,
]) }}

{{ table("heterogeneity", "day and feature: whether it changes how the arms compare.", [
    DAY, START,
    ("feature", "varchar not null", "The feature's name."),
    ("importance", "double not null", "Its share of the evidence."),
    ("p_value", "double", "Allows for the number of features. Null if not tested."),
    ("confirmed", "boolean not null", "The p-value is under 0.05."),
    ("changes_best_arm", "boolean", "Whether its segments have different best arms. Null if that is open."),
    ("note", "varchar not null", "The finding, or why there was no test."),
    ("calibration_p_value", "double", "Whether the forest as a whole predicts unseen data."),
    ("truth", "varchar", "What the feature really does, in a simulation."),
]) }}

{{ table("traffic", "day and arm: what was shown on that day alone.", [
    DAY, ARM,
    ("impressions", "bigint not null", "How often it was shown."),
    ("clicks", "double not null", "The reward that it earned."),
]) }}

{{ table("bandit_gain", "day and span: what production earned, and how much of that uniform choices would not have.", [
    DAY, START,
    ("span", "varchar not null", "day for that day alone, or window."),
    ("impressions", "bigint not null", "All that were logged."),
    ("ctr", "double not null", "Their mean reward."),
    ("ctr_lower", "double not null", "The lower end of its 95% interval."),
    ("ctr_upper", "double not null", "The upper end of its 95% interval."),
    ("gain", "double", "Their reward less what uniform choices would have earned. Null where the log cannot tell."),
    ("gain_lower", "double not null", "The lower end of its 95% interval."),
    ("gain_upper", "double not null", "The upper end of its 95% interval."),
    ("true_ctr", "double", "The true mean reward, in a simulation."),
    ("true_gain", "double", "The true gain, in a simulation."),
]) }}

{{ table("model_versions", "day and arm: the model that the day made.", [
    DAY, START,
    ("version", "varchar not null", "The model's version."),
    ("policy", "varchar not null", "How it chooses."),
    ("impressions", "bigint not null", "Those that it learned from."),
    ("published", "boolean not null", "It passed the safety check."),
    ("live", "boolean", "It is the one to serve."),
    ARM,
    ("share", "double", "The arm's share of the day's requests under this model."),
]) }}

{{ table("health", "day and check.", [
    DAY,
    ("check_name", "varchar not null", "What was checked."),
    ("status", "varchar not null", "ok, warn or fail."),
    ("message", "varchar not null", "What was found."),
]) }}

{{ table("row_counts", "day, log and outcome: what became of the rows that were read.", [
    DAY,
    ("log", "varchar not null", "logs or clicks."),
    ("outcome", "varchar not null", "Such as stored, repeated, bad or late."),
    ("rows", "bigint not null", "How many."),
]) }}

{{ table("rejected_rows", "row of a log that was bad, or that the log says to skip.", [
    DAY,
    ("file", "varchar not null", "The log file."),
    ("line", "bigint not null", "Its line, or its row's number in a file without lines."),
    ("outcome", "varchar not null", "bad or skipped."),
    ("reason", "varchar not null", "Why."),
]) }}

{{ table("lineage", "day and step: what its results were made from.", [
    DAY, START,
    ("step", "varchar not null", "ingest, update, analyze or evaluate."),
    ("stale", "boolean", "Its events or settings have changed since. Null once it can no longer be redone."),
    ("made_at", "timestamptz not null", "When it was made."),
    ("code_version", "varchar not null", "The release of banditops, and a digest of its code."),
    ("inputs", "varchar not null", "A fingerprint of the events and settings. Equal ones give equal results."),
    ("files", "varchar[] not null", "The log files, or the candidates' own files, that it read."),
    ("settings", "varchar not null", "The settings that it depends on, as JSON."),
]) }}
