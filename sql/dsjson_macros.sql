-- The columns of a log, from one DSJSON event `e`. Actions count from 1 in `a` and from 0 in `_labelIndex`.
create or replace temp macro dsjson_names(e) as [{{ name }} for action in e['c']['_multi']];
create or replace temp macro dsjson_offered(e) as try_cast(e['a'] as integer[]);
create or replace temp macro dsjson_chosen(e) as coalesce(
    try_cast(e['_labelIndex'] as integer) + 1, try_cast(e['_label_Action'] as integer), dsjson_offered(e)[1]
);

create or replace temp macro dsjson_time(e) as coalesce(e['Timestamp'], {{ day | literal if day else "null" }});
create or replace temp macro dsjson_request_id(e) as e['EventId'];
create or replace temp macro dsjson_arm(e) as case when dsjson_chosen(e) > 0 then dsjson_names(e)[dsjson_chosen(e)] end;
create or replace temp macro dsjson_reward(e) as 0 - try_cast(e['_label_cost'] as double);
create or replace temp macro dsjson_propensity(e) as e['_label_probability'];
-- Personalizer leaves excluded actions out of `a`.
create or replace temp macro dsjson_eligible_arms(e) as
    coalesce(list_select(dsjson_names(e), dsjson_offered(e)), dsjson_names(e));

-- Events that were kept at different rates are thinned to the lowest, so that each stands for as many.
create or replace temp macro dsjson_excuse(text, e, most_dropped) as case
    when e['_skipLearn'] = 'true' then 'it has _skipLearn'
    when text is not null and e['c'] is null and e['_label_cost'] is null then 'it is no decision'
    when most_dropped > 0 and hash(text) / 2 ** 64 * (1 - coalesce(try_cast(e['pdrop'] as double), 0)) >= 1 - most_dropped
        then 'it is thinned out, to match the highest pdrop'
end;
