"""Findings as Prefect artifacts, and news through Prefect's notification blocks. Neither can fail a run."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.blocks.abstract import NotificationBlock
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
    with _warning("The findings could not be left in Prefect"), open_reports(warehouse.root) as connection:
        create_markdown_artifact(render_markdown(Findings(connection)), key=f"findings-{key}")


def tell_news(warehouse: Warehouse) -> None:
    """What could not be sent is sent by the next run."""
    settings = warehouse.settings
    if not settings.notifications.blocks:
        return
    with editing_journal(warehouse.root) as journal, _warning("The news could not be sent"):
        try:
            current = notices(warehouse)
            if news := [text for name, text in current.items() if name not in journal.told]:
                _send(settings.notifications.blocks, f"banditops: {settings.name}", "\n".join(news))
        except Exception as error:
            journal.failures[NOTIFY] = Failure.of(error)
            raise
        journal.told = list(current)
        journal.failures.pop(NOTIFY, None)


def tell_failure(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Prefect calls it when a run fails, or from outside when its process dies."""
    root = Path(flow_run.parameters["workspace"])
    if held(root):  # the outermost flow will tell
        return
    name, blocks = root.name, read_journal(root).blocks
    with suppress(BanditopsError):
        name, blocks = (settings := load_settings(root)).name, settings.notifications.blocks
    cause = (state.message or "").removeprefix("Flow run encountered an exception: ")
    with _warning("The failure could not be sent"):
        _send(blocks, f"banditops: {name} failed", f"{flow.name} failed. {cause}")


def _send(blocks: Sequence[str], subject: str, body: str) -> None:
    """One block that fails does not keep the message from the others."""
    import prefect.blocks.notifications  # noqa: F401 (makes their types known)

    # Names from the logs must not become a chat's mention or link, or a webhook's placeholder.
    subject, body = (
        re.sub(r"<(?=\S)|\{(?=\{)|@(?=\w)|\](?=\()", "\\g<0> ", text) for text in (subject, body)
    )
    problems = []
    for name in blocks:
        try:
            block = Block.load(name)
            if not isinstance(block, NotificationBlock):
                raise TypeError("it is no notification block")
            with block.raise_on_failure():
                cast(Any, block).notify(body, subject)  # typed as a coroutine, but run at once outside of one
        except Exception as error:
            # Its own words may hold the webhook's address, which is a secret.
            problems.append(f"Block {name!r} failed with {type(error).__name__}.")
    if problems:
        raise BanditopsError(
            f"{' '.join(problems)} Does it exist on this Prefect server, and does its service answer?"
        )


@contextmanager
def _warning(message: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logging.getLogger("banditops").warning("%s: %s", message, error)
        with suppress(MissingContextError):
            get_run_logger().warning("%s: %s", message, error)
