"""``cework-check init``: make cework the check on a controller's pull requests."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_cework import usage
from pytest_cework.drivers import peer, scaffold, settings
from pytest_cework.drivers.declared import command_line
from pytest_cework.runner.source import git

_GITHUB = r"\w[\w+]*://(?:[^/]*@)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?"


class Branch(NamedTuple):
    name: str
    ref: str
    """What to compare with: the remote's copy, if there is one."""


def main(argv: list[str]) -> int:
    """Write the settings and the workflow, but no file that is there."""
    parser = usage.parser("init")
    add = parser.add_argument
    add("--controller-cmd", metavar="'PROGRAM ARGS'", help="the controller, unless it is the peer")
    add("--action", metavar="OWNER/REPO@REF", help="where the workflow takes cework's Action from")
    add("--branch", metavar="NAME", help="the default branch, if Git cannot tell")
    args = parser.parse_args(argv)
    if args.action is not None and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./+-]+", args.action):
        parser.error(f"--action {args.action!r} is not of the form OWNER/REPO@REF")
    top = _top()
    branch = _default_branch(top, args.branch)
    action = args.action or action_at(distribution("cework").read_text("direct_url.json"))
    files = _controller_files(top, args.controller_cmd, branch.ref)
    files[scaffold.WORKFLOW] = scaffold.workflow(branch.name, action)
    written = [name for name, text in files.items() if _create(top, name, text)]
    print()
    if not action and scaffold.WORKFLOW in written:
        print(f"In {scaffold.WORKFLOW}, replace {scaffold.PLACEHOLDER} with cework's place on")
        print("GitHub, which this installation does not know. Until then the workflow fails.\n")
    print("Commit these files. To check this checkout against its base, type:\n\n  cework-check")
    return 0


def action_at(direct_url: str | None) -> str | None:
    """The Action that goes with a distribution, if that was installed from GitHub."""
    origin = json.loads(direct_url or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    folder = f"/{origin['subdirectory']}" if origin.get("subdirectory") else ""
    if commit and (found := re.fullmatch(f"{_GITHUB}/?", url)):
        return f"{found[1]}{folder}@{commit}"
    archive = rf"{_GITHUB}/archive/(?:refs/(?:heads|tags)/)?([\w./+-]+)\.(?:zip|tar\.gz)"
    if found := re.fullmatch(archive, url):
        return f"{found[1]}{folder}@{found[2]}"
    return None


def _top() -> Path:
    try:
        return Path(git(Path.cwd(), "rev-parse", "--show-toplevel"))
    except pytest.UsageError as error:
        raise pytest.UsageError(f"run this in the controller's Git repository: {error}") from None


def _default_branch(top: Path, given: str | None) -> Branch:
    remotes = sorted(git(top, "remote").splitlines(), key=lambda name: name != "origin")
    refs = set(git(top, "for-each-ref", "--format=%(refname)").splitlines())
    names = [given] if given else [*_remote_heads(top, remotes), "main", "master", "trunk"]
    current = git(top, "branch", "--show-current")
    if current and not given:
        names.append(current)
    for name in names:
        for remote in remotes:
            if f"refs/remotes/{remote}/{name}" in refs:
                return Branch(name, f"{remote}/{name}")
        if name == current or f"refs/heads/{name}" in refs:
            return Branch(name, name)
    reason = f"there is no branch {given!r}" if given else "Git does not know the default branch"
    raise pytest.UsageError(f"{reason}; name it with --branch")


def _remote_heads(top: Path, remotes: list[str]) -> list[str]:
    """The branch that each remote had checked out when it was cloned."""
    heads = []
    for remote in remotes:
        with contextlib.suppress(pytest.UsageError):
            target = git(top, "symbolic-ref", f"refs/remotes/{remote}/HEAD")
            heads.append(target.removeprefix(f"refs/remotes/{remote}/"))
    return heads


def _controller_files(top: Path, command: str | None, base: str) -> dict[str, str]:
    if os.path.lexists(top / settings.FILE):
        return {settings.FILE: ""}  # The others in its folder may have gone on purpose.
    if command is not None:
        listed = git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = [path for path in listed.split("\0") if os.path.isfile(top / path)]
        return scaffold.for_command(_from_the_top(command, top), base, paths)
    if (top / peer.CONTROLLER).is_file():
        return scaffold.for_peer(top, base)
    raise pytest.UsageError(
        f"{top} is not the peer's repository; name its controller with --controller-cmd"
    )


def _from_the_top(command: str, top: Path) -> str:
    """The command as any clone can run it, wherever in this one it was typed."""
    try:
        found = command_line(command, Path.cwd())
    except ValueError as error:
        raise pytest.UsageError(f"--controller-cmd {error}") from None
    words, has_own_file = shlex.split(command), False
    for index, (word, absolute) in enumerate(zip(words, found, strict=True)):
        is_on_path = index == 0 and "/" not in word
        path = Path(os.path.realpath(Path(absolute).parent), Path(absolute).name)
        if not is_on_path and os.path.isabs(absolute) and path.is_relative_to(top):
            words[index], has_own_file = f"./{path.relative_to(top)}", True
    if not has_own_file:
        # Every commit would test the same program.
        raise pytest.UsageError(f"--controller-cmd {command!r} must run a file in {top}")
    return shlex.join(words)


def _create(top: Path, name: str, text: str) -> bool:
    path = top / name
    if os.path.lexists(path):
        print(f"kept   {name}, which is there already")
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise pytest.UsageError(f"cannot write {name}: {error}") from None
    print(f"wrote  {name}")
    return True
