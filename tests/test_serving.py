"""`banditops serve`: a real Prefect server on loopback, and real processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import httpx
import pytest

from helpers import make_workspace, query, rows_by_day, small_log, write_log

FLOWS = {"daily-cycle", "ingest-logs", "update-bandit", "causal-analysis", "off-policy-evaluation"}


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return result


def answers(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


@pytest.fixture
def served(cli, tmp_path):
    root = make_workspace(tmp_path / "shop", small_log(), timezone="Asia/Tokyo")
    cli("run", root)
    output = tmp_path / "output"
    command = [sys.executable, "-m", "banditops", "serve", root, "--port", "0"]
    environment = os.environ | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    with (
        output.open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            wait_for(lambda: "deployment run" in output.read_text() or process.poll() is not None)
            assert process.poll() is None, output.read_text()
            yield root, process, output.read_text().split("PREFECT_API_URL=")[1].split()[0]
        finally:
            process.kill()


def test_a_day_is_rerun_through_its_deployment(served):
    root, process, url = served

    def deployments():
        found = httpx.post(f"{url}/deployments/filter", json={}).json()
        return {httpx.get(f"{url}/flows/{each['flow_id']}").json()["name"]: each for each in found}

    def run(deployment, day):
        command = [sys.executable, "-m", "prefect", "deployment", "run", deployment, "-p", f"day={day}"]
        command += ["--watch", "--watch-interval", "1"]
        environment = os.environ | {"PREFECT_API_URL": url}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    wait_for(lambda: set(deployments()) == FLOWS)
    assert {each["name"] for each in deployments().values()} == {"shop"}
    schedules = {name: each["schedules"] for name, each in deployments().items() if each["schedules"]}
    [daily] = schedules.pop("daily-cycle")
    assert (daily["schedule"]["cron"], daily["schedule"]["timezone"]) == ("0 2 * * *", "Asia/Tokyo")
    assert daily["active"] and not schedules

    write_log(root, "log.csv", small_log().drop(index=range(300, 400)))
    rerun = run("daily-cycle/shop", "2026-03-02")
    assert rerun.returncode == 0, rerun
    assert rows_by_day(root) == {1: 300, 2: 200, 3: 300}
    shown = "select sum(impressions) from arm_ctr where day = '2026-03-03' and estimator = 'naive'"
    assert query(root, shown) == [(800,)]

    assert run("causal-analysis/shop", "2026-04-01").returncode != 0
    assert "No events have been ingested for 2026-04-01" in json.dumps(
        httpx.post(f"{url}/flow_runs/filter", json={}).json()
    )

    assert url.startswith("http://127.0.0.1:")
    assert httpx.get(f"{url}/health", headers={"Host": "elsewhere.invalid"}).status_code == 400
    from_a_page = httpx.get(f"{url}/health", headers={"Origin": "http://elsewhere.invalid"})
    assert "access-control-allow-origin" not in from_a_page.headers

    process.send_signal(signal.SIGTERM)
    process.wait(60)
    wait_for(lambda: not answers(url), seconds=30)


def test_a_port_in_use_and_a_silent_server_are_named(tmp_path):
    make_workspace(tmp_path, small_log())

    def fails(*arguments, **environment):
        command = [sys.executable, "-m", "banditops", *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        assert "does not answer" in fails("run", tmp_path, PREFECT_API_URL=f"http://127.0.0.1:{port}/api")
        taken.listen()
        assert "Choose another with --port" in fails("serve", tmp_path, "--port", port)
