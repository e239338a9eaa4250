"""Which code made a result."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def code_version() -> str:
    """The release, and a digest that tells apart checkouts of one release."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    files = (Path(folder, name) for folder, _, names in os.walk(package, followlinks=True) for name in names)
    for file in sorted(file for file in files if file.suffix in (".py", ".sql")):
        digest.update(file.read_bytes())
    return f"{version('banditops')}+{digest.hexdigest()[:8]}"
