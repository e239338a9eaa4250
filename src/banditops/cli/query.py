"""`banditops sql`."""

from pathlib import Path

import duckdb

from banditops.cli.output import Rows, print_rows
from banditops.cli.terminal import Format
from banditops.database import Connection, render
from banditops.errors import BanditopsError
from banditops.workspace.reports import open_reports


def print_query(root: Path, query: str | None, output: Format) -> None:
    query = render("list_tables") if query is None else query
    with open_reports(root) as connection:
        try:
            if not connection.extract_statements(query):
                raise BanditopsError("The query is empty.")
            header = [column[0] for column in connection.execute(query).description]
            print_rows(header, _rows(connection), output)
        except duckdb.Error as error:
            raise BanditopsError(str(error)) from None


def _rows(connection: Connection) -> Rows:
    while rows := connection.fetchmany(10_000):
        yield from rows
