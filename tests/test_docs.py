"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
import shutil
import tomllib

import pytest

from banditops.workspace.settings import Settings

from helpers import REPOSITORY, SETTINGS, query, small_log

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
LASTING = ("serve", "deploy")  # test_serving.py runs these


def examples(language, *names):
    pages = [REPOSITORY / name for name in names] or PAGES
    return [
        code for page in pages for code in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]


def test_the_commands_and_queries_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = small_log(days=2).rename(columns={"p": "propensity"})
    requests = frame.assign(request_id=frame.index)
    files = {
        "exports/log.csv": frame,
        "split/requests-1.csv": requests.drop(columns="click"),
        "split/clicks-1.csv": requests.query("click == 1")[["ts", "request_id"]],
    }
    for name, rows in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        rows.to_csv(name, index=False)
    commands = [
        shlex.split(line, comments=True)
        for code in examples("sh")
        for line in code.replace("\\\n", "").splitlines()
    ]
    for arguments in (command[1:] for command in commands if command[:1] == ["banditops"]):
        if arguments[:2] == ["init", "shop"] and (tmp_path / "shop").exists():
            arguments[1] = "again"
        elif arguments[0] == "compare":
            arguments += ["--rounds", "2", "--runs", "2", "--requests", "500"]
        elif arguments[0] in LASTING:
            arguments.append("--help")
        elif arguments[1] == "shop-backup":
            shutil.copytree("shop", "shop-backup", symlinks=True)
        elif arguments[0] == "rollback" and "--to" in arguments:
            [(arguments[-1],)] = query(tmp_path / "shop", "select min(version) from model_versions")
        cli(*arguments)
    queries = [sql for code in examples("sql") for sql in code.split(";")[:-1]]
    answers = [json.loads(cli("sql", "shop", "--format", "json", "--", sql).out) for sql in queries]
    assert len(answers) == 10 and len(answers[0]) == 4


def test_the_settings_are_valid():
    shop = tomllib.loads(SETTINGS.format(timezone="UTC"))
    for example in map(tomllib.loads, examples("toml")):
        Settings.model_validate(
            shop | {name: shop.get(name, {}) | section for name, section in example.items()}
        )


def test_the_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, code = {}, "\n".join(examples("python", "docs/python.md", "docs/serving.md"))
    exec(code.replace("shop/models/live", "model"), names)
    assert not names["result"].errors and names["choice"].arm in names["bandit"].arms


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
        ]
