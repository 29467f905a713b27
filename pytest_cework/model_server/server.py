"""The HTTP side of the scripted model."""

from __future__ import annotations

import json
import selectors
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Self
from urllib.parse import urlsplit

from pytest_cework import offline
from pytest_cework.model_server.script import Answer, Fail, Request, Script, Step
from pytest_cework.model_server.wires import Wire, wire_at

_AGREEABLE = (Answer("ok"),)
_ERRORS = {401: "authentication_error", 429: "rate_limit_error"}


class ModelServer:
    """Plays ``script`` to every conversation and logs each request in ``requests``.

    Replies name the model ``served``, or by default the one asked for. Grok accepts a pin only if
    it is among ``models``. A script function runs on the request's own thread, so it may block to
    hold a reply back. If it raises, ``close`` does.
    """

    def __init__(
        self,
        script: Script = _AGREEABLE,
        *,
        served: str | None = None,
        models: Sequence[str] = (),
    ) -> None:
        self.script = script
        self.served = served
        self.models = list(models)
        self.requests: list[Request] = []
        self._faults: list[Exception] = []
        self._selector = selectors.DefaultSelector()
        listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._selector.register(listener, selectors.EVENT_READ, self._accept)
        if sys.platform == "linux":
            door = socket.create_server(offline.handover_address(self.port), family=socket.AF_UNIX)
            self._selector.register(door, selectors.EVENT_READ, self._open_door)
        self._closing = False
        self._bell, rung = socket.socketpair()
        self._selector.register(rung, selectors.EVENT_READ, lambda _: None)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop listening."""
        self._closing = True
        self._bell.close()
        self._thread.join()
        if self._faults:
            raise self._faults.pop(0)

    def base_url(self, cli: str) -> str:
        """This server's address in the form that ``claude``, ``codex`` or ``grok`` expects."""
        return self.url if cli == "claude" else f"{self.url}/v1"

    def step(self, request: Request) -> Step:
        """The script's reply to ``request``."""
        try:
            if callable(self.script):
                return self.script(request)
            return self.script[min(len(request.tool_results), len(self.script) - 1)]
        except Exception as fault:
            self._faults.append(fault)
            return Fail(400)

    def _serve(self) -> None:
        while not self._closing:
            for key, _ in self._selector.select():
                with suppress(ConnectionError):
                    key.data(key.fileobj)
        for key in list(self._selector.get_map().values()):
            assert isinstance(key.fileobj, socket.socket)
            key.fileobj.close()
        self._selector.close()

    def _open_door(self, door: socket.socket) -> None:
        self._selector.register(door.accept()[0], selectors.EVENT_READ, self._adopt)

    def _adopt(self, launcher: socket.socket) -> None:
        self._selector.unregister(launcher)
        with launcher:
            for fd in socket.recv_fds(launcher, 1, 1)[1]:
                listener = socket.socket(fileno=fd)
                listener.set_inheritable(False)
                self._selector.register(listener, selectors.EVENT_READ, self._accept)

    def _accept(self, listener: socket.socket) -> None:
        threading.Thread(target=self._converse, args=listener.accept(), daemon=True).start()

    def _converse(self, client: socket.socket, address: object) -> None:
        with client, suppress(ConnectionError):
            _Handler(client, address, self)  # type: ignore[arg-type]


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer  # type: ignore[assignment]
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        text = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        headers = {name.lower(): value for name, value in self.headers.items()}
        url = urlsplit(self.path)
        request = Request(self.command, url.path, headers, text, url.query)
        wire = wire_at(request.path)
        self.server.requests.append(request)
        if "upgrade" in headers:
            self._fail(426)  # Codex tries a WebSocket first, and falls back at once on this.
        elif self.command == "POST" and wire:
            self._play(request, wire)
        elif request.path == "/v1/models" and self.server.models:
            listing = [{"id": name, "object": "model"} for name in self.server.models]
            self._send(200, json.dumps({"data": listing}), {"content-type": "application/json"})
        else:
            self._fail(404)

    do_GET = do_HEAD = do_CONNECT = do_POST

    def _play(self, request: Request, wire: Wire) -> None:
        # Grok's request for a session title is no turn of the conversation.
        step = Answer("title") if "session_title" in request.tools else self.server.step(request)
        if isinstance(step, Fail):
            self._fail(step.status)
            return
        model = self.server.served or request.model or "scripted"
        frames = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}"
            for event in wire(step, request, model)
        ]
        if request.path.endswith("/completions"):
            frames.append("data: [DONE]")
        body = "".join(f"{frame}\n\n" for frame in frames)
        self._send(200, body, {"content-type": "text/event-stream", "openai-model": model})

    def _fail(self, status: int) -> None:
        error = {"type": _ERRORS.get(status, "api_error"), "message": f"scripted {status}"}
        # Without the second header Claude Code retries for three minutes.
        headers = {"content-type": "application/json", "x-should-retry": "false"}
        self._send(status, json.dumps({"type": "error", "error": error}), headers)

    def _send(self, status: int, body: str, headers: dict[str, str]) -> None:
        self.send_response(status)
        headers |= {"content-length": str(len(body.encode())), "connection": "close"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
