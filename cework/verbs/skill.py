"""``cework skill install``: copy the skill to where each host agent looks for skills."""

from __future__ import annotations

import os
import shutil
from hashlib import sha256
from pathlib import Path

from cework.protocol import replies, requests
from cework.protocol.errors import Refusal
from cework.repo.checkout import locate

SKILL = Path(__file__).parent.with_name("skill")
_HOMES = {"claude": ".claude", "codex": ".agents", "cursor": ".cursor"}
_STAMP = ".cework"


def install(request: requests.Skill) -> replies.Installed:
    hosts = dict.fromkeys(request.host or _HOMES)
    targets = [_home(host, request.project) / "skills/ce-work" for host in hosts]
    for target in targets:
        if target.exists() and not _is_ours(target) and not request.force:
            reason = f"{target} was edited, or is another program's; --force replaces it"
            raise Refusal("skill-exists", reason, request.but(force=True).command())
    for target in targets:
        if target.is_symlink() or target.is_file():
            target.unlink()
        elif target.exists():
            shutil.rmtree(target)
        shutil.copytree(SKILL, target)
        (target / _STAMP).write_text(_stamp(target))
    return replies.Installed([str(target) for target in targets])


def _home(host: str, in_project: bool) -> Path:
    if in_project:
        return Path(locate(Path()).top, _HOMES[host])
    if host == "claude" and (chosen := os.environ.get("CLAUDE_CONFIG_DIR")):
        return Path(chosen)
    return Path.home() / _HOMES[host]


def _is_ours(folder: Path) -> bool:
    return (folder / _STAMP).is_file() and (folder / _STAMP).read_text() == _stamp(folder)


def _stamp(folder: Path) -> str:
    """Identifies a folder's content, to tell our own untouched copy from anybody's work."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != _STAMP]
    content = [(str(path.relative_to(folder)), path.read_bytes()) for path in files]
    return f'{{"format": 1, "sha256": "{sha256(repr(content).encode()).hexdigest()}"}}\n'
