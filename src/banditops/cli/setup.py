"""`banditops init`."""

import glob
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from banditops.cli.terminal import print_table, say
from banditops.errors import NoDataError, SettingsError, listing
from banditops.logs.proposal import propose
from banditops.workspace.creation import create_workspace, require_no_workspace
from banditops.workspace.settings import FILE_NAME, known_encoding
from banditops.workspace.sources import find_logs


def initialise(
    root: Path,
    pattern: str,
    given: Mapping[str, str],
    features: Sequence[str] | None,
    timezone: str,
    encoding: str,
) -> None:
    require_no_workspace(root)
    try:
        encoding = known_encoding(encoding)
    except ValueError as error:
        raise SettingsError(f"--encoding: {error}") from None
    path = _from_workspace(root.resolve(), pattern)
    files = list(find_logs(root.resolve(), path).values())
    if not files:
        raise NoDataError(f"No file matches {pattern!r}.")
    proposal = propose(files, given, features, encoding)
    create_workspace(root, path=path, proposal=proposal, timezone=timezone, encoding=encoding)

    rows = [(role, name + ("" if role in given else " (proposed)")) for role, name in proposal.roles.items()]
    rows += [
        (f"features: {kind}", listing((name for name, its in proposal.features.items() if its == kind), 6))
        for kind in sorted(set(proposal.features.values()))
    ]
    rows += [
        (
            f"left out: {reason}",
            listing((name for name, its in proposal.left_out.items() if its == reason), 6),
        )
        for reason in dict.fromkeys(proposal.left_out.values())
    ]
    print_table(("Meaning", "Column"), rows)
    say()
    if "propensity" not in proposal.roles:
        say("No propensity column was found, so propensities will be estimated from the features.")
    say(f"Wrote {root / FILE_NAME}, with days in {timezone}.")
    say(f"Check it, then: banditops run {shlex.quote(str(root))}")


def _from_workspace(root: Path, pattern: str) -> str:
    """Logs inside the workspace get a path that moves with it."""
    given = Path(pattern).expanduser()
    parts = given.parts
    fixed = (
        len(parts)
        if given.exists()
        else next((at for at, part in enumerate(parts) if glob.has_magic(part)), 0)
    )
    base = Path(*parts[:fixed])
    # The last name may be a link that is repointed to each new export.
    base = base.parent.resolve() / base.name if base.is_file() else base.resolve()
    if base.is_relative_to(root):
        base = base.relative_to(root)
    return str(Path(glob.escape(str(base)), *parts[fixed:]) if parts[fixed:] else base)
