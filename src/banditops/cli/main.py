"""The commands and their options. Each loads what it needs when it runs, so that `--help` is quick."""

import io
import os
import sys
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from banditops.cli.terminal import Format, Summary, complain, say
from banditops.errors import BanditopsError, SettingsError
from banditops.release import code_version

HERE = Path()

app = typer.Typer(
    help="A bandit's daily cycle: which arm is really best, for whom, and which policy deserves an RCT.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a day such as 2026-03-07") from None


def _day_option(name: str, description: str) -> Any:
    return typer.Option(name, help=description, parser=_parse_day, metavar="YYYY-MM-DD")


Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The workspace.")]
Day = Annotated[date | None, _day_option("--day", "Do this day, even if it is done.")]
First = Annotated[date | None, _day_option("--from", "Do the days from this one on.")]
Output = Annotated[Format, typer.Option("--format", help="csv and json have full precision.")]
TableOrJson = Annotated[Summary, typer.Option("--format", help="json is for programs.")]
Last = Annotated[date | None, _day_option("--to", "The last of those. By default, the newest.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"banditops {code_version()}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    folder: Folder = Path("demo"),
    seed: Annotated[int | None, typer.Option(help="Draws other traffic.  [default: 0]")] = None,
    days: Annotated[int | None, typer.Option(min=1, max=365, help="Days to simulate.  [default: 14]")] = None,
    requests: Annotated[int | None, typer.Option(help="Requests a day.  [default: 50000]")] = None,
) -> None:
    """Simulate two weeks of ads, and show findings and truth."""
    from banditops.cli.demo import run_demo

    run_demo(folder, seed, days, requests)


@app.command(context_settings={"allow_extra_args": True})
def init(
    context: typer.Context,
    folder: Folder,
    logs: Annotated[str, typer.Option(metavar="GLOB", help="A file, a folder, or a quoted glob.")],
    time: Annotated[str | None, typer.Option(help="The column that says when the arm was shown.")] = None,
    arm: Annotated[str | None, typer.Option(help="The column that says what was shown.")] = None,
    reward: Annotated[str | None, typer.Option(help="The column of clicks, or other rewards.")] = None,
    propensity: Annotated[str | None, typer.Option(help="The column of the shown arm's probability.")] = None,
    slot: Annotated[str | None, typer.Option(help="The column of positions within a request.")] = None,
    request_id: Annotated[str | None, typer.Option("--id", help="The column of request ids.")] = None,
    eligible: Annotated[str | None, typer.Option(help="The column of arms that a request could get.")] = None,
    features: Annotated[
        str | None, typer.Option(metavar="A,B", help="Columns known before the choice.")
    ] = None,
    timezone: Annotated[str, typer.Option(help="Decides where a day ends.")] = "UTC",
    clicks: Annotated[str | None, typer.Option(metavar="GLOB", help="A separate log of clicks.")] = None,
    click_time: Annotated[str | None, typer.Option(help="Its column of times.")] = None,
    click_id: Annotated[str | None, typer.Option(help="Its column of request ids.")] = None,
    encoding: Annotated[str, typer.Option(help="That of text files.")] = "utf-8",
    kind: Annotated[str | None, typer.Option("--format", help="Where a file's name does not tell.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The one to read, in a workbook.")] = None,
    query: Annotated[str | None, typer.Option(help="What to read from a DuckDB file.")] = None,
) -> None:
    """Make a workspace for your logs.

    It proposes the columns that you do not name, and writes banditops.toml.
    """
    from banditops.cli.setup import initialise

    if context.args:
        raise SettingsError(
            f"{context.args[0]} is one argument too many. Put a glob in quotes, as in --logs '*.csv'."
        )
    roles = {
        "time": time,
        "arm": arm,
        "reward": reward,
        "propensity": propensity,
        "slot": slot,
        "id": request_id,
        "eligible": eligible,
    }
    named = None if features is None else [name.strip() for name in features.split(",") if name.strip()]
    options = _given(encoding=encoding, format=kind, sheet=sheet, query=query)
    joined = (clicks, _given(time=click_time, id=click_id, reward=roles.pop("reward"))) if clicks else None
    initialise(folder, (logs, _given(**roles)), joined, named, timezone, options)


def _given(**options: str | None) -> dict[str, str]:
    return {name: value for name, value in options.items() if value}


@app.command()
def check(
    folder: Folder = HERE,
    logs: Annotated[
        str | None, typer.Option(metavar="FILE", help="Read this instead of the workspace's logs.")
    ] = None,
    output: TableOrJson = Summary.table,
) -> None:
    """Show what a run would read, and store nothing."""
    from banditops.cli.check import check_logs

    check_logs(folder, logs, output is Summary.json)


def _add_flow_command(command: str, flow: str, description: str) -> None:
    @app.command(command, help=description)
    def run(folder: Folder = HERE, day: Day = None, first: First = None, last: Last = None) -> None:
        from banditops.cli.running import run_command
        from banditops.workspace.warehouse import Warehouse

        if (last and not first) or (day and first):
            raise SettingsError("Name one day with --day, or a range with --from and --to.")
        if first and not last:
            last = max(first, Warehouse(folder).newest_day or first)
        run_command(flow, folder, day or first, last)


_add_flow_command("run", "daily-cycle", "Run the whole cycle for all that is pending.")
_add_flow_command("ingest", "ingest-logs", "Read or simulate the logs.")
_add_flow_command("update", "update-bandit", "Update the bandit and store it as a version.")
_add_flow_command("analyze", "causal-analysis", "Correct the CTRs, and find for whom arms differ.")
_add_flow_command("evaluate", "off-policy-evaluation", "Evaluate the candidates against production.")


@app.command()
def serve(
    folder: Folder = HERE,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the local server; 0 takes a free one.")
    ] = 4200,
) -> None:
    """Run the cycle on its schedule.

    It serves the deployments, and starts a loopback Prefect server unless one is configured.
    """
    from banditops.cli.running import serve_command

    serve_command(folder, port)


@app.command()
def deploy(
    pool: Annotated[str, typer.Option(metavar="NAME", help="A work pool on your Prefect server or Cloud.")],
    folder: Folder = HERE,
) -> None:
    """Deploy the flows to a Prefect work pool."""
    from banditops.cli.running import deploy_command

    deploy_command(folder, pool)


@app.command()
def status(folder: Folder = HERE, output: TableOrJson = Summary.table) -> None:
    """Show what is done, pending, stale or failing.

    Exits with 0 if all is done, 1 if something is failing, and 3 if work is pending or stale.
    """
    from banditops.cli.status import print_status

    raise typer.Exit(print_status(folder, output is Summary.json))


@app.command()
def sql(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The workspace.")] = ".",
    query: Annotated[
        str | None, typer.Argument(metavar="QUERY", help="DuckDB SQL on the report tables.")
    ] = None,
    output: Output = Format.table,
) -> None:
    """Query the reports.

    Without a query, it lists the tables.
    """
    from banditops.cli.query import print_query

    if query is None and " " in folder and not os.path.isdir(folder):  # noqa: PTH112 (a query can be too long a name)
        folder, query = ".", folder
    print_query(Path(folder), query, output)


@app.command()
def rollback(
    folder: Folder = HERE,
    to: Annotated[
        str | None, typer.Option(metavar="VERSION", help="By default, the one before the live one.")
    ] = None,
    release: Annotated[bool, typer.Option("--release", help="Let the newest model be live again.")] = False,
) -> None:
    """Put an earlier model back until you release it."""
    from banditops.workspace.rollback import end_rollback, roll_back

    if release and to:
        raise SettingsError("Give either --to or --release.")
    if release:
        say(f"New models go live again. Live now: {end_rollback(folder) or 'none'}.")
    else:
        say(f"{roll_back(folder, to)} is live, and stays so until `banditops rollback --release`.")


@app.command()
def compare(
    policies: Annotated[
        list[str],
        typer.Argument(
            metavar="POLICY...", help="As in epsilon-greedy:0.2, softmax:0.5, ucb1, thompson, linucb."
        ),
    ],
    rates: Annotated[
        str | None, typer.Option(metavar=".1,.5", help="Each arm's rate. Without it, the demo's world.")
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(min=1, help="Days in the demo's world.  [default: 1000, or 14]")
    ] = None,
    runs: Annotated[int | None, typer.Option(min=1, max=100_000, help="[default: 1000, or 3]")] = None,
    requests: Annotated[int, typer.Option(min=1, max=5_000_000, help="A day, in the demo's world.")] = 20_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    output: Output = Format.table,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the rewards into a PNG, SVG or PDF.")
    ] = None,
) -> None:
    """Race bandits on simulated arms."""
    from banditops.cli import compare

    compare.compare(policies, rates, rounds, runs, requests, seed, output, plot)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # under cron, the locale may be ASCII
    try:
        app(prog_name="banditops")
    except Exception as error:
        from banditops.faults import is_system_fault

        if not (isinstance(error, BanditopsError | OSError) or is_system_fault(error)):
            raise
        complain("error", str(error))
        sys.exit(1)
