"""What a fake agent, a verification command or a hook does, step by step."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from pytest_cework.harness.sandbox import Gate

Failure = Literal["no-auth", "auth-failure", "rate-limit", "refused", "server-error", "tool-denied"]
Status = Literal["completed", "blocked", "scope_expansion"]
Where = str | Path


@dataclass(frozen=True)
class Script:
    """An immutable list of steps; each method returns a longer script.

    Relative paths start at the program's working directory. An agent whose script runs out
    reports ``completed`` and exits 0::

        Script().write("a.txt", "one").commit().wait(gate).rename("a.txt", "b.txt")
    """

    steps: tuple[tuple[object, ...], ...] = ()

    def __add__(self, other: Script) -> Script:
        return Script(self.steps + other.steps)

    def _then(self, *step: object) -> Script:
        return Script((*self.steps, step))

    # Files and Git

    def write(self, path: Where, content: str | bytes = "written\n") -> Script:
        """Create or replace a file, with its directories."""
        return self._then("write", str(path), os.fsencode(content), "wb")

    def append(self, path: Where, content: str | bytes = "appended\n") -> Script:
        """Add to the end of a file."""
        return self._then("write", str(path), os.fsencode(content), "ab")

    def delete(self, path: Where) -> Script:
        """Remove a file, a link or a whole directory."""
        return self._then("delete", str(path))

    def rename(self, old: Where, new: Where) -> Script:
        """Move a file or directory."""
        return self._then("rename", str(old), str(new))

    def chmod(self, path: Where, mode: int) -> Script:
        """Set permission bits."""
        return self._then("chmod", str(path), mode)

    def symlink(self, path: Where, target: Where) -> Script:
        """Make *path* a link to *target*."""
        return self._then("symlink", str(path), str(target))

    def run(self, *argv: Where) -> Script:
        """Run a program; if it fails, so does the script. Its stdout shows only in an event."""
        return self._then("run", [str(word) for word in argv])

    def sh(self, command: str) -> Script:
        """Run a shell command."""
        return self.run("sh", "-ec", command)

    def git(self, *args: Where) -> Script:
        """Run git."""
        return self.run("git", *args)

    def commit(self, message: str = "Work in progress") -> Script:
        """Stage and commit everything."""
        identity = ("-c", "user.name=Worker", "-c", "user.email=worker@example.invalid")
        return self.git("add", "--all").git(*identity, "commit", "--no-verify", "-m", message)

    # Output

    def say(self, text: str) -> Script:
        """Emit a progress event in the CLI's own format."""
        return self._then("say", text)

    def print(self, data: str | bytes, *, stderr: bool = False) -> Script:
        """Write exactly these bytes, in one write."""
        return self._then("print", os.fsencode(data), 2 if stderr else 1)

    def flood(self, megabytes: int, *, newlines: bool = True) -> Script:
        """Print this much noise as fast as it is taken."""
        return self._then("flood", megabytes, newlines)

    # Time and processes

    def wait(self, gate: Gate, *, chatter: float | None = None) -> Script:
        """Stop at *gate* until it opens: silently, or with an event every *chatter* seconds."""
        return self._then("wait", str(gate.path), chatter)

    def sleep(self, seconds: float) -> Script:
        """Stay silent. For tests of time limits; otherwise use a gate."""
        return self._then("sleep", seconds)

    def hang(self) -> Script:
        """Stay silent until killed."""
        return self.sleep(3600)

    def ignore_signals(self) -> Script:
        """From here on, die of nothing but SIGKILL."""
        return self._then("ignore_signals")

    def fork(self, child: Script, *, detach: bool = False) -> Script:
        """Leave *child* running; with *detach*, as a daemon in a new session.

        The parent goes on once the child has ended, or has stopped to wait or sleep.
        """
        return self._then("fork", child.steps, detach)

    # Endings

    def serve(self, model: str | None) -> Script:
        """Claim that *model* served the request; with None, give no sign of which did.

        Before the first :meth:`say` or :meth:`answer`, it holds from the start of the script.
        """
        return self._then("serve", model)

    def finish(
        self,
        status: Status = "completed",
        summary: str = "Implemented the unit.",
        *,
        changed_files: Sequence[str] | None = None,
        evidence: Sequence[str] = ("scripted",),
        requested_paths: Sequence[str] = (),
    ) -> Script:
        """End with a structured result. By default it declares the files that were written."""
        declared = None if changed_files is None else list(changed_files)
        return self._then(
            "finish", status, summary, declared, list(evidence), list(requested_paths)
        )

    def reply(self, text: str) -> Script:
        """End the turn normally, with *text* in place of a structured result."""
        return self._then("reply", text)

    def answer(self, text: str) -> Script:
        """Like :meth:`reply`, but go on with the script."""
        return self._then("answer", text)

    def fail(self, kind: Failure, *, exit_code: int | None = None) -> Script:
        """Replay the real CLI's recorded failure, with its exit code unless one is given."""
        if kind not in get_args(Failure):
            raise ValueError(f"no failure {kind!r}; choose from {', '.join(get_args(Failure))}")
        return self._then("fail", kind, exit_code)

    def exit(self, code: int) -> Script:
        """Exit now, with no result."""
        return self._then("exit", code)

    def crash(self) -> Script:
        """Die of SIGKILL."""
        return self._then("crash")
