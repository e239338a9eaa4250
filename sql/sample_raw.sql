select columns(*)::varchar from raw limit ?
