"""Put one prompt to a fresh agent that has an empty directory and no way to change anything."""

from __future__ import annotations

import json
import os
import selectors
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import pytest

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes import settings
from cework.routes.codex import SEALED, config_flags
from cework.routes.connection import Connection
from cework.routes.files import link

PRESETS = {"pair": ["claude:haiku", "codex:gpt-5.6"]}
"""A weak Claude model to find what is unclear, and a strong Codex one to guard the rest."""

MAX_OUTPUT = 4 << 20

_PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}


class NoAnswer(Exception):
    """The agent crashed, timed out or reported a failure."""


class Utterance(NamedTuple):
    """What an agent said, the model that its server named, and what it says that it spent."""

    text: str
    served_model: str = "unverified"
    tokens: int | None = None
    cost: float | None = None


class _Ended(NamedTuple):
    status: int
    stdout: str
    stderr: str

    def events(self) -> Iterator[Any]:
        for line in self.stdout.split("\n"):
            with suppress(ValueError):
                yield json.loads(line)

    def failure(self, reason: object = None) -> NoAnswer:
        detail = str(reason or self.stderr.strip() or self.stdout.strip() or "no output")
        return NoAnswer(f"exit status {self.status}: {detail[-500:]}")


_Run = Callable[[list[str], dict[str, str]], _Ended]


def command_agent(command: str) -> str:
    """The name of the agent that runs ``command``, with its files found from any directory."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise pytest.UsageError(f"--agent-cmd {command}: {error}") from None
    return "command:" + shlex.join(os.path.abspath(w) if os.path.isfile(w) else w for w in words)


def require(agent: str) -> None:
    """Refuse an agent that cannot be started, before any other is paid for."""
    kind, _, rest = agent.partition(":")
    if kind == "command":
        if not shutil.which(program := next(iter(shlex.split(rest)), "")):
            raise pytest.UsageError(f"--agent-cmd: there is no program {program!r}")
    elif kind not in _PACKAGES:
        raise pytest.UsageError(f"--agent {agent}: use claude[:MODEL], codex[:MODEL] or pair")
    elif not shutil.which(kind):
        raise pytest.UsageError(f"{kind} is not on PATH: npm install -g {_PACKAGES[kind]}")
    else:
        recipients = routes.load(kind).recipients_by(_connection(kind))
        print(f"The prompts for {agent} go to {' and '.join(recipients)}.", flush=True)


def names_prices(agent: str) -> bool:
    """Whether an agent says what each answer cost."""
    return agent.partition(":")[0] == "claude"


def _connection(cli: str) -> Connection:
    """Where the user's own CLI sends its work. The prompts go there, or nowhere."""
    try:
        settings.check_names(routes.declared(), os.environ)
        return routes.load(cli).connection(os.environ)
    except Refusal as refusal:
        raise pytest.UsageError(f"--agent {cli}: {refusal.reason}") from None


def _environment(cli: str, connection: Connection) -> dict[str, str]:
    """The user's variables, with no credential but those that belong to the connection."""
    withheld = (*routes.load(cli).keys, "ANTHROPIC_CUSTOM_HEADERS")
    kept = {name: value for name, value in os.environ.items() if name not in withheld}
    return kept | connection.variables


def ask(agent: str, prompt: str, timeout: float) -> Utterance:
    """Start ``agent``, give it ``prompt`` on stdin, and return its reply."""
    kind, _, rest = agent.partition(":")
    # The agent can see these names, so they say nothing of the fixture.
    with tempfile.TemporaryDirectory() as cwd, tempfile.TemporaryDirectory() as home:

        def run(argv: list[str], env: dict[str, str]) -> _Ended:
            return _run(argv, {**env, "PWD": cwd}, cwd, prompt, timeout)

        if kind == "command":
            return _command(run, rest)
        model = [f"--model={rest}"] if rest else []
        return _claude(run, model) if kind == "claude" else _codex(run, model, Path(home))


def _command(run: _Run, command: str) -> Utterance:
    ended = run(shlex.split(command), dict(os.environ))
    if ended.status or not ended.stdout.strip():
        raise ended.failure()
    return Utterance(ended.stdout)


def _claude(run: _Run, model: list[str]) -> Utterance:
    # It keeps the user's home, where its login is; these flags shut out the rest of what is there.
    argv = ["claude", "-p", "--output-format", "stream-json", "--verbose", *model]
    argv += ["--safe-mode", "--setting-sources", "", "--strict-mcp-config"]
    argv += ["--tools", "", "--permission-mode", "dontAsk", "--no-session-persistence"]
    connection = _connection("claude")
    argv += ["--settings", json.dumps(connection.options)]
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    ended = run(argv, _environment("claude", connection) | quiet)
    served = "unverified"
    for event in ended.events():
        match event:
            case {"type": "assistant", "message": {"model": str(name)}}:
                served = name
            case {"type": "result", "is_error": True}:
                raise ended.failure(event.get("result"))
            case {"type": "result", "result": str(text)} if not ended.status:
                tokens = _tokens(event, "cache_creation_input_tokens", "cache_read_input_tokens")
                return Utterance(text, served, tokens, event.get("total_cost_usd"))
    raise ended.failure()


def _codex(run: _Run, model: list[str], home: Path) -> Utterance:
    # No flag keeps out the user's AGENTS.md, so it gets a home that holds only the login. A link,
    # not a copy: a refreshed token has to reach the user's own file.
    users_home = settings.home(os.environ)
    codex_home = Path(os.environ.get("CODEX_HOME") or users_home / ".codex")
    link(home / "auth.json", codex_home / "auth.json")
    link(home / ".aws", users_home / ".aws")
    connection = _connection("codex")
    argv = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", *model]
    argv += ["-s", "read-only", "--disable", "shell_tool"]
    uninformed = ("project_doc_max_bytes=0", "skills.include_instructions=false")
    argv += config_flags(SEALED + uninformed, connection.options)
    homes = {"HOME": str(home), "CODEX_HOME": str(home)}
    ended = run([*argv, "-"], _environment("codex", connection) | homes)
    text = None
    for event in ended.events():
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(said)}}:
                text = said
            case {"type": "turn.failed", "error": {"message": reason}}:
                raise ended.failure(reason)
            case {"type": "turn.completed"} if text and not ended.status:
                return Utterance(text, tokens=_tokens(event))
    raise ended.failure()


def _tokens(event: dict[str, Any], *counted_apart: str) -> int | None:
    """Claude Code counts cached input apart from the rest. Codex counts it within."""
    usage = event.get("usage") or {}
    names = ("input_tokens", "output_tokens", *counted_apart)
    return sum(usage.get(name) or 0 for name in names) or None


def _run(argv: list[str], given: dict[str, str], cwd: str, prompt: str, timeout: float) -> _Ended:
    # pytest puts the running test's name, and so the fixture's, in the environment.
    env = {name: value for name, value in given.items() if not name.startswith("PYTEST_")}
    deadline = time.monotonic() + timeout
    with tempfile.TemporaryFile() as stdin:
        stdin.write(prompt.encode())
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise NoAnswer(str(error)) from None
    with process:
        try:
            assert process.stdout
            assert process.stderr
            stdout, stderr = _drain([process.stdout, process.stderr], deadline)
            return _Ended(process.wait(deadline - time.monotonic()), stdout, stderr)
        except (TimeoutError, subprocess.TimeoutExpired):
            raise NoAnswer(f"no answer within {timeout:g} s") from None
        finally:
            # macOS answers EPERM for a group that holds only zombies.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _drain(pipes: list[IO[bytes]], deadline: float) -> list[str]:
    """Read pipes to their end. ``communicate`` has no limit on size."""
    received = [bytearray() for _ in pipes]
    with selectors.DefaultSelector() as selector:
        for pipe, buffer in zip(pipes, received, strict=True):
            selector.register(pipe, selectors.EVENT_READ, buffer)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            for key, _ in selector.select(left):
                if not (chunk := os.read(key.fd, 1 << 16)):
                    selector.unregister(key.fileobj)
                key.data.extend(chunk)
                if len(key.data) > MAX_OUTPUT:
                    raise NoAnswer(f"more than {MAX_OUTPUT >> 20} MiB of output")
    return [buffer.decode(errors="replace") for buffer in received]
