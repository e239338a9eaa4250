"""The Prefect server that a command uses: the configured one, or else the workspace's own on loopback."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from filelock import FileLock
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from banditops.errors import WorkspaceError

HOST = "127.0.0.1"
START_SECONDS = 300
STOP_SECONDS = 20


@contextmanager
def prefect_api(root: Path, meanwhile: Callable[[], object], port: int | None = None) -> Iterator[str]:
    """Gives the API's URL. With a `port`, our own server also schedules runs and shows the UI."""
    if url := get_current_settings().api.url:
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise WorkspaceError(f"The configured Prefect server, {url}, does not answer: {error}")
        meanwhile()
        yield url
        return
    # A proxy must not be asked for a loopback address.
    os.environ["no_proxy"] = f"{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')},{HOST}".lstrip(
        ","
    )
    with _own_server(root / ".prefect", port, meanwhile) as url, temporary_settings({PREFECT_API_URL: url}):
        try:
            yield url
        finally:
            APILogWorker.drain_all()
            EventsWorker.drain_all()


@contextmanager
def _own_server(home: Path, port: int | None, meanwhile: Callable[[], object]) -> Iterator[str]:
    home.mkdir(mode=0o700, exist_ok=True)
    log_path = home / "server.log"
    try:
        # Bound here and handed over, so that no other program can take the port in between.
        listener = socket.create_server((HOST, port or 0))
    except OSError as error:
        raise WorkspaceError(
            f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
        ) from None
    origin = f"http://{HOST}:{listener.getsockname()[1]}"
    starting = FileLock(home / "starting.lock")  # two servers must not migrate one database at once
    with listener, log_path.open("ab") as log:
        starting.acquire()
        server = subprocess.Popen(
            [sys.executable, "-m", "banditops.deployments.server", str(listener.fileno())],
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=home,
            env=_server_environment(home, origin, full=port is not None),
            start_new_session=True,  # Ctrl-C stops the runs first, and they need the server to say so
        )
    try:
        try:
            meanwhile()
            httpx.get(f"{origin}/api/health", timeout=START_SECONDS).raise_for_status()
        except httpx.HTTPError:
            raise WorkspaceError(f"The local Prefect server did not start. Its log is {log_path}.") from None
        finally:
            starting.release()
        yield f"{origin}/api"
    finally:
        try:
            server.communicate(timeout=STOP_SECONDS)  # closes its input, which stops it
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


def _server_environment(home: Path, origin: str, *, full: bool) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_ENABLED": str(full),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(full),
        # Written one by one, task records keep SQLite locked, and each collision costs a run two seconds.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    }
