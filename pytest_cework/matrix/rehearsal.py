"""``cework-check rehearse``: cework and the real agent CLIs, on a scripted model and offline."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from cework import routes
from pytest_cework import offline
from pytest_cework import usage as cli
from pytest_cework.data import FIXTURES
from pytest_cework.harness.repos import Repo
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.matrix.plugin import require_namespace, search_path
from pytest_cework.matrix.scripted import MODELS
from pytest_cework.matrix.trial import adopt_gateway, dummy_keys, new_repo, stage
from pytest_cework.model_server import DONE, ModelServer, Read, Request, Step, Write

ROUTES = [routes.load(name) for name in MODELS]

_WELCOME = """\
This shell has a throwaway HOME, no network, and a scripted model behind {routes}.
The model adds one blank line to each file that a unit lists. Try:

    cework run {plan} --use {first} --verify 'git diff --cached --stat'

Press Ctrl-C on the way, then repeat the command. `exit` deletes {root}.
"""


class Rehearsal:
    """A disposable checkout, and a model that does a token piece of work on any unit."""

    def __init__(self, sandbox: Sandbox, repo: Repo, server: ModelServer) -> None:
        self.sandbox, self.repo, self.server = sandbox, repo, server
        self.think: Callable[[str], object] = lambda unit_id: None
        """Called once an attempt, between the model's last edit and its answer."""
        server.script = self._step
        sandbox.env |= dummy_keys(ROUTES)
        adopt_gateway(sandbox, server, ROUTES)

    def _step(self, request: Request) -> Step:
        unit = re.search(r"# Unit (\w+)", request.text)
        steps = [step for path in _expected_files(request) for step in self._touch(path)]
        if len(request.tool_results) < len(steps):
            return steps[len(request.tool_results)]
        self.think(unit[1] if unit else "")
        return DONE

    def _touch(self, path: str) -> list[Step]:
        if not (file := self.repo / path).is_file():
            return [
                Write(f"{path}/rehearsed" if path.endswith("/") or file.is_dir() else path, "\n")
            ]
        # Claude Code overwrites no file that it has not read.
        return [Read(path), Write(path, file.read_text(errors="replace") + "\n")]


def _expected_files(request: Request) -> list[str]:
    listed = re.search(r"## Expected files\\n\\n((?:- `[^`]+`(?:\\n)?)+)", request.text)
    paths = re.findall("`(.+)`", json.loads(f'"{listed[1]}"')) if listed else ["rehearsed"]
    return [re.sub(r"\*+", "rehearsed", path) for path in paths]


@contextmanager
def staged(path: str, source: Path | None = None) -> Iterator[Rehearsal]:
    """A rehearsal on a clone of ``source``, or on a sample, with the CLIs found on ``path``."""
    with stage() as root, ModelServer() as server:
        sandbox = Sandbox(root, f"{sysconfig.get_path('scripts')}{os.pathsep}{path}")
        try:
            sample = {"plan.md": (FIXTURES / "plans/diamond.md").read_bytes()}
            repo = _clone(sandbox, source) if source else new_repo(sandbox, sample)
            yield Rehearsal(sandbox, repo, server)
        finally:
            sandbox.close()


def _clone(sandbox: Sandbox, source: Path) -> Repo:
    repo = Repo(sandbox, sandbox.root / "checkout")
    cloned = sandbox.run(["git", "clone", "--quiet", "--", source.absolute(), repo.path])
    if cloned.returncode:
        raise pytest.UsageError(f"cannot clone {source}: {cloned.stderr.strip()}")
    repo.git("remote", "remove", "origin")
    return repo


def main(argv: Sequence[str]) -> int:
    """Run a shell or a command in a rehearsal, and return its exit status."""
    parser = cli.parser("rehearse")
    add = parser.add_argument
    add("--repo", type=Path, metavar="DIR", help="work in a clone of it, not in a sample")
    add("--pace", type=float, default=3, metavar="SECS", help="thinking time a unit (default: 3)")
    add("--no-namespace", action="store_true", help="do not cut off the network, as on macOS")
    add("command", nargs="*", help="after --, what to run in place of a shell")
    args, path = parser.parse_args(argv), search_path()
    if not 0 <= args.pace <= 600:
        raise pytest.UsageError("--pace must be between 0 and 600 seconds")
    present = [route.name for route in ROUTES if shutil.which(route.executable, path=path)]
    if not present:
        raise pytest.UsageError(f"no agent CLI is installed; for example, {ROUTES[0].install}")
    if not args.no_namespace:
        require_namespace()
    with staged(path, args.repo) as rehearsal:
        rehearsal.think = lambda _: time.sleep(args.pace)
        env = rehearsal.sandbox.env | {"PS1": "rehearsal$ ", "TERM": os.environ.get("TERM", "dumb")}
        command = args.command or ["bash", "--norc"]
        if not args.command:
            plan, root = "PLAN" if args.repo else "plan.md", rehearsal.sandbox.root
            names = ", ".join(present)
            print(_WELCOME.format(routes=names, first=present[0], plan=plan, root=root), flush=True)
        if not args.no_namespace:
            command = offline.command(command, rehearsal.server.port)
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the command.
        for fatal in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(fatal, lambda signum, _: sys.exit(128 + signum))
        try:
            status = subprocess.call(command, cwd=rehearsal.repo.path, env=env)
        except OSError as error:
            raise pytest.UsageError(f"cannot run {command[0]}: {error.strerror}") from None
    return status if status >= 0 else 128 - status
