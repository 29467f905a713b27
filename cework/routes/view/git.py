"""Let git read the history, but no configuration that could hold a credential."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cework.routes.files import children, link, read_bytes, write_private
from cework.routes.programs import ask_git, search_path
from cework.routes.settings import base_dir, home

_HISTORY = ("HEAD", "info", "objects", "packed-refs", "refs", "reftable", "shallow")
_HARMLESS_KEY = (
    r"core\.(?!sshcommand|askpass|gitproxy|editor|pager|fsmonitor)\w+"
    r"|(extensions|gc|index|init|maintenance|pull|push|safe)\.\w+|user\.(name|email)"
    r"|branch\..+\.(remote|merge|rebase|vscode-merge-base)|submodule\..+\.active"
    r"|remote\..+\.(fetch|promisor|partialclonefilter)|lfs\.repositoryformatversion"
)
_URL_KEY = r"(remote|submodule)\.[\w./-]+\.(push)?url"
_URL_WITHOUT_LOGIN = r"(\w+://)?(git@)?[\w.:/~-]+"

_WRAPPER = """\
#!/bin/sh
# git stops at a configuration that it may not read, so this one repository gets a harmless copy.
place=.
if [ "$1" = -C ]; then place=$2; fi
found=$(GIT_COMMON_DIR={copy} {git} -C "$place" rev-parse --absolute-git-dir 2>/dev/null)
if [ "$found" = {git_dir} ] && [ "$1" != init ] && [ "$1" != clone ]; then
    export GIT_COMMON_DIR={copy}
fi
exec {git} "$@"
"""


class SharedRepository(NamedTuple):
    readable: list[Path]
    hidden: list[Path]
    variables: dict[str, str]
    programs: list[str]
    """Folders to put at the front of PATH."""


class _Setting(NamedTuple):
    scope: str
    key: str
    value: str

    @property
    def is_harmless(self) -> bool:
        if re.fullmatch(_URL_KEY, self.key):
            return bool(re.fullmatch(_URL_WITHOUT_LOGIN, self.value))
        return bool(re.fullmatch(_HARMLESS_KEY, self.key)) and "://" not in self.key + self.value


def share_repository(
    workspace: Path, common_dir: Path, scratch: Path, environ: Mapping[str, str]
) -> SharedRepository:
    """Prepare what git needs in the workspace, with the copies under ``scratch``."""
    git_dir = Path(ask_git(workspace, environ, "rev-parse", "--absolute-git-dir").rstrip("\n"))
    settings = _settings(workspace, environ)
    personal = [setting for setting in settings if setting.scope == "global"]
    local = [setting for setting in settings if setting.scope in ("local", "worktree")]
    copies = scratch / "git"
    write_private(copies / "global", _harmless_text(personal))

    readable = [copies, git_dir, *(common_dir / name for name in _HISTORY)]
    readable += _borrowed_objects(common_dir / "objects")
    readable += _pattern_files(personal, environ)
    variables = {"GIT_CONFIG_GLOBAL": str(copies / "global")}
    if _may_be_read(common_dir / "config", local):
        return SharedRepository([*readable, common_dir / "config"], [], variables, [])

    _copy_common_dir(common_dir, copies / "common", local)
    wrapper = _WRAPPER.format(
        git=shlex.quote(os.path.realpath(shutil.which("git", path=search_path(environ)) or "git")),
        git_dir=shlex.quote(str(git_dir)),
        copy=shlex.quote(str(copies / "common")),
    )
    write_private(copies / "bin/git", os.fsencode(wrapper), 0o700)
    hidden = [git_dir / "config.worktree"]
    return SharedRepository(readable, hidden, variables, [str(copies / "bin")])


def _may_be_read(config: Path, settings: list[_Setting]) -> bool:
    has_comment = re.search(rb"[#;]", read_bytes(config) or b"")
    return all(setting.is_harmless for setting in settings) and not has_comment


def _copy_common_dir(common_dir: Path, copy: Path, settings: list[_Setting]) -> None:
    """The same history, by links, under one harmless configuration for all worktrees."""
    kept = [setting for setting in settings if setting.key != "extensions.worktreeconfig"]
    write_private(copy / "config", _harmless_text(kept))
    for name in _HISTORY:
        link(copy / name, common_dir / name)


def working_trees(common_dir: Path) -> set[Path]:
    """Read from the files, since `git worktree list` can fail while a worktree is being added."""
    trees = {common_dir.parent} if common_dir.name == ".git" else set()
    for folder in children(common_dir / "worktrees"):
        named = os.fsdecode(read_bytes(folder / "gitdir") or b"").rstrip("\n")
        if named:
            trees.add((folder / named).resolve().parent)
    return trees


def _settings(workspace: Path, environ: Mapping[str, str]) -> list[_Setting]:
    fields = ask_git(workspace, environ, "config", "--list", "--show-scope", "-z").split("\0")
    settings = []
    for scope, entry in zip(fields[:-1:2], fields[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        settings.append(_Setting(scope, key, value if has_value else "true"))
    return settings


def _harmless_text(settings: list[_Setting]) -> bytes:
    text = ""
    for setting in settings:
        if setting.is_harmless:
            header, _, name = setting.key.rpartition(".")
            section, _, subsection = header.partition(".")
            text += f"[{section} {_quoted(subsection)}]\n" if subsection else f"[{section}]\n"
            text += f"\t{name} = {_quoted(setting.value)}\n"
    return os.fsencode(text)


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def _borrowed_objects(objects: Path, depth: int = 6) -> list[Path]:
    """The stores of a clone made with ``--reference``, as deep as git follows them."""
    stores = []
    for line in (read_bytes(objects / "info/alternates") or b"").splitlines():
        if line and depth and not line.startswith(b"#"):
            store = (objects / os.fsdecode(line)).resolve()
            stores += [store, *_borrowed_objects(store, depth - 1)]
    return stores


def _pattern_files(personal: list[_Setting], environ: Mapping[str, str]) -> list[Path]:
    """The user's own ignore rules and attributes."""
    files = {
        "core.excludesfile": base_dir(environ) / "git/ignore",
        "core.attributesfile": base_dir(environ) / "git/attributes",
    }
    for setting in personal:
        if setting.key in files:
            files[setting.key] = home(environ) / setting.value.removeprefix("~/")
    return [path for path in files.values() if os.path.isfile(path)]
