"""The text of the files that ``cework-check init`` writes, each by its path in the repository."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from pytest_cework.data import FIXTURES
from pytest_cework.drivers import peer
from pytest_cework.drivers.features import FEATURES
from pytest_cework.drivers.routes import ROUTES
from pytest_cework.drivers.settings import FILE, FOLDER, FORMAT

WORKFLOW = ".github/workflows/cework.yml"
PLACEHOLDER = "OWNER/cework@REF"

# Its scripts, and the two files that cross-model-work.sh puts into a worker's prompt.
_PEERS_CODE = [
    f"{peer.SKILL}/scripts",
    f"{peer.SKILL}/references/agents/implementation-worker.md",
    f"{peer.SKILL}/references/implementation-result-schema.json",
]
_WORKFLOW = """\
name: cework
on:
  pull_request:
  push: # Keeps the results of the base in the cache.
    branches: [{branch}]
permissions:
  contents: read
jobs:
  cework:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: {action}
"""
_CODE = """
# Git pathspecs of all that the controller runs or reads as it works. A change to any other file is
# taken to leave its behaviour as it was.
code = {code}

# The checks of a feature that is left out are unsupported.
features = {features}

# A route that is left out is not checked. One that is added gets every adapter check:
#
#   [routes.acme]
#   cli = "acme"
#   like = "codex"     # the CLI whose flags and output it shares
#   model = "acme-2"   # a model that it may be pinned to
"""
_EXPECTED = "# The failures that are accepted. `cework-check expect` brings this list up to date.\n"


def workflow(branch: str, action: str | None) -> str:
    pattern = re.sub(r"([+!])", r"\\\1", branch)  # These mean something in a filter.
    marked = f"{PLACEHOLDER} # TODO: name cework's repository on GitHub, and a commit of it"
    return _WORKFLOW.format(branch=_quoted(pattern), action=action or marked)


def for_peer(top: Path, base: str) -> dict[str, str]:
    docs = [page for page in peer.DOCS if (top / page).is_file()]
    keys = {"driver": "driver.py", "skill": peer.SKILL, "docs": docs, "base": base}
    shipped = (FIXTURES / "known-failures" / "peer.yaml").read_text("utf-8")
    files = _folder(keys, _PEERS_CODE, re.sub(r"\A(#.*\n)*", "", shipped))
    return files | {f"{FOLDER}/driver.py": _peers_driver()}


def for_command(command: str, base: str, paths: list[str]) -> dict[str, str]:
    """*paths* are the repository's files, among which its skill and docs are looked for."""
    skills = [PurePosixPath(path).parent for path in paths if Path(path).name == "SKILL.md"]
    skill = min(skills, key=lambda folder: folder.name != "ce-work", default="")
    docs = sorted(path for path in paths if re.fullmatch(r"README\.md|docs/[^/]*\.md", path))
    keys = {"command": command, "skill": str(skill), "docs": docs, "base": base}
    return _folder(keys, ["."], "format: 1\nfailures: []\n")


def _folder(keys: Mapping[str, object], code: list[str], expected: str) -> dict[str, str]:
    config = f"format = {FORMAT}\n"
    config += "".join(f"{key} = {_value(value)}\n" for key, value in keys.items() if value)
    config += _CODE.format(code=_value(code), features=_value(list(FEATURES)))
    config += "".join(f"[routes.{name}]\n" for name in ROUTES)
    return {
        FILE: config,
        f"{FOLDER}/expected.yaml": _EXPECTED + expected,
        f"{FOLDER}/.gitignore": "report/\n",
    }


def _peers_driver() -> str:
    """The driver that ships, with the public names in place of the modules that define them."""
    source = Path(peer.__file__).read_text("utf-8")
    imports = re.findall(r"(?m)^from pytest_cework\.\S+ import .*\n", source)
    names = sorted(line.partition(" import ")[2].strip() for line in imports)
    return source.replace("".join(imports), f"from pytest_cework import {', '.join(names)}\n")


def _value(value: object) -> str:
    if isinstance(value, list) and len(_quoted(value)) > 80:
        return "[\n" + "".join(f"  {_quoted(each)},\n" for each in value) + "]"
    return _quoted(value)


def _quoted(value: object) -> str:
    """JSON spells a string or a list of them as TOML and YAML do."""
    return json.dumps(value, ensure_ascii=False)
