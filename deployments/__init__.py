"""Schedules and serving."""

import banditops.tasks  # noqa: F401 (turns Prefect's usage reports off)
