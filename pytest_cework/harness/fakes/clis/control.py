"""The other end of Claude Code's ``--input-format stream-json``, which its SDKs speak."""

import os
import re
import time

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.dialect import as_object
from pytest_cework.harness.fakes.wire import Event, Misuse, at, items

_NO_EFFECT = (
    "apply_flag_settings",
    "mcp_reconnect",
    "mcp_toggle",
    "rewind_files",
    "set_max_thinking_tokens",
    "stop_task",
)
_INITIALIZED: Event = {
    "commands": [],
    "agents": [],
    "models": [],
    "output_style": "default",
    "available_output_styles": ["default"],
    "account": {"tokenSource": "none", "apiProvider": "firstParty"},
    "hook_on_failure_supported": True,
}


class Host:
    """The program that sends messages and control requests on stdin."""

    def __init__(self, model: str, mode: str) -> None:
        self.model = model
        self.mode = mode
        self.interrupted = False
        self._hooks: object = None
        self._unread = bytearray()
        self._heard = bytearray()
        self._ended = False
        self._messages: list[Event] = []
        self._responses: dict[object, object] = {}
        self._requests = 0

    def next_message(self) -> Event | None:
        """Wait for a user's message. None means that stdin has ended."""
        self.interrupted = False
        while not self._messages and not self._ended:
            self.interrupted = False
            self._receive(None)
        return self._messages.pop(0) if self._messages else None

    def take_heard(self) -> str:
        """The lines that came since the last call."""
        heard, self._heard = self._heard, bytearray()
        return os.fsdecode(bytes(heard))

    def listen(self, seconds: float) -> None:
        """Answer requests for *seconds*, or until one is an interrupt."""
        deadline = time.monotonic() + seconds
        while not self.interrupted and time.monotonic() < deadline:
            left = max(0, deadline - time.monotonic())
            if self._ended:
                time.sleep(left)
            else:
                self._receive(left)

    def ask(self, **request: object) -> object:
        """Send a request and wait for its answer. None means that the host failed to give one."""
        self._requests += 1
        name = f"fake-{self._requests}"
        wire.send([{"type": "control_request", "request_id": name, "request": request}])
        while name not in self._responses and not self._ended and not self.interrupted:
            self._receive(None)
        return self._responses.pop(name, None)

    def run_hooks(self, event: str, given: Event) -> list[object]:
        """The answers of the host's hooks for *event* that match the tool in *given*."""
        answers = []
        for entry in items(self._hooks, event):
            if not _matches(at(entry, "matcher"), given.get("tool_name")):
                continue
            for callback in items(entry, "hookCallbackIds"):
                answer = self.ask(
                    subtype="hook_callback",
                    callback_id=callback,
                    input=given | {"hook_event_name": event},
                    tool_use_id=given.get("tool_use_id"),
                )
                if answer is None and at(entry, "onFailure") == "block":
                    answer = {"decision": "block", "reason": "A hook failed."}
                answers.append(answer)
        return answers

    def _receive(self, seconds: float | None) -> None:
        """Take in one line, if it comes in time."""
        while b"\n" not in self._unread and not self._ended:
            if not wire.has_input(seconds):
                return
            chunk = os.read(0, 1 << 20)
            self._ended = not chunk
            self._unread += chunk
            wire.check_size(self._unread)
        line, newline, self._unread = self._unread.partition(b"\n")
        self._heard += line + newline
        wire.check_size(self._heard)
        if line.strip():
            self._take(as_object(line.decode(errors="replace")))

    def _take(self, event: Event | None) -> None:
        if event is None:
            raise Misuse("with --input-format stream-json, each line of stdin is a JSON object")
        if event.get("type") == "user":
            self._messages.append(event)
        elif event.get("type") == "control_response":
            response = event.get("response")
            self._responses[at(response, "request_id")] = at(response, "response")
        elif event.get("type") == "control_request":
            self._answer(event.get("request_id"), event.get("request"))

    def _answer(self, name: object, request: object) -> None:
        result = self._obey(request)
        if result is None:
            error = f"Unsupported control request subtype: {at(request, 'subtype')}"
            response = {"subtype": "error", "request_id": name, "error": error}
        else:
            response = {"subtype": "success", "request_id": name, "response": result}
        wire.send([{"type": "control_response", "response": response}])

    def _obey(self, request: object) -> Event | None:
        kind = at(request, "subtype")
        if kind == "initialize":
            self._hooks = at(request, "hooks")
            return _INITIALIZED
        if kind == "interrupt":
            self.interrupted = True
            return {"still_queued": []}
        if kind == "set_model":
            self.model = str(at(request, "model") or "")
            return {}
        if kind == "set_permission_mode":
            self.mode = str(at(request, "mode"))
            return {"mode": self.mode}
        if kind == "mcp_status":
            return {"mcpServers": []}
        return {} if kind in _NO_EFFECT else None


def _matches(matcher: object, tool: object) -> bool:
    if not tool or matcher in (None, "", "*"):
        return True
    return re.fullmatch(str(matcher), str(tool)) is not None
