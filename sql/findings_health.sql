select check_name, status, message from health where day = $day and status != 'ok' order by status, check_name
