import ast
import os
import shutil
import subprocess
import sys
import zipfile

from helpers import REPOSITORY

PACKAGE = REPOSITORY / "src/banditops"
LAYERS = ["cli", "deployments", "flows", "tasks"]  # each imports only those after it, and the library


def source_files():
    found = (f"{folder}/{name}" for folder, _, names in os.walk(PACKAGE, followlinks=True) for name in names)
    return [os.path.relpath(path, PACKAGE) for path in found if "__pycache__" not in path]


def test_the_demo_runs_from_an_installed_wheel_with_no_server(tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("src", "flows", "tasks", "sql", "deployments"):
        shutil.copytree(
            REPOSITORY / name, checkout / name, symlinks=True, ignore=shutil.ignore_patterns("*.egg-info")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, checkout)
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", checkout], check=True, capture_output=True
    )
    [wheel] = (checkout / "dist").glob("*.whl")
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert shipped == {f"banditops/{name}" for name in source_files()}

    target = tmp_path / "installed"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", target, wheel]
    subprocess.run(install, check=True, capture_output=True)
    shutil.rmtree(checkout)
    run = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(target)},
        "capture_output": True,
        "text": True,
    }
    where = subprocess.run([sys.executable, "-c", "import banditops.sql as s; print(s.__file__)"], **run)
    assert where.stdout.startswith(str(target))
    demo = subprocess.run([target / "bin/banditops", "demo", "--days", "2", "--requests", "5000"], **run)
    assert demo.returncode == 0 and "by_format" in demo.stdout, demo
    assert (tmp_path / "demo/reports.duckdb").exists()


def test_imports_run_one_way():
    for name in source_files():
        if name.endswith(".py") and name != "__main__.py":
            nodes = list(ast.walk(ast.parse((PACKAGE / name).read_text())))
            imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
            imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
            layer = name.split("/")[0]
            above = LAYERS[: LAYERS.index(layer)] if layer in LAYERS else LAYERS
            barred = [f"banditops.{other}" for other in above] + ([] if layer in LAYERS else ["prefect"])
            assert not [module for module in imported if module.startswith(tuple(barred))], name


def test_importing_the_library_loads_neither_prefect_nor_econml():
    code = "import sys; from banditops import *; print(sorted({'prefect', 'econml'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
