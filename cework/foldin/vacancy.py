"""A check that holds no command passes on anything, so it verifies nothing (S4)."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from cework.protocol.errors import Refusal

_SHELLS = ("bash", "dash", "ksh", "sh", "zsh")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)")
_WORD = r"""(?>(?: [^\s;&|<>()`'"\\] | \\. | '[^']*' | "(?:(?!\$\()[^"`])*" )*)"""
_NO_COMMAND = re.compile(
    rf"""(?>(?: \s | \\\n | [;&|(){{}}] | \#.*
              | [A-Za-z_]\w*={_WORD}(?![(`"])    # an assignment, unless it runs something
              | \d*>+&?\ *{_WORD}
    )*)""",
    re.VERBOSE,
)


def require_command(argv: Sequence[str], next: str | None = None) -> None:
    if _is_vacant(argv):
        reason = (
            "the check holds no command, so it would pass on anything: it has at most comments, "
            "assignments and empty variables"
        )
        raise Refusal("bad-input", reason, next)


def _is_vacant(argv: Sequence[str]) -> bool:
    program = os.path.basename(argv[0])
    if program == "env":
        rest = [word for word in argv[1:] if not re.match(r"\w+=", word)]
        return not rest or _is_vacant(rest)
    if program not in _SHELLS:
        return not argv[0].strip()
    script = _script(argv[1:])
    return script is not None and bool(_NO_COMMAND.fullmatch(_without_empty_variables(script)))


def _script(arguments: Sequence[str]) -> str | None:
    """What a shell with these arguments runs. None if that is a file."""
    has_command = False
    words = iter(arguments)
    for word in words:
        if not word.startswith("-"):
            return word if has_command else None
        if re.fullmatch("-[a-z]*c[a-z]*", word):
            has_command = True
        if re.fullmatch("-[a-z]*o", word):
            next(words, None)  # the option's name
    return ""  # it reads its standard input, which is empty


def _without_empty_variables(script: str) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        is_set = os.environ.get(name, "").strip() or f"{name}=" in script
        return found[0] if is_set else ""

    return _VARIABLE.sub(value, script)
