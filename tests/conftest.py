import gc
import os
import sys
import tempfile
from dataclasses import dataclass

import pytest
from hypothesis import settings

# Before Prefect loads: the tests must never reach a developer's own server or profile.
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
PREFECT_HOME = tempfile.TemporaryDirectory(prefix="banditops-tests-")
os.environ.update(
    PREFECT_HOME=PREFECT_HOME.name, DO_NOT_TRACK="1", PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL"
)
os.environ.update(PREFECT_TASKS_DEFAULT_RETRY_DELAY_SECONDS="0.01")
# Two workers with a thread each finish sooner than two that compete for the cores.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

gc.set_threshold(100_000)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def prefect_url(tmp_path_factory):
    """One real server for all flows that run in this process."""
    from banditops.deployments.connection import prefect_api

    with prefect_api(tmp_path_factory.mktemp("server"), meanwhile=lambda: None) as api:
        yield api.url


def pytest_collection_modifyitems(items):
    """The longest files first, so that neither worker is left with one at the end."""
    longest = ("test_serving.py", "test_real_logs.py", "test_cycle.py", "test_operations.py", "test_page.py")
    items.sort(key=lambda item: item.path.name not in longest)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def error(self):
        """The one message of a command that failed."""
        messages = [line for line in self.err.splitlines() if line.startswith("error:")]
        assert self.code != 0 and len(messages) == 1 and "Traceback" not in self.err, self
        return messages[0]


@pytest.fixture
def cli(prefect_url, capsys, monkeypatch):
    """Runs the command in this process. It must succeed, unless `fails` is true or None."""
    from banditops.cli.main import main

    def run(*arguments, fails=False):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["banditops", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        outcome = Outcome(stop.value.code, *capsys.readouterr())
        assert fails is None or (outcome.code != 0) == fails, outcome
        return outcome

    return run
