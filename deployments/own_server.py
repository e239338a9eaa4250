"""Starts and stops the workspace's own Prefect server."""

import fcntl
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from banditops.errors import WorkspaceError

HOME = ".prefect"
HOST = "127.0.0.1"
START_SECONDS = 300
STOP_SECONDS = 20
RUN_DAYS = 90  # for which it remembers a run
MOST_LOG_BYTES = 5_000_000


def served_url(root: Path) -> str | None:
    """That of the server that `banditops serve` keeps up, if it does."""
    with suppress(FileNotFoundError), (root / HOME / "serving").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read() or None
    return None


@contextmanager
def own_server(root: Path, port: int | None, meanwhile: Callable[[], object]) -> Iterator[str]:
    """With a `port`, it is the one that `serve` keeps up."""
    home = root / HOME
    home.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        announce = stack.enter_context(_serving(home)) if port is not None else None
        url = stack.enter_context(_started(home, port, meanwhile))
        if announce:
            announce(url)
        yield url


@contextmanager
def _serving(home: Path) -> Iterator[Callable[[str], object]]:
    with (home / "serving").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WorkspaceError(f"{home.parent} is being served already.") from None
        file.truncate(0)
        yield lambda url: print(url, end="", file=file, flush=True)


@contextmanager
def _started(home: Path, port: int | None, meanwhile: Callable[[], object]) -> Iterator[str]:
    log_path, migrated = home / "server.log", home / "migrated"
    try:
        # Bound here and handed over, so that no other program can take the port in between.
        listener = socket.create_server((HOST, port or 0))
    except OSError as error:
        raise WorkspaceError(
            f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
        ) from None
    origin = f"http://{HOST}:{listener.getsockname()[1]}"
    with listener, log_path.open("ab") as log, (home / "starting.lock").open("a") as starting:
        # Two servers must not migrate one database. The server inherits the lock, in case we are killed.
        fcntl.flock(starting, fcntl.LOCK_EX)
        if not migrated.exists():  # a first start that was cut short leaves a database that none can finish
            for file in home.glob("prefect.db*"):
                file.unlink()
        if log.tell() > MOST_LOG_BYTES:
            log.truncate(0)
        server = subprocess.Popen(
            [sys.executable, "-m", "banditops.deployments.server", str(listener.fileno())],
            pass_fds=[listener.fileno(), starting.fileno()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=home,
            env=_environment(home, origin, full=port is not None),
            start_new_session=True,  # Ctrl-C stops the runs first, and they need the server to say so
        )
        listener.close()
        try:
            meanwhile()
            try:
                httpx.get(f"{origin}/api/health", timeout=START_SECONDS).raise_for_status()
            except httpx.HTTPError:
                raise WorkspaceError(
                    f"The local Prefect server did not start. Its log is {log_path}."
                ) from None
            migrated.touch()
            fcntl.flock(starting, fcntl.LOCK_UN)
            yield f"{origin}/api"
        finally:
            try:
                server.communicate(timeout=STOP_SECONDS)  # closes its input, which stops it
            except subprocess.TimeoutExpired:
                server.kill()
                server.wait()


def _environment(home: Path, origin: str, *, full: bool) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_ENABLED": str(full),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(full),
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(RUN_DAYS * 24 * 3600),
        # Written one by one, task records keep SQLite locked, and each collision costs a run two seconds.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    }
