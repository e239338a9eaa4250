"""A real Dask scheduler with two worker processes, and a real S3 API, all on loopback."""

import json
import threading

import boto3
import pytest
from distributed import Client
from moto.server import ThreadedMotoServer

from banditops.logs import reduction, shards
from banditops.tasks import cluster

from helpers import (
    make_workspace,
    on_days,
    query,
    results,
    rows_by_day,
    small_log,
    wait_for,
    write_log,
)
from processes import dask_cluster

FRAME = small_log(days=2, requests=2000)
CANDIDATES = """
[candidates]
rule = "case when size < 0.123 then 'a0' else 'a3' end"
own = { function = "policies.py:slow" }
"""
# On a worker, its first call says where it runs and then waits to be killed.
POLICIES = """
import os, pathlib, sys, time
import pandas as pd

def slow(contexts):
    flag = pathlib.Path(__file__).with_name("worker")
    if "worker" in sys.argv and not flag.exists():
        flag.write_text(str(os.getpid()))
        time.sleep(120)
    return pd.DataFrame({"a1": contexts["size"], "a2": 1 - contexts["size"]})
"""


@pytest.fixture
def dask(tmp_path):
    with dask_cluster(tmp_path) as (address, workers), Client(address, set_as_default=False) as client:
        yield address, client, {worker.pid: worker for worker in workers}


def test_a_cluster_that_loses_a_worker_makes_the_same_reports(cli, tmp_path, dask, monkeypatch):
    address, client, workers = dask
    monkeypatch.setattr(reduction, "MOST_HELD_CELLS", 3000)  # the second day's window is in shards
    monkeypatch.setattr(shards, "SHARD_CELLS", 2000)
    local, spread = tmp_path / "local", tmp_path / "spread"
    for root, extra in ((local, ""), (spread, f"[compute]\ndask = '{address}'")):
        make_workspace(root, extra=CANDIDATES + extra)
        (root / "policies.py").write_text(POLICIES)
        for part in range(2):
            write_log(root, f"{part}.csv", FRAME[part::2])

    def kill_the_busy_worker():
        flag = spread / "worker"
        workers[int(wait_for(lambda: flag.exists() and flag.read_text()))].kill()

    threading.Thread(target=kill_the_busy_worker, daemon=True).start()
    client.get_task_stream()
    cli("run", local)
    cli("run", spread)
    assert results(spread) == results(local) and query(
        spread, "from latest_policy_value where policy = 'own'"
    )
    assert sorted(worker.poll() is None for worker in workers.values()) == [False, True]
    ran = {each["key"].rpartition("-")[0] for each in client.get_task_stream()}
    assert {"read-finished", "assemble-day", "count-piece", "score-shard"} <= ran

    monkeypatch.setattr(cluster, "code_version", lambda: "9.9")
    assert "and this has 9.9" in cli("ingest", spread, "--day", "2026-03-01", fails=True).error


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "DEFAULT_REGION": "us-east-1"}
    settings |= {
        "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "EC2_METADATA_DISABLED": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield boto3.resource("s3").create_bucket(Bucket="ads")
    server.stop()


def test_logs_are_read_from_s3(cli, tmp_path, bucket):
    def upload(key, frame):
        bucket.put_object(Key=f"logs/{key}", Body=frame.to_csv(index=False))

    for region, rows in on_days(FRAME, 1).groupby("region"):
        upload(f"region={region}/first.csv", rows.drop(columns="region"))
    bucket.put_object(Key="logs/_SUCCESS", Body="")
    bucket.put_object(Key="logs/notes.md", Body="not a log")
    assert "No file matches" in cli("init", tmp_path, "--logs", "s3://ads/other/*.csv", fails=True).error
    cli("init", tmp_path, "--logs", "s3://ads/logs", "--propensity", "p")
    assert json.loads(cli("check", tmp_path, "--format", "json").out)["rows"] == 2000
    cli("ingest", tmp_path)
    assert query(tmp_path, "select count(*), count(distinct region) from events") == [(2000, 4)]

    upload("second.csv", on_days(FRAME, 2).assign(p=lambda rows: rows["p"].mask(rows.index > 3900, 7)))
    assert "error: s3://ads/logs/second.csv, line 1903" in cli("ingest", tmp_path, fails=True).error
    upload("second.csv", on_days(FRAME, 2))
    assert "first.csv" not in cli("ingest", tmp_path).err
    bucket.Object("logs/second.csv").delete()
    assert "Nothing is pending" in cli("ingest", tmp_path).out
    assert rows_by_day(tmp_path) == {1: 2000, 2: 2000} and not list(tmp_path.glob("warehouse/scratch/*"))
