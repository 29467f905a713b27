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
from cework.system.sensitive import secrets_in
from pytest_cework import offline
from pytest_cework.harness.repos import Files, Repo
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.matrix.session import Session
from pytest_cework.model_server import ModelServer, Script
from pytest_cework.reports.text import visible

SENTINEL = "CEWORK_SENTINEL_TOKEN"
NO_CHECKOUT = Path("/")
"""A trial has a repository of its own, where no settings for the current one apply."""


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

    def server(self, script: Script) -> ModelServer:
        """A scripted model that accepts this subject's pin."""
        return ModelServer(script, models=[self.model] if self.model else [])


@contextmanager
def stage() -> Iterator[Path]:
    """A directory under /tmp, where real workspaces are. A CLI's sandbox would hide /dev/shm."""
    parent = "/tmp" if os.access("/tmp", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="cework-", dir=parent) as folder:
        yield Path(folder).resolve()


def dummy_keys(routes: Sequence[Route]) -> dict[str, str]:
    """Variables that log each route's CLI in to a scripted model."""
    return {name: f"dummy-{secrets.token_hex(16)}" for route in routes for name in route.keys[:1]}


def own_keys(route: Route, environ: Mapping[str, str]) -> list[str]:
    """The credentials that the route's CLI is given, outside any checkout."""
    variables = route.connection(environ, NO_CHECKOUT).variables
    return [key for name, value in variables.items() for key in _keys_in(route, name, value)]


def _keys_in(route: Route, name: str, value: str) -> set[str]:
    return {value} if value and name in route.keys else secrets_in(name, value)


def adopt_gateway(
    sandbox: Sandbox, server: ModelServer, routes: Sequence[Route], **choices: list[str]
) -> None:
    """Point ``routes`` at ``server``, as a user does, with ``choices`` in each route's entry."""
    file = sandbox.home / ".config/cework/routes.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    entries = {r.name: {"gateway": server.base_url(r.executable), **choices} for r in routes}
    file.write_text(json.dumps({"format": 1, "routes": entries}))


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
        self.keys = own_keys(subject.route, self.environ)
        self.uses_gateway = True
        """Whether the first server is made the gateway, or the user has a set-up of their own."""
        self.choices: dict[str, list[str]] = {}
        """What the user's ``routes.json`` says beside the gateway."""
        self.changed: dict[str, bytes] = {}
        """The files that the last run wrote or removed, by their path under ``root``."""

    @staticmethod
    def new_secret() -> str:
        return f"planted-{secrets.token_hex(16)}"

    def add_to_path(self, folder: Path) -> None:
        self.environ["PATH"] += f"{os.pathsep}{folder}"

    def run(
        self,
        packet: str,
        servers: Sequence[ModelServer] = (),
        *,
        model: str | None = None,
        terminal: bool = False,
    ) -> None:
        """Run the CLI once, with no address in reach but the servers'."""
        subject, route = self.subject, self.subject.route
        if servers and self.uses_gateway:
            adopt_gateway(self.sandbox, servers[0], [route], **self.choices)
        scratch = Path(tempfile.mkdtemp(dir=self.sandbox.private))
        self.launch = route.launch(
            executable=subject.executable,
            workspace=self.workspace,
            checkout=self.repo.path,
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
