"""Prefect flows, one to a file. They take only a path and days, since parameters go to the server."""

import banditops.tasks  # noqa: F401 (turns Prefect's usage reports off)
