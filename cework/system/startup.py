"""Import two libraries without the parts that cework never uses: each verb pays for them anew."""

from __future__ import annotations

import os
import sys
from importlib import import_module


def import_msgspec() -> None:
    """Given ``typing_extensions``, msgspec loads it, and ``inspect``, for what 3.11 has anyway."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import_module("msgspec")
        finally:
            del sys.modules["typing_extensions"]


def import_pygit2() -> None:
    """pygit2 parses every root certificate as it loads, and ours never opens a connection."""
    no_certificates = {"SSL_CERT_FILE": os.devnull, "SSL_CERT_DIR": os.sep}
    users = {name: os.environ[name] for name in no_certificates if name in os.environ}
    os.environ.update(no_certificates)
    try:
        import_module("pygit2")
    finally:
        for name in no_certificates:
            del os.environ[name]
        os.environ.update(users)
