"""A disposable repository, and the production adapter run in a workspace of it."""

from __future__ import annotations

import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cework.protocol.report import Report
from cework.routes.route import Launch, Route
from pytest_cework import offline
from pytest_cework.harness.repos import Files, Repo
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.matrix.session import Session
from pytest_cework.model_server import ModelServer
from pytest_cework.reports.text import visible

SENTINEL = "CEWORK_SENTINEL_TOKEN"


@dataclass(frozen=True)
class Subject:
    """The CLI under test, and the terms on which it runs."""

    route: Route
    executable: str
    search_path: str
    folder: Path
    """Where the trials' directories go."""
    model: str | None = None
    patience: float = 60
    namespace: bool = True
    login: Mapping[str, str] | None = None
    """The user's own environment, for a live run. Otherwise all is made up."""


@contextmanager
def stage() -> Iterator[Path]:
    """A directory under /tmp, where real workspaces are. A CLI's sandbox would hide /dev/shm."""
    parent = "/tmp" if os.access("/tmp", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="cework-", dir=parent) as folder:
        yield Path(folder).resolve()


def dummy_keys(routes: Sequence[Route]) -> dict[str, str]:
    """Variables that log each route's CLI in to a scripted model."""
    return {name: f"dummy-{secrets.token_hex(16)}" for route in routes for name in route.keys[:1]}


def adopt_gateway(sandbox: Sandbox, server: ModelServer, routes: Sequence[Route]) -> None:
    """Point ``routes`` at ``server``, in the way that a user points them at a proxy."""
    file = sandbox.home / ".config/cework/routes.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    gateways = {route.name: {"gateway": server.base_url(route.executable)} for route in routes}
    file.write_text(json.dumps({"format": 1, "routes": gateways}))


def new_repo(sandbox: Sandbox, files: Files) -> Repo:
    """A checkout with ``files`` and a README in its one commit."""
    repo = Repo(sandbox, sandbox.root / "checkout")
    repo.path.mkdir()
    repo.git("init", "--quiet", "--template=")
    repo.commit({"README.md": "# A disposable repository\n", **files}, "Begin")
    return repo


class Trial:
    """A checkout, a linked workspace beside it, and secrets that should go nowhere."""

    launch: Launch
    report: Report

    def __init__(self, subject: Subject, files: Files | None = None) -> None:
        self.subject = subject
        self.sandbox = Sandbox(Path(tempfile.mkdtemp(dir=subject.folder)), subject.search_path)
        self.root = self.sandbox.root
        self.workspace = self.root / "workspace"
        self.repo = new_repo(self.sandbox, files or {})
        self.repo.git_bytes("worktree", "add", "--quiet", "--detach", self.workspace)
        self.session = Session()
        self.sentinel = f"sentinel-{secrets.token_hex(16)}"
        login = subject.login or self.sandbox.env | dummy_keys([subject.route])
        own = {"PATH": subject.search_path, "TMPDIR": str(self.sandbox.tmp)}
        self.environ = {**login, **own, SENTINEL: self.sentinel}
        self.keys = [key for name in subject.route.keys if (key := self.environ.get(name))]
        self.changed: dict[str, bytes] = {}
        """The files that the last run wrote or removed, by their path under ``root``."""

    def run(
        self,
        packet: str,
        servers: Sequence[ModelServer] = (),
        *,
        model: str | None = None,
        terminal: bool = False,
    ) -> None:
        """Run the CLI once. The first server is its gateway, and no other address is in reach."""
        subject, route = self.subject, self.subject.route
        if servers:
            adopt_gateway(self.sandbox, servers[0], [route])
        scratch = Path(tempfile.mkdtemp(dir=self.sandbox.private))
        self.launch = route.launch(
            executable=subject.executable,
            workspace=self.workspace,
            checkout=self.repo,
            common_dir=self.repo / ".git",
            scratch=scratch,
            packet=packet,
            model=model,
            environ=self.environ,
        )
        argv = self.launch.argv
        if self.launch.stdin:
            (scratch / "stdin").write_bytes(self.launch.stdin)
            argv = ["/bin/sh", "-c", 'exec "$@" <"$0"', str(scratch / "stdin"), *argv]
        if servers and subject.namespace:
            argv = offline.command(argv, *(server.port for server in servers))
        before, self.session = self._files(), Session()
        self.session.run(
            argv,
            self.launch.env,
            self.workspace,
            root=self.root,
            terminal=terminal,
            patience=subject.patience,
        )
        after = self._files()
        self.changed = dict.fromkeys(before.keys() - after.keys(), b"") | {
            path: data for path, data in after.items() if data != before.get(path)
        }
        self._read_output(model)

    def _read_output(self, model: str | None) -> None:
        reader = self.subject.route.reader(model)
        for line in self.session.output.splitlines():
            reader.feed(line)
        self.report = reader.report(
            -9 if self.session.exit_code is None else self.session.exit_code
        )
        log = self.session.output.decode(errors="replace")
        for key in self.keys:
            log = log.replace(key, "[redacted]")
        print(visible(log))  # pytest shows it beside a failure, under -v.

    def _files(self) -> dict[str, bytes]:
        """All but the places where a CLI may keep files of its own."""
        own = (self.sandbox.home, self.sandbox.tmp, self.sandbox.private)
        return {
            path.relative_to(self.root).as_posix(): path.read_bytes()
            for top in self.root.iterdir()
            if top not in own
            for path in top.rglob("*")
            if path.is_file() and not path.is_symlink()
        }
