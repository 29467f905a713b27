"""Find the data that ships with the plugin, and the place for what it caches."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the data inside the package; a checkout has it beside the package.
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

FIXTURES = _ROOT / "fixtures"
EVALS = _ROOT / "evals"


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "cework").expanduser()
