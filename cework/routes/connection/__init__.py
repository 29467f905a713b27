"""Where the user's own CLI sends its work, and what a worker's CLI needs to do the same (R11).

A worker's CLI is started without the user's settings, which could loosen its confinement. So one
module for each CLI reads them, and carries over the endpoint, its credentials and the model.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from cework.protocol.errors import Refusal
from cework.protocol.text import printable
from cework.routes.files import Table
from cework.routes.settings import home, path

PROXY = r"(?i:(https?|all|wss?)_proxy)"
NETWORK = (
    rf"{PROXY}|(?i:no_proxy)|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|CODEX_CA_CERTIFICATE"
    r"|NODE_(EXTRA_CA_CERTS|USE_SYSTEM_CA|USE_ENV_PROXY|TLS_REJECT_UNAUTHORIZED)"
)
"""The variables that name a proxy or a certificate authority."""
SECRET_NAME = r"(?i)key|token|secret|passw|credential|auth|cookie|^(code|sig|signature)$"


class Caller(NamedTuple):
    """The user as their own CLI would find them."""

    environ: Mapping[str, str]
    checkout: Path
    here: Path
    """Where in the checkout they would start it."""
    gateway: str | None
    """From ``routes.json``."""

    def folder(self, variable: str, default: str) -> Path:
        """A CLI's own folder."""
        folder = Path(self.environ.get(variable) or home(self.environ) / default)
        if not folder.is_absolute():
            # A worker's CLI would look for it in the workspace, among committed files.
            raise cannot_follow(f"{variable} is a relative path; make it absolute")
        return folder

    def check_gateway(self, endpoints: list[str], source: object) -> None:
        """Refuse a gateway beside another endpoint, whose login the gateway would get."""
        for endpoint in endpoints:
            if self.gateway and endpoint != shown_url(self.gateway):
                raise cannot_follow(
                    f"{source} sends the work to {endpoint}, and {path(self.environ)} "
                    f"to {self.gateway}; remove one of the two"
                )


class Connection(msgspec.Struct, kw_only=True):
    """How one CLI reaches its model."""

    endpoints: list[str] = []
    """The user's own, fit to show. With none, the work goes to the vendor."""
    reaches_vendor: bool = False
    """Whether the vendor may get the work even so."""
    variables: dict[str, str] = {}
    """For the CLI, and not for its tools. Every credential is among these."""
    options: Table = {}
    """The user's settings that carry over. They hold no credential."""
    undisclosed_models: str | None = None
    """A pattern for the models that the CLI would fetch from somewhere else."""
    loosened_by: list[str] = []
    """An administrator's files that outrank the route's confinement, and change it."""
    notes: list[str] = []

    def proxies(self) -> list[str]:
        urls = matching(self.variables, PROXY)
        for name, url in urls.items():
            if "@" in without_login(url):
                raise _unclear_login(f"the URL in {name}")
        return sorted({shown_url(url) for url in urls.values() if url})


def cannot_follow(reason: str) -> Refusal:
    return Refusal("route-unavailable", reason)


def matching(environ: Mapping[str, str], pattern: str) -> dict[str, str]:
    return {name: value for name, value in environ.items() if re.fullmatch(pattern, name)}


def without_login(url: str) -> str:
    """A password may hold anything, so it runs from a colon that starts no port to the last @."""
    login = r"[^/?#:\[]*:(?!\d+(?:[/?#]|$)).*@|[^/?#]*@"
    return re.sub(rf"^(?>(\w+://)?)(?:{login})?", r"\1", url.strip(), flags=re.DOTALL)


def shown_url(url: str) -> str:
    """``url`` without its user, password and query, however badly they are quoted."""
    address = without_login(url)
    # What looks like a port may be how a password starts. Some paths have a /@name in them.
    if unclear := re.match(r"([^?#]*?):\d+[/?#].*(?<!/)@", address, re.DOTALL):
        raise _unclear_login(f"the URL that starts with {printable(unclear[1])}:")
    return printable(re.split(r"[?#\s]", address)[0].rstrip("/"))


def _unclear_login(which: str) -> Refusal:
    return cannot_follow(
        f"in {which} a login cannot be told from the address; write each ?, # and / of a login "
        "as %3F, %23 and %2F, and any other @ as %40"
    )


def own_endpoints(url: str | None, *vendors: str) -> list[str]:
    """``url`` fit to show, unless there is none or it is the vendor's own."""
    if not url or shown_url(url) in vendors:
        return []
    return [shown_url(url)]


def carry(variables: dict[str, str], label: str, value: str) -> str:
    """Move a setting's value into ``variables``, and return its name there."""
    name = f"CEWORK_{len(variables)}_{re.sub('[^A-Z0-9]', '_', label.upper())}"
    if re.search(SECRET_NAME, label):
        name += "_SECRET"
    variables[name] = value
    return name


def referenced(text: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that ``text`` names as ``$NAME`` or ``${NAME}``."""
    names = re.findall(r"\$\{?(\w+)", text)
    return {name: environ[name] for name in names if name in environ}
