"""Prefect tasks: each reads, computes or writes."""

import os

# Prefect reports usage unless told not to before it is imported.
NO_USAGE_REPORTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
for name, value in NO_USAGE_REPORTS.items():
    os.environ.setdefault(name, value)
