"""What every route has in common: the model check, the environment and the prompt."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from cework.protocol.errors import Refusal
from cework.routes.connection import Caller, Connection, cannot_follow, shown_url, wrappers
from cework.routes.connection.project import top_of
from cework.routes.programs import search_path
from cework.routes.reader import Reader
from cework.routes.settings import load as load_settings
from cework.routes.view.paths import Site, View, view_from

SCHEMA = Path(__file__).with_name("result.schema.json")
_INSTRUCTIONS = Path(__file__).with_name("worker.md")
_BASICS = ("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR")
_MODEL_NAME = r"\w[\w.:/-]{0,99}(\[1m\])?"
_DEPLOYMENT_NAME = r"[\w@][\w.:/@+-]{0,299}(\[1m\])?"


class Launch(NamedTuple):
    """A process to start in the workspace. ``env`` is its whole environment."""

    argv: list[str]
    env: dict[str, str]
    stdin: bytes


class LaunchRequest(NamedTuple):
    """What a declaration may build its command from."""

    site: Site
    prompt: bytes
    connection: Connection
    environ: Mapping[str, str]
    """The caller's."""
    private_variables: list[str]
    """The CLI gets these, and its tools must not."""
    view: Callable[[], View]
    """Prepares what a shell may read. A route without a shell has no use for it."""


class Route(msgspec.Struct, frozen=True, kw_only=True):
    """One fixed way to one CLI."""

    name: str
    target: str
    harness: str
    executable: str
    install: str
    """How to get the CLI."""
    recipients: tuple[str, ...]
    """Who receives the packet or the repository's files, unless the user names an endpoint."""
    intermediaries: tuple[str, ...] = ()
    family: str
    """A pattern for the vendor's models."""
    takes_deployments: bool = True
    """Whether an endpoint of the user's may call a model by any name."""
    default_model: str | None = None
    homes: tuple[str, ...] = ()
    """Variables that locate the CLI's stored login."""
    keys: tuple[str, ...] = ()
    """Variables that are a login at the vendor."""
    redirects: str = "(?!)"
    """A pattern for the variables and flags by which a wrapper could send the work elsewhere."""
    connect: Callable[[Caller], Connection]
    """Reads the user's own set-up of the CLI."""
    command: Callable[[LaunchRequest], Launch]
    """The arguments, and any variables of the route's own."""
    events: type[Reader]

    def pin(self, model: str | None) -> str | None:
        """The model to ask for, or None to leave the choice to the CLI."""
        return self.default_model if model in (None, "", "auto", "default") else model

    def check_model(
        self, model: str | None, environ: Mapping[str, str], checkout: Path | None = None
    ) -> None:
        """Refuse a pin that the disclosed recipient does not serve, or that is no name at all."""
        pin = self.pin(model)
        if not pin:
            return
        connection = self.connection(environ, checkout)
        reason = f"the {self.name} route does not serve a model called {pin[:100]!r}"
        if self.takes_deployments and connection.endpoints:
            allowed = _DEPLOYMENT_NAME
        else:
            allowed = f"(?={_MODEL_NAME}$)(?:{self.family})"
        if connection.undisclosed_models and re.fullmatch(connection.undisclosed_models, pin):
            reason += " where your default model is; to send the work there, make it the default"
            raise Refusal("model-outside-family", reason)
        if not re.fullmatch(allowed, pin, re.ASCII):
            raise Refusal("model-outside-family", reason)

    def connection(self, environ: Mapping[str, str], checkout: Path | None = None) -> Connection:
        """How the user's own CLI would reach its model from ``checkout``, or else from here."""
        chosen = load_settings(self.name, environ)
        wrappers.check(self.executable, self.redirects, environ)
        here = (checkout or Path()).resolve()
        connection = self._connect_at_the_top(Caller(environ, top_of(here), here, chosen.gateway))
        if chosen.gateway:
            named = [url for url in connection.endpoints if url != shown_url(chosen.gateway)]
            connection.endpoints = [chosen.gateway, *named]
            connection.reaches_vendor = True
        for name in chosen.pass_env:
            # Whether the vendor's key goes along is for the connection to say.
            if name in environ and name not in self.keys:
                connection.variables.setdefault(name, environ[name])
        return connection

    def _connect_at_the_top(self, caller: Caller) -> Connection:
        """A run belongs to the whole checkout, and may be continued from any folder of it."""
        connection = self.connect(caller._replace(here=caller.checkout))
        if caller.here == caller.checkout:
            return connection
        from_here = self.connect(caller)
        if msgspec.structs.replace(from_here, notes=connection.notes) != connection:
            raise cannot_follow(
                f"your settings for {self.executable} in {caller.here} differ from those in "
                f"{caller.checkout}, which a run uses; make them the same, or run cework from there"
            )
        return from_here

    def recipients_by(self, connection: Connection) -> list[str]:
        """Everyone who may receive the work over ``connection``."""
        recipients = list(connection.endpoints)
        if connection.reaches_vendor or not connection.endpoints:
            recipients += self.recipients
        return recipients + [f"the proxy {proxy}" for proxy in connection.proxies()]

    def environment(self, environ: Mapping[str, str]) -> dict[str, str]:
        """The little of ``environ`` that the CLI and its tools may both see."""
        kept = {name: environ[name] for name in _BASICS + self.homes if name in environ}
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
        """The process that works on ``packet``. Its arguments hold no prompt and no credential."""
        self.check_model(model, environ, checkout)
        site = Site(
            workspace.resolve(), checkout.resolve(), common_dir.resolve(), scratch.resolve()
        )
        connection = self.connection(environ, checkout)
        shared = self.environment(environ)
        readable = load_settings(self.name, environ).readable
        request = LaunchRequest(
            site=site,
            prompt=b"\n".join([_INSTRUCTIONS.read_bytes(), SCHEMA.read_bytes(), packet.encode()]),
            connection=connection,
            environ=environ,
            private_variables=sorted({*connection.variables, *self.keys} - shared.keys()),
            view=lambda: view_from(site, executable, environ, readable),
        )
        own = self.command(request)
        argv = [executable, *own.argv]
        pin = self.pin(model)
        if pin:
            argv += ["--model", pin]
        return Launch(argv, connection.variables | shared | own.env, own.stdin)

    def reader(self, model: str | None) -> Reader:
        """A fresh reader for one attempt's output."""
        return self.events(self.pin(model), self.family)
