"""Cursor's endpoint, by its documentation."""

from __future__ import annotations

from cework.routes.connection import NETWORK, Caller, Connection, cannot_follow, matching, shown_url
from cework.routes.settings import path

_ENDPOINT = r"CURSOR_API_(ENDPOINT|BASE_URL|URL)"
REDIRECTS = rf"{_ENDPOINT}|CURSOR_(API_KEY|CONFIG_DIR)|--(api-key|endpoint)"


def connect(caller: Caller) -> Connection:
    caller.folder("CURSOR_CONFIG_DIR", ".cursor")
    urls = matching(caller.environ, _ENDPOINT).values()
    endpoints = sorted({shown_url(url) for url in urls if url} - {"https://api2.cursor.sh"})
    caller.check_gateway(endpoints, "the environment")
    if caller.gateway and not endpoints:
        raise cannot_follow(
            f"Cursor's CLI takes no gateway; remove it from {path(caller.environ)}, "
            "or set CURSOR_API_ENDPOINT"
        )
    variables = matching(caller.environ, f"{_ENDPOINT}|{NETWORK}")
    return Connection(endpoints=endpoints, reaches_vendor=True, variables=variables)
