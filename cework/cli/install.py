"""``cework skill install``: copy the skill to where each host agent looks for skills."""

from __future__ import annotations

import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from hashlib import sha256
from pathlib import Path

from cework.protocol.errors import Refusal, command
from cework.repo.checkout import locate

SKILL = Path(__file__).parent.with_name("skill")
_HOMES = {"claude": ".claude", "codex": ".agents", "cursor": ".cursor"}
_STAMP = ".cework"


def skill_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=["install"])
    add("--host", action="append", choices=_HOMES, help="default: all three")
    add("--project", action="store_true", help="install in this checkout, not in your home")
    add("--force", action="store_true", help="replace a ce-work that is edited, or not ours")


def _stamp(folder: Path) -> str:
    """Identifies a folder's content, to tell our own untouched copy from anybody's work."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != _STAMP]
    content = [(str(path.relative_to(folder)), path.read_bytes()) for path in files]
    return f'{{"format": 1, "sha256": "{sha256(repr(content).encode()).hexdigest()}"}}\n'


def skill(args: Namespace) -> tuple[str, dict[str, object]]:
    root = Path(locate(Path()).top) if args.project else Path.home()
    homes = {host: root / _HOMES[host] for host in args.host or _HOMES}
    if "claude" in homes and not args.project:
        homes["claude"] = Path(os.environ.get("CLAUDE_CONFIG_DIR") or homes["claude"])
    targets = [home / "skills/ce-work" for home in homes.values()]
    for target in targets:
        ours = (target / _STAMP).is_file() and (target / _STAMP).read_text() == _stamp(target)
        if target.exists() and not ours and not args.force:
            reason = f"{target} was edited, or is another program's; --force replaces it"
            raise Refusal("skill-exists", reason, command(*sys.argv[1:], "--force"))
    for target in targets:
        if target.is_symlink() or target.is_file():
            target.unlink()
        elif target.exists():
            shutil.rmtree(target)
        shutil.copytree(SKILL, target)
        (target / _STAMP).write_text(_stamp(target))
    return "INSTALLED", {"paths": [str(target) for target in targets]}
