"""Status, failures, retries, lineage and notifications."""

import errno
import json
import shutil
import threading
import uuid
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import duckdb
import pandas as pd
import pytest
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter

import banditops as bo
from banditops.analysis import causal
from banditops.flows.daily_cycle import daily_cycle
from banditops.release import code_version
from banditops.tasks import operation
from banditops.workspace import reading
from banditops.workspace.journal import editing_journal

from helpers import (
    change_settings,
    make_workspace,
    on_days,
    query,
    results,
    small_log,
    stored_files,
    write_log,
)

FRAME = small_log(days=4, requests=3000)
QUICK = "[analysis]\nsuggest = false\n[candidates]\n"


@pytest.fixture(scope="module")
def finished(tmp_path_factory, prefect_url):
    root = make_workspace(tmp_path_factory.mktemp("operations") / "shop", on_days(FRAME, 1, 2), extra=QUICK)
    daily_cycle(str(root))
    return root


@pytest.fixture
def root(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True)


@pytest.fixture
def status(cli):
    def read(root):
        outcome = cli("status", root, "--format", "json", fails=None)
        return outcome.code, json.loads(outcome.out)

    return read


@pytest.fixture
def inbox(prefect_url):
    """A webhook on loopback, and the setting that names its block."""

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.is_up:
                server.messages.append(message)
            self.send_response(200 if server.is_up else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        name, url = f"inbox-{uuid.uuid4().hex}", f"http://127.0.0.1:{server.server_port}/secret"
        message = {"subject": "{{subject}}", "body": "{{body}}"}
        CustomWebhookNotificationBlock(name=name, url=url, json_data=message).save(name)
        server.is_up, server.messages = True, []
        server.setting = f"[notifications]\nblocks = ['custom-webhook/{name}']"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_status_follows_a_correction_from_pending_through_stale_to_done(cli, status, root):
    cli("run", root)
    assert status(root)[0] == 0 and "is up to date" in cli("status", root).out
    live = status(root)[1]["live_model"]
    write_log(root, "log.csv", on_days(FRAME, 1, 2)[50:])
    code, found = status(root)
    assert (code, found["state"], found["files"]) == (3, "pending", ["logs/log.csv"])

    cli("ingest", root)
    cli("update", root, "--day", "2026-03-01")
    code, found = status(root)
    stale = {each["step"]: [int(day[-1]) for day in each["stale"]] for each in found["steps"]}
    assert (code, found["state"], found["live_model"]) == (3, "stale", live)
    assert stale == {"ingest": [], "update": [2], "analyze": [1, 2], "evaluate": [1, 2]}
    assert query(root, "select count(*) from lineage where stale") == [(5,)]
    assert query(root, "select count(*) from health where check_name = 'stale'") == [(2,)]
    assert "Events or settings have changed" in (root / "report.html").read_text()

    cli("run", root)
    assert status(root)[0] == 0 and query(root, "select count(*) from lineage where stale") == [(0,)]
    change_settings(root, "[bandit]\nexploration = 0.5")
    assert [each["step"] for each in status(root)[1]["steps"] if each["stale"]] == ["update", "evaluate"]


def test_each_result_records_its_inputs_settings_and_code(cli, root):
    columns = "step, window_start, code_version, files, settings, inputs, made_at"
    before = {row[0]: row for row in query(root, f"select {columns} from latest_lineage")}
    assert before["ingest"][1:4] == (date(2026, 3, 2), code_version(), ["logs/log.csv"])
    assert before["update"][1] == date(2026, 3, 1)
    assert json.loads(before["update"][4])["bandit"]["exploration"] == 0.03
    change_settings(root, "only = \"'a1'\"")
    cli("evaluate", root, "--day", "2026-03-02")
    after = {row[0]: row for row in query(root, f"select {columns} from latest_lineage")}
    assert [step for step in before if before[step] != after[step]] == ["evaluate"]
    assert json.loads(after["evaluate"][4])["candidates"] == {"only": {"rule": "'a1'"}}


def test_a_failed_analysis_holds_back_neither_the_model_nor_later_days(status, root, inbox, monkeypatch):
    change_settings(root, inbox.setting)
    write_log(root, "more.csv", on_days(FRAME, 3, 4))
    discover, live_meanwhile = causal.discover, []

    def fail_on_day_3(window):
        live_meanwhile.append(bo.Bandit.load(root / "models/live.npz").version)
        return 1 / 0 if window.counts.days == 3 else discover(window)

    with monkeypatch.context() as patch:
        patch.setattr(causal, "discover", fail_on_day_3)
        assert daily_cycle(str(root), return_state=True).is_failed()
    [(newest,)] = query(
        root, "select distinct version from latest_model_versions where day(day) = 4 and live"
    )
    assert live_meanwhile == [newest, newest]  # once each, since this error is not retried
    assert query(root, "select distinct day(day) from arm_ctr order by 1") == [(1,), (2,), (4,)]
    assert query(root, "select count(distinct day) from policy_verdict") == [(4,)]
    assert query(root, "select day(day), check_name from health where status = 'fail'") == [(3, "analyze")]
    code, found = status(root)
    assert code == 1 and "ZeroDivisionError" in found["problems"][0] and len(found["problems"]) == 1
    [message] = inbox.messages
    assert message["subject"] == "banditops: shop failed" and "daily-cycle failed" in message["body"]

    daily_cycle(str(root))
    assert status(root)[0] == 0 and not query(root, "from health where status = 'fail'")


def test_transient_errors_are_retried_and_bad_input_is_not(cli, status, root, monkeypatch):
    errors, attempts, store = (
        [OSError(errno.ESTALE, "Stale"), duckdb.IOException("Input/output error")],
        [],
        reading.store_parts,
    )

    def flaky(*arguments):
        attempts.append(arguments[4])
        if errors:
            raise errors.pop()
        return store(*arguments)

    monkeypatch.setattr(reading, "store_parts", flaky)
    write_log(root, "3.csv", on_days(FRAME, 3))
    cli("ingest", root)
    write_log(root, "4.csv", on_days(FRAME, 4).assign(p=2))
    cli("ingest", root, fails=True)
    assert attempts == ["logs/3.csv"] * 3 + ["logs/4.csv"]
    assert "ingest failed" in status(root)[1]["problems"][0]
    errors += [OSError(errno.EIO, "Input/output error") for _ in range(9)]
    assert "Input/output error" in cli("ingest", root, fails=True).error and len(errors) == 5
    errors[:] = [duckdb.IOException("Could not write file: No space left on device")] * 2
    assert "cannot be read" not in cli("ingest", root, fails=True).error and len(errors) == 1


def test_a_bad_file_leaves_the_reports_and_holds_back_no_pending_work(cli, root):
    cli("run", root)
    before = stored_files(root)
    write_log(root, "bad.csv", on_days(FRAME, 3).drop(columns="click"))
    assert "column 'click' is missing" in cli("run", root, fails=True).error
    assert stored_files(root) == before
    change_settings(root, "only = \"'a1'\"")
    cli("run", root, fails=True)
    assert query(root, "from latest_policy_verdict where policy = 'only'")


def test_a_misspelt_feature_puts_no_model_live(cli, root):
    settings, live = root / "banditops.toml", (root / "models/live.npz").readlink()
    settings.write_text(settings.read_text().replace("wide =", "wyde ="))
    assert "No log file has the column 'wyde'" in cli("run", root, fails=True).error
    assert "features have changed" in cli("update", root, fails=True).error
    assert (root / "models/live.npz").readlink() == live


def test_a_day_named_after_an_outage_brings_those_before_it(cli, root):
    before = query(root, "select made_at from lineage where step = 'ingest'")
    write_log(root, "log.csv", FRAME)
    cli("ingest", root, "--day", "2026-03-04")
    after = query(root, "select made_at from lineage where step = 'ingest'")
    assert len(after) == 4 and after[:2] == before  # a file that grows restates nothing


def test_a_run_that_was_cut_short_is_told_of(cli, status, root, inbox):
    change_settings(root, inbox.setting)
    with editing_journal(root) as journal:
        journal.started_at = datetime.now(UTC)
    assert status(root)[0] == 1
    cli("run", root)
    assert "was cut short" in inbox.messages[0]["body"] and status(root)[0] == 0


def test_a_day_that_does_not_exist_is_no_failure_of_the_workspace(cli, status, root):
    cli("run", root, "--day", "2026-05-01", fails=True)
    assert status(root)[0] == 0


def test_people_hear_once_of_a_promotion_and_a_failed_check(cli, status, root, inbox):
    worst = FRAME.assign(click=((FRAME["arm"] == "a2") | (FRAME.index % 9 == 0)) * 1)
    write_log(root, "log.csv", on_days(worst, 1, 2))
    change_settings(root, f'"<!here> {{{{url}}}}" = "\'a2\'"\ntypo = "\'a9\'"\n{inbox.setting}')
    inbox.is_up = False
    outcome = cli("run", root)
    assert "could not be sent" in outcome.err and "secret" not in outcome.err + str(status(root))
    inbox.is_up = True
    cli("run", root)
    [message] = inbox.messages
    assert "Test “< !here> { {url}}”" in message["body"] and "Check 'candidates' failed" in message["body"]
    assert "Nothing is pending" in cli("run", root).out

    write_log(root, "more.csv", on_days(worst, 3))
    cli("run", root)
    assert "failed on 2026-03-03" in inbox.messages[1]["body"] and "here" not in inbox.messages[1]["body"]
    change_settings(root, "not toml")
    cli("run", root, fails=True)
    assert "not valid TOML" in inbox.messages[2]["body"]


def test_a_run_leaves_its_findings_as_an_artifact(finished):
    with get_client(sync_client=True) as client:
        artifacts = client.read_artifacts(artifact_filter=ArtifactFilter(key={"any_": ["findings-shop"]}))
        ours = [
            each
            for each in artifacts
            if client.read_flow_run(each.flow_run_id).parameters["workspace"] == str(finished)
        ]
    [artifact] = ours
    assert "What to test next" in artifact.data and "| uniform |" in artifact.data


def test_logs_that_stop_coming_are_noticed(cli, status, tmp_path, monkeypatch):
    from banditops.workspace import status as module

    today = pd.Timestamp(datetime.now(UTC).date())
    frame = on_days(FRAME, 1)[:200]
    make_workspace(tmp_path, frame.assign(ts=frame["ts"] + (today - pd.Timestamp("2026-03-02"))))
    cli("ingest", tmp_path)
    assert not status(tmp_path)[1]["problems"]
    monkeypatch.setattr(module, "GRACE", timedelta(days=-2))
    assert "Are the logs arriving" in status(tmp_path)[1]["problems"][0]


def test_a_run_that_starts_early_waits_for_its_time(monkeypatch):
    due = datetime.now(UTC) + timedelta(seconds=0.3)
    monkeypatch.setattr(operation, "flow_run", SimpleNamespace(scheduled_start_time=due))
    operation._wait_for_schedule()
    assert datetime.now(UTC) >= due


def test_reports_that_are_built_on_earlier_ones_equal_those_built_afresh(cli, root):
    write_log(root, "more.csv", on_days(FRAME, 3))
    cli("run", root)
    cli("analyze", root, "--day", "2026-03-02")
    before = results(root)
    shutil.rmtree(root / "warehouse/reports")
    cli("run", root)
    assert results(root) == before
