"""Findings as Prefect artifacts, and news through Prefect's notification blocks. Neither can fail a run."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun, State
from prefect.exceptions import MissingContextError

from banditops.errors import BanditopsError
from banditops.report.findings import Findings
from banditops.report.markdown import render_markdown
from banditops.workspace.journal import Failure, editing_journal, read_journal
from banditops.workspace.manifest import fingerprint
from banditops.workspace.notices import notices
from banditops.workspace.reports import open_reports
from banditops.workspace.settings import load_settings
from banditops.workspace.warehouse import Warehouse
from banditops.workspace.writing import held

NOTIFY = "notify"


def leave_artifact(warehouse: Warehouse) -> None:
    if warehouse.manifest.reports is None:
        return
    # A key has only these characters, and two workspaces must not share one.
    name = warehouse.settings.name
    key = name if re.fullmatch("[a-z0-9-]+", name) else fingerprint(name)
    with (
        _warning("The findings could not be left in Prefect"),
        open_reports(warehouse.root, warehouse.manifest) as connection,
    ):
        failures = [f"{step}: {each.message}" for step, each in read_journal(warehouse.root).failures.items()]
        create_markdown_artifact(render_markdown(Findings(connection), failures), key=f"findings-{key}")


def tell_news(warehouse: Warehouse) -> None:
    """What a block could not be sent, the next run sends."""
    name, blocks = warehouse.settings.name, warehouse.settings.notifications.blocks
    if not blocks:
        return
    with editing_journal(warehouse.root) as journal, _warning("The news could not be gathered"):
        current = notices(warehouse)
        journal.failures.pop(NOTIFY, None)
        for block in blocks:
            news = [text for key, text in current.items() if key not in journal.told.get(block, ())]
            if problem := news and _send(block, f"banditops: {name}", "\n".join(news)):
                journal.failures[NOTIFY] = Failure(message=problem)
            else:
                journal.told[block] = list(current)


def tell_failure(root: Path, message: str) -> None:
    name, blocks = root.name, read_journal(root).blocks
    with suppress(BanditopsError, OSError):
        name, blocks = (settings := load_settings(root)).name, settings.notifications.blocks
    for block in blocks:
        _send(block, f"banditops: {name} failed", message)


def on_failure(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Prefect calls it when a run fails, or from outside when its process dies."""
    root = Path(flow_run.parameters["workspace"])
    if not held(root):  # or else the outermost flow will tell
        cause = (state.message or "").removeprefix("Flow run encountered an exception: ")
        tell_failure(root, f"{flow.name} failed. {cause}")


def _send(name: str, subject: str, body: str) -> str | None:
    """Gives what went wrong, if anything did."""
    import prefect.blocks.notifications  # noqa: F401 (makes their types known)

    # Names from the logs must not become a chat's mention or link, or a webhook's placeholder.
    subject, body = (
        re.sub(r"<(?=\S)|\{(?=\{)|@(?=\w)|\](?=\()", "\\g<0> ", text) for text in (subject, body)
    )
    try:
        block: Any = Block.load(name)
        with block.raise_on_failure():
            block.notify(body, subject)
    except Exception as error:
        # Its own words may hold the webhook's address, which is a secret.
        problem = (
            f"A message could not be sent: block {name!r} raised {type(error).__name__}. "
            "Is it a notification block on this Prefect server, and does its service answer?"
        )
        _warn(problem)
        return problem
    return None


@contextmanager
def _warning(message: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _warn(f"{message}: {error}")


def _warn(message: str) -> None:
    logging.getLogger("banditops").warning("%s", message)
    with suppress(MissingContextError):
        get_run_logger().warning("%s", message)
