"""Make a check import this checkout's code, and not another checkout's (S4).

An editable install or a linked node_modules names the checkout in which it was made. Used from a
second checkout, it has the tests judge the first one's code. Nothing here runs the user's code.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cework.foldin.imports import editables, environments, node
from cework.foldin.imports.command import Command
from cework.foldin.imports.editables import Editable
from cework.foldin.imports.twins import Twins
from cework.protocol.errors import Blocked
from cework.repo.git import Git, GitError

_OWN_ENVIRONMENT = (
    "Give this checkout a virtual environment of its own (python3 -m venv .venv, activate it, "
    "pip install -e .), and run the check in that"
)


class Redirect(NamedTuple):
    variables: dict[str, str]  # to add to the check's environment
    notes: list[str]


def redirect(top: Path, argv: Sequence[str], cwd: Path, environ: Mapping[str, str]) -> Redirect:
    """What the check needs in order to import from ``top``. Blocks where nothing would do."""
    twins = Twins(top.resolve())
    command = Command(argv, cwd.resolve(), environ)
    node.refuse_foreign_packages(twins, command.folders)
    _refuse_foreign_assignment(twins, command)
    notes = []
    entries = environ["PYTHONPATH"].split(os.pathsep) if environ.get("PYTHONPATH") else []
    for index, entry in enumerate(entries):
        ours = twins.ours(cwd / entry)
        if ours:
            entries[index] = str(ours)
            notes.append(f"PYTHONPATH names {entry}, in another checkout; the check gets {ours}")
    for editable, ours in _to_override(twins, command):
        entries.append(str(ours))
        notes.append(f"{editable.describe()}; the check gets {ours} on PYTHONPATH instead")
    if not notes:
        return Redirect({}, [])
    return Redirect({"PYTHONPATH": os.pathsep.join(dict.fromkeys(entries))}, notes)


def _refuse_foreign_assignment(twins: Twins, command: Command) -> None:
    for path in command.pythonpath():
        if twins.ours(path):
            reason = f"the check's command puts {path}, in another checkout, on PYTHONPATH"
            raise Blocked("foreign-environment", f"{reason}. Name this checkout's folder instead")


def _to_override(twins: Twins, command: Command) -> list[tuple[Editable, Path]]:
    """The editable installs of other checkouts, each with our folder that stands in for it."""
    active = environments.active(command)
    installed = {site: editables.read(site) for site in active + environments.others(command)}
    is_set_up = any(twins.holds(each.folder) for site in active for each in installed[site])
    found: dict[tuple[Path, Path], tuple[Editable, Path]] = {}
    for site, installs in installed.items():
        for editable in installs:
            ours = twins.ours(editable.folder)
            if not ours:
                continue
            obstacle = _obstacle(editable, ours, twins.top, command)
            if not obstacle:
                found[site, ours] = (editable, ours)
            elif site in active or not is_set_up:
                reason = f"{editable.describe()}, and {obstacle}. {_OWN_ENVIRONMENT}"
                raise Blocked("foreign-environment", reason)
    return list(found.values())


def _obstacle(editable: Editable, ours: Path, top: Path, command: Command) -> str:
    """Why PYTHONPATH would not keep the check from the other checkout's code, if so."""
    if editable.obstacle:
        return editable.obstacle
    if os.pathsep in str(ours):
        return f"PYTHONPATH cannot hold {ours}, for its {os.pathsep!r}"
    if command.drops_pythonpath(ours):
        return "the check's command ignores or replaces PYTHONPATH"
    # What is missing here is still found there, so a module's removal would go unnoticed.
    for module in sorted(editable.modules(editable.folder) - editable.modules(ours)):
        if not module.endswith("._version") and _is_imported(module, top, command):
            return f"only that checkout has the module {module}, which this one imports"
    return ""


def _is_imported(module: str, top: Path, command: Command) -> bool:
    if re.search(rf"(?:import|from|-m) {re.escape(module)}\b", " ".join(command.words)):
        return True
    package, _, name = module.rpartition(".")
    statements = [f"^ *(from|import) +{module}"]
    if package:
        statements += [
            rf"^ *from +\.+{name}",
            rf"^ *from +({package}|\.+) +import (.*[ (,])?{name}",
            f"^ +{name},$",  # in a list of imports
        ]
    try:
        Git(top)("grep", "-qwE", "--untracked", "|".join(statements), "--", "*.py")
    except GitError as error:
        if error.returncode == 1:
            return False
        raise
    return True
