-- In every table, `day` is the day that a row is as of, and `window_start` the first day that it covers.

create table arm_ctr (
    day date not null,
    window_start date not null,
    segment varchar not null,
    arm varchar not null,
    estimator varchar not null,
    propensity varchar not null,
    headline boolean not null,
    estimate double,
    ci_lower double not null,
    ci_upper double not null,
    impressions bigint not null,
    clicks double not null,
    ess double not null,
    unsupported double not null,
    width_change double,
    may_be_best boolean not null
);
comment on table arm_ctr is 'One row per day, segment, arm, estimator and propensity. Act on the headline rows.';

create table arm_difference (
    day date not null,
    window_start date not null,
    segment varchar not null,
    arm varchar not null,
    other_arm varchar not null,
    difference double,
    ci_lower double not null,
    ci_upper double not null
);
comment on table arm_difference is 'One row per day, segment and pair of arms. A segment''s intervals hold all at once.';

create table ctr_gap (
    day date not null,
    window_start date not null,
    arm varchar not null,
    feature varchar,
    gap double,
    contribution double
);
comment on table ctr_gap is 'One row per day, arm and feature: its part of naive less corrected CTR. No feature means unexplained.';

create table policy_value (
    day date not null,
    window_start date not null,
    policy varchar not null,
    estimator varchar not null,
    propensity varchar not null,
    headline boolean not null,
    estimate double,
    ci_lower double not null,
    ci_upper double not null,
    impressions bigint not null,
    clicks double not null,
    ess double not null,
    unsupported double not null,
    width_change double
);
comment on table policy_value is 'One row per day, policy, estimator and propensity. Act on the headline rows.';

create table policy_verdict (
    day date not null,
    window_start date not null,
    policy varchar not null,
    lift double,
    lift_lower double,
    lift_upper double,
    verdict varchar not null,
    reason varchar not null,
    rct_requests bigint,
    rule varchar
);
comment on table policy_verdict is 'One row per day and candidate: its lift over production, and whether it deserves an RCT.';

create table heterogeneity (
    day date not null,
    window_start date not null,
    feature varchar not null,
    importance double not null,
    p_value double,
    confirmed boolean not null,
    changes_best_arm boolean,
    note varchar not null,
    calibration_p_value double
);
comment on table heterogeneity is 'One row per day and feature: whether it changes how the arms compare.';

create table model_versions (
    day date not null,
    window_start date not null,
    version varchar not null,
    policy varchar not null,
    impressions bigint not null,
    published boolean not null,
    live boolean,
    arm varchar not null,
    share double
);
comment on table model_versions is 'One row per day and arm: the model that the day made, and the arm''s share under it.';

create table health (
    day date not null,
    check_name varchar not null,
    status varchar not null,
    message varchar not null
);
comment on table health is 'One row per day and check, with status ok, warn or fail.';

create table row_counts (
    day date not null,
    log varchar not null,
    outcome varchar not null,
    rows bigint not null
);
comment on table row_counts is 'One row per day, log and outcome: what became of the rows that were read.';

create table rejected_rows (
    day date not null,
    file varchar not null,
    line bigint not null,
    outcome varchar not null,
    reason varchar not null
);
comment on table rejected_rows is 'One row per row of a log that was bad, or that the log says to skip.';
