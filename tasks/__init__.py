"""Prefect tasks: each reads, computes or writes."""

import os

# Prefect reports usage unless told not to before it is imported.
NO_USAGE_REPORTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
os.environ.update(
    NO_USAGE_REPORTS | {name: os.environ[name] for name in NO_USAGE_REPORTS.keys() & os.environ}
)
