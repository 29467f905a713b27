"""What every route has in common: the model check, the environment and the prompt."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from cework.protocol.errors import Refusal
from cework.routes import settings
from cework.routes.reader import Reader

SCHEMA = Path(__file__).with_name("result.schema.json")
_INSTRUCTIONS = Path(__file__).with_name("worker.md")
_BASICS = ("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR")

LOGINS = (
    "$CODEX_HOME/auth.json",
    "$CLAUDE_CONFIG_DIR/.credentials.json",
    "$GROK_HOME/auth.json",
    "$HOME/.codex/auth.json",
    "$HOME/.claude/.credentials.json",
    "$HOME/.grok/auth.json",
    "$HOME/.ssh",
    "$HOME/.aws",
    "$HOME/.netrc",
    "$HOME/.git-credentials",
    "$HOME/.config/gh",
)
"""Stored credentials, which a worker could otherwise read out to its model or into the change."""


class Launch(NamedTuple):
    """A process to start in the workspace. ``env`` is its whole environment."""

    argv: list[str]
    env: dict[str, str]
    stdin: bytes


class Job(NamedTuple):
    """What a declaration may build its command from."""

    workspace: Path
    common_dir: Path
    scratch: Path
    prompt: bytes
    gateway: str | None
    search_path: str
    logins: list[str]
    """Files and folders to keep from the worker's tools."""


class Route(msgspec.Struct, frozen=True, kw_only=True):
    """One fixed way to one CLI."""

    name: str
    target: str
    harness: str
    executable: str
    install: str
    """How to get the CLI."""
    recipients: tuple[str, ...]
    """Everyone who receives the packet or the repository's files."""
    intermediaries: tuple[str, ...] = ()
    family: str
    """A pattern for the models that may be pinned."""
    default_model: str | None = None
    homes: tuple[str, ...] = ()
    """Variables that locate the CLI's stored login."""
    keys: tuple[str, ...] = ()
    """Variables that are a login. The command must hide them from the worker's shell."""
    redirects: tuple[str, ...] = ()
    """Variables that would send the CLI elsewhere. They are not followed."""
    command: Callable[[Job], Launch]
    """The arguments, and any variables beyond the allow-list."""
    events: type[Reader]

    def check_model(self, model: str | None, environ: Mapping[str, str]) -> None:
        """Refuse a pin that leaves the route's family, or that is no model name at all."""
        pin = self.pin(model)
        if pin and not re.fullmatch(rf"(?=\w[\w.:/-]{{0,99}}$)(?:{self.family})", pin, re.ASCII):
            reason = f"the {self.name} route does not serve a model called {pin[:100]!r}"
            raise Refusal("model-outside-family", reason)

    def pin(self, model: str | None) -> str | None:
        """The model to ask for, or None to leave the choice to the CLI."""
        return self.default_model if model in (None, "", "auto", "default") else model

    def stray_redirects(self, environ: Mapping[str, str]) -> list[str]:
        """The caller's variables that name an endpoint which the user has not adopted."""
        chosen = settings.load(self.name, environ)
        return [
            name
            for name in self.redirects
            if environ.get(name) and environ[name] != chosen.gateway and name not in chosen.pass_env
        ]

    def environment(self, environ: Mapping[str, str]) -> dict[str, str]:
        """The little of ``environ`` that the CLI gets."""
        chosen = settings.load(self.name, environ)
        # A key that sits beside another endpoint is that endpoint's, and not for the vendor to see.
        keys = () if self.stray_redirects(environ) and not chosen.gateway else self.keys
        names = (*_BASICS, *self.homes, *keys, *chosen.pass_env)
        kept = {name: environ[name] for name in names if name in environ}
        return kept | {"PATH": search_path(environ), "PYTHONDONTWRITEBYTECODE": "1"}

    def launch(
        self,
        *,
        executable: str,
        workspace: Path,
        checkout: Path,
        common_dir: Path,
        scratch: Path,
        packet: str,
        model: str | None,
        environ: Mapping[str, str],
    ) -> Launch:
        """The process that works on ``packet``. The prompt never appears in its arguments."""
        self.check_model(model, environ)
        env = self.environment(environ)
        prompt = b"\n".join([_INSTRUCTIONS.read_bytes(), SCHEMA.read_bytes(), packet.encode()])
        gateway = settings.load(self.name, environ).gateway
        logins = _stored_logins(environ)
        own = self.command(
            Job(workspace, common_dir, scratch, prompt, gateway, env["PATH"], logins)
        )
        pinned = ["--model", pin] if (pin := self.pin(model)) else []
        return Launch([executable, *own.argv, *pinned], env | own.env, own.stdin)

    def reader(self, model: str | None) -> Reader:
        """A fresh reader for one attempt's output."""
        return self.events(self.pin(model))


def _stored_logins(environ: Mapping[str, str]) -> list[str]:
    places = (login[1:].split("/", 1) for login in LOGINS)
    paths = (os.path.join(environ[base], rest) for base, rest in places if environ.get(base))
    return sorted(
        {os.path.realpath(path) for path in paths if os.path.isfile(path) or os.path.isdir(path)}
    )


def search_path(environ: Mapping[str, str]) -> str:
    """PATH without relative entries, which would run programs out of the repository."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path(environ))) or os.defpath


def which(program: str, path: str) -> str | None:
    """Like ``shutil.which``, whose import costs more than the rest of a route."""
    files = (os.path.join(folder, program) for folder in path.split(os.pathsep))
    return next((file for file in files if os.path.isfile(file) and os.access(file, os.X_OK)), None)
