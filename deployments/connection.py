"""The Prefect server that a command uses: the configured one, or else the workspace's own on loopback."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import httpx
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_URL,
    PREFECT_CLIENT_MAX_RETRIES,
    get_current_settings,
    temporary_settings,
)

from banditops.deployments.own_server import HOME, HOST, RUN_DAYS, own_server, served_url
from banditops.errors import WorkspaceError

MOST_FORGOTTEN = 20  # at a time, which is more than a day adds


class Api(NamedTuple):
    url: str
    is_own: bool


def configured_url() -> str | None:
    return get_current_settings().api.url


@contextmanager
def prefect_api(root: Path, meanwhile: Callable[[], object], port: int | None = None) -> Iterator[Api]:
    """With a `port`, our own server also schedules runs and shows the UI."""
    if url := configured_url():
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise WorkspaceError(f"The configured Prefect server, {url}, does not answer: {error}")
        meanwhile()
        with _named_errors(f"The Prefect server, {url},"):
            yield Api(url, is_own=False)
        return
    # A proxy must not be asked for a loopback address.
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    os.environ["no_proxy"] = f"{unproxied},{HOST}".lstrip(",")
    served = served_url(root) if port is None else None
    with (
        nullcontext(served) if served else own_server(root, port, meanwhile) as url,
        temporary_settings({PREFECT_API_URL: url}),
        _named_errors(f"The local Prefect server, whose log is in {root / HOME},"),
    ):
        try:
            yield Api(url, is_own=True)
        finally:
            _forget_old_runs()
            APILogWorker.drain_all()
            EventsWorker.drain_all()


@contextmanager
def _named_errors(server: str) -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        raise WorkspaceError(f"{server} failed during the run: {error}") from None


def _forget_old_runs() -> None:
    """Prefect does this itself only in a server that stays up."""
    old = FlowRunFilter.model_validate({"start_time": {"before_": datetime.now(UTC) - timedelta(RUN_DAYS)}})
    with (
        suppress(httpx.HTTPError),
        temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
        get_client(sync_client=True) as client,
    ):
        for run in client.read_flow_runs(flow_run_filter=old, limit=MOST_FORGOTTEN):
            client.delete_flow_run(run.id)
