"""Runs jobs as Prefect tasks, here or on the Dask cluster that the settings name."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from pathlib import Path
from socket import gethostbyname
from typing import Any
from urllib.parse import urlsplit

import psutil
from prefect.settings import get_current_settings

from banditops.errors import SettingsError, WorkspaceError
from banditops.release import code_version
from banditops.spread import Item, Result, Spread, here
from banditops.tasks.common import named_task, task
from banditops.workspace.warehouse import Warehouse

WAIT_SECONDS = 30


@contextmanager
def workers(warehouse: Warehouse, otherwise: Spread = here) -> Iterator[Spread]:
    """Dask reruns the jobs of a worker that dies. They write only new files, so that does no harm."""
    if (address := warehouse.settings.compute.dask) is None:
        yield otherwise
        return
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise SettingsError("`compute.dask` is set, so install banditops[dask].") from None
    with DaskTaskRunner(address=address, client_kwargs={"timeout": WAIT_SECONDS}) as runner:
        check_cluster(runner, warehouse)
        # From within a task, Prefect would send that task's arguments along with every job.
        in_flow = copy_context()

        def spread(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
            run = named_task(_run, _name_of(job))
            futures = [in_flow.run(runner.submit, run, {"job": partial(job, item)}) for item in items][::-1]
            while futures:
                futures[-1].wait(WAIT_SECONDS)
                if futures[-1].wrapped_future.done():
                    yield futures.pop().result()
                else:  # Dask would wait for ever for a worker to come back
                    _require_a_worker(runner)

        yield spread


def as_tasks(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Here, one after another, each with its own retries."""
    run = named_task(_run, _name_of(job))
    return (run(partial(job, item)) for item in items)


def _run(job: Callable[[], Any]) -> Any:
    return job()


def _name_of(job: Callable[..., Any]) -> str:
    return getattr(job, "func", job).__name__


def _require_a_worker(runner: Any) -> None:
    try:
        runner.client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except OSError as error:
        raise ConnectionError(
            f"The Dask cluster at {runner.address} has no worker that answers: {error}"
        ) from None


@task
def check_cluster(runner: Any, warehouse: Warehouse) -> None:
    _require_a_worker(runner)
    # Only a file made just now shows that the folder is shared, and not a copy.
    probe, api = warehouse.new_path("scratch"), get_current_settings().api.url or ""
    probe.touch()
    for worker, (version, sees_probe) in runner.client.run(_describe_worker(), probe).items():
        if version != code_version():
            raise WorkspaceError(
                f"Dask worker {worker} has banditops {version}, and this has {code_version()}."
            )
        if not sees_probe:
            raise WorkspaceError(
                f"Dask worker {worker} does not see {warehouse.root}. Share it at that path."
            )
        if _is_loopback(api) and gethostbyname(urlsplit(worker).hostname or "") not in _own_addresses():
            raise WorkspaceError(
                f"Dask worker {worker} cannot reach Prefect at {api}. "
                "Set PREFECT_API_URL to a server that it can."
            )


def _describe_worker() -> Callable[[Path], tuple[str, bool]]:
    """A local function travels whole, so it also runs where banditops is missing."""

    def describe(probe: Path) -> tuple[str, bool]:
        try:
            from banditops import release
        except ImportError:
            return "not installed", probe.exists()
        return release.code_version(), probe.exists()

    return describe


def _is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def _own_addresses() -> set[str]:
    return {each.address for addresses in psutil.net_if_addrs().values() for each in addresses}
