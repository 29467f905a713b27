"""A step of a script, as the tool call that an agent would have made for it."""

import os

SHOWN = 8192
"""How many bytes of a file or of a command's output an event holds."""


class Tool:
    """Every tool has a ``command`` that would do the same, for a CLI with no tool of its kind."""

    def __init__(
        self, command: str, change: str = "", path: str = "", content: bytes | None = None
    ) -> None:
        self.command = _text(os.fsencode(command))
        self.change = change
        """``add``, ``update`` or ``delete``, if it changes the file at :attr:`path`."""
        self.path = _text(os.fsencode(os.path.abspath(path))) if path else ""
        self.writes = content is not None
        """Whether it replaces all of the file with :attr:`content`."""
        self.content = clipped(content or b"")
        self.number = 0
        self.output = ""
        self.exit_code = 0
        self.denied = False

    def deny(self, reason: str) -> None:
        """End the call without its effect."""
        self.output, self.exit_code, self.denied = reason, 1, True


def clipped(data: bytes) -> str:
    """The start of *data*. It ends at a line's end, so that no secret is cut in two."""
    if len(data) > SHOWN:
        data = data[: data.rfind(b"\n", 0, SHOWN) + 1]
    return _text(data)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
