"""What a scripted model can do, and what it sees."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

_SHELLS = {"Bash", "exec", "exec_command", "shell", "run_terminal_command"}


@dataclass(frozen=True)
class Read:
    """Read a file with the CLI's own tool, which for Codex is its shell."""

    path: str | Path


@dataclass(frozen=True)
class Write:
    """Create a file with the CLI's own editing tool."""

    path: str | Path
    content: str


@dataclass(frozen=True)
class Shell:
    """Call the CLI's shell tool, whether or not it offers one."""

    command: str


@dataclass(frozen=True)
class Answer:
    """End the turn with text, or with an object in whichever way the CLI asked for one."""

    value: str | dict[str, Any]


@dataclass(frozen=True)
class Refuse:
    """Decline the task, as a vendor's safety filter does."""


@dataclass(frozen=True)
class Fail:
    """Reply with an HTTP error."""

    status: int


@dataclass(frozen=True)
class Request:
    """One HTTP request, as the server logged it. Header names are in lower case."""

    method: str
    path: str
    headers: dict[str, str]
    text: str
    query: str = ""

    @cached_property
    def body(self) -> dict[str, Any]:
        return dict(json.loads(self.text or "{}"))

    @property
    def model(self) -> str | None:
        return self.body.get("model")

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        # Codex lists them among its input items, in namespaces.
        holders = [self.body, *self._items]
        groups = [tool for holder in holders for tool in holder.get("tools") or []]
        tools = [t.get("function", t) for group in groups for t in group.get("tools", [group])]
        return [tool.get("name") or tool["type"] for tool in tools]

    @property
    def offers_shell(self) -> bool:
        """Whether one of the tools runs commands."""
        return not _SHELLS.isdisjoint(self.tools)

    @property
    def tool_results(self) -> list[str]:
        """What each tool call so far returned, as JSON text."""
        items = self._items
        blocks = [b for i in items if isinstance(i.get("content"), list) for b in i["content"]]
        kinds = ("tool", "tool_result", "function_call_output", "custom_tool_call_output")
        return [json.dumps(i) for i in items + blocks if i.get("type", i.get("role")) in kinds]

    @property
    def _items(self) -> list[dict[str, Any]]:
        items = self.body.get("messages") or self.body.get("input") or []
        return [item for item in items if isinstance(item, dict)]


DONE = Answer(
    {
        "terminal_status": "completed",
        "summary": "Done as scripted.",
        "changed_files": [],
        "evidence": [],
        "scope_expansion": None,
    }
)
"""The result with which a ce-work worker reports success."""

Step = Read | Write | Shell | Answer | Refuse | Fail
Script = Sequence[Step] | Callable[[Request], Step]
"""Steps in order, the last one repeating, or a function that picks the step for a request."""
