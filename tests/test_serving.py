"""Schedules, deployments and work pools: real Prefect servers on loopback, and real processes."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pandas as pd
import psutil
import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments import run_deployment
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from helpers import make_workspace, query, rows_by_day, small_log, started, wait_for, write_log

FLOWS = {"daily-cycle", "ingest-logs", "update-bandit", "causal-analysis", "off-policy-evaluation"}
ELSEWHERE = "http://elsewhere.invalid"
PROFILE = 'active = "mine"\n[profiles.mine]\nPREFECT_LOGGING_LEVEL = "INFO"\n'


@contextmanager
def served(root, home):
    output = home / "output"
    environment = {"PREFECT_HOME": str(home), "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    with started("banditops", "serve", root, "--port", 0, output=output, **environment) as process:
        wait_for(lambda: "deployment run" in output.read_text() or process.poll() is not None)
        assert process.poll() is None, output.read_text()
        yield process, output.read_text().split("PREFECT_API_URL=")[1].split()[0]


def stop_with_children(process, how):
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(how)
    process.wait(60)
    wait_for(lambda: all(is_gone(child) for child in children), seconds=60)
    return children


def ask(url, body):
    """While its SQLite is busy, the server says to try again."""
    answer = wait_for(
        lambda: (answer := httpx.post(url, json=body, timeout=60)).status_code != 503 and answer
    )
    return answer.raise_for_status().json()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def fails(*arguments, **environment):
    command = [sys.executable, "-m", "banditops", *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr


def test_a_schedule_fires_and_a_restart_after_a_crash_and_a_move_catches_up(tmp_path):
    # A zone whose date is not that of UTC now, and where midnight is over an hour away.
    zone = "Etc/GMT+12" if datetime.now(UTC).hour < 10.5 else "Etc/GMT-14"
    today, frame = pd.Timestamp.now(zone).normalize().tz_localize(None), small_log(days=4, requests=200)
    frame["ts"] += today - pd.Timestamp("2026-03-04")
    days = [day.date() for day in frame["ts"].dt.normalize().unique()]
    settings = "[schedule]\ncron = '* * * * *'\n[analysis]\nsuggest = false"
    root, home = (
        make_workspace(tmp_path / "shop", frame[:200], timezone=zone, extra=settings),
        tmp_path / "home",
    )
    home.mkdir()
    (home / "profiles.toml").write_text(PROFILE)

    def deployments():
        found = ask(f"{url}/deployments/filter", {})
        return {httpx.get(f"{url}/flows/{each['flow_id']}").json()["name"]: each for each in found}

    def runs(state):
        found = ask(f"{url}/flow_runs/filter", {})
        return [run for run in found if run["state_type"] == state and run["deployment_id"]]

    with served(root, home) as (process, url):
        wait_for(lambda: set(deployments()) == FLOWS)
        assert [name for name, each in deployments().items() if each["schedules"]] == ["daily-cycle"]
        assert deployments()["daily-cycle"]["schedules"][0]["schedule"]["timezone"] == zone
        for deployment in deployments().values():
            fields = deployment["parameter_openapi_schema"]["properties"]
            assert all(field["description"] for field in fields.values()) and deployment["name"] == "shop"
            assert {"type": "string", "format": "date"} in fields["last_day"]["anyOf"]

        assert url.startswith("http://127.0.0.1:") and "served already" in fails("serve", root, "--port", 0)
        assert httpx.get(f"{url}/health", headers={"Host": "elsewhere.invalid"}).status_code == 400
        assert (
            httpx.post(f"{url}/flows/", content='{"name": "x"}', headers={"Origin": ELSEWHERE}).status_code
            == 403
        )
        assert httpx.get(f"{url}/health", headers={"Origin": url.removesuffix("/api")}).is_success
        with pytest.raises(InvalidStatus), connect(f"ws{url[4:]}/events/out", origin=ELSEWHERE):
            pass

        assert wait_for(lambda: runs("COMPLETED"))[0]["auto_scheduled"]
        assert query(root, "select distinct day from policy_verdict") == [(days[0],)]
        for child in (process := psutil.Process(process.pid)).children(recursive=True):
            ends = [end for each in child.net_connections() for end in (each.laddr, each.raddr) if end]
            assert {end.ip for end in ends} <= {"127.0.0.1"}
        soon = {
            "type": "SCHEDULED",
            "state_details": {"scheduled_time": str(datetime.now(UTC) + timedelta(seconds=13))},
        }
        late = ask(f"{url}/deployments/{deployments()['daily-cycle']['id']}/create_flow_run", {"state": soon})
        stop_with_children(process, signal.SIGKILL)

    root = root.rename(tmp_path / "restored")
    write_log(root, "outage.csv", frame[200:])
    with served(root, home) as (process, url):
        wait_for(lambda: late["id"] in [run["id"] for run in runs("COMPLETED")])
        assert query(root, "select day from lineage where step = 'update' order by made_at") == [
            (day,) for day in days[:3]
        ]

        command = [sys.executable, "-m", "prefect", "deployment", "run", "causal-analysis/shop", "--watch"]
        command += ["--watch-interval", "1", "-p", f"day={days[1]}", "-p", f"last_day={days[2]}"]
        before = (
            query(root, "from arm_ctr"),
            query(root, "select made_at from lineage where step = 'analyze'"),
        )
        subprocess.run(command, env=os.environ | {"PREFECT_API_URL": url}, check=True, capture_output=True)
        after = query(root, "from arm_ctr"), query(root, "select made_at from lineage where step = 'analyze'")
        assert after[0] == before[0] and [
            old == new for old, new in zip(before[1], after[1], strict=True)
        ] == [True, False, False]
        assert stop_with_children(process, signal.SIGTERM) and process.returncode == 0
    assert (home / "profiles.toml").read_text() == PROFILE and not (home / "prefect.db").exists()


def test_two_workspaces_share_a_server_and_a_process_worker(cli, tmp_path, prefect_url):
    one, other = (make_workspace(tmp_path / name, small_log(days=2)) for name in ("one", "other"))
    assert "no work pool 'ads'" in cli("deploy", one, "--pool", "ads", fails=True).error
    with get_client(sync_client=True) as client:
        from prefect.workers.process import ProcessWorker

        template = ProcessWorker.get_default_base_job_template()
        client.create_work_pool(WorkPoolCreate(name="ads", type="process", base_job_template=template))
        cli("deploy", one, "--pool", "ads")
        assert f"{one} is deployed as 'shop'" in cli("deploy", other, "--pool", "ads", fails=True).error
        settings = other / "banditops.toml"
        settings.write_text(settings.read_text().replace('"shop"', '"別の店"'))
        cli("deploy", other, "--pool", "ads")

        good = run_deployment("ingest-logs/別の店", parameters={"day": "2026-03-02"}, timeout=0)
        bad = run_deployment("ingest-logs/shop", parameters={"day": "2026-04-01"}, timeout=0)
        worker = ("prefect", "worker", "start", "--pool", "ads", "--run-once")
        with started(*worker, output=tmp_path / "output", PREFECT_API_URL=prefect_url) as process:
            process.wait(240)
        assert client.read_flow_run(good.id).state.is_completed(), (tmp_path / "output").read_text()
        assert "no rows in UTC for 2026-04-01" in json.dumps(client.read_flow_run(bad.id).state.message)
    assert rows_by_day(other) == {2: 300} and not (one / "reports.duckdb").exists()


def test_a_port_in_use_and_a_silent_server_are_named(tmp_path):
    make_workspace(tmp_path, small_log())
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        assert "does not answer" in fails("run", tmp_path, PREFECT_API_URL=f"http://127.0.0.1:{port}/api")
        taken.listen()
        assert "Choose another with --port" in fails("serve", tmp_path, "--port", port)
