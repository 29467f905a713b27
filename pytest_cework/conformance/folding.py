"""A pinned result that row after row tries to fold in, for checks that read cework's own keys."""

from __future__ import annotations

import shutil

from pytest_cework import Labs, Reply
from pytest_cework.conformance.planning import Host, expect_keys, expect_stop, require_routing, unit
from pytest_cework.conformance.steps import EDIT
from pytest_cework.conformance.tables import S, Story, Table
from pytest_cework.conformance.thresholds import shell
from pytest_cework.runner.parts import Parts

PROOF = "grep -q 'VALUE = 2' src/app.py && exit 7"
"""A check that sees the change and then fails, so that the result is there for the next row."""


def own_table(labs: Labs, parts: Parts, kind: type[S]) -> Table[S]:
    """A table that tells no story to a controller without cework's verbs."""
    with labs.open() as lab:
        require_routing(lab)
    return Table(labs, parts, kind)


def expect_proof(reply: Reply) -> None:
    """Fail unless nothing stopped the fold-in before its check, which was `PROOF`."""
    __tracebackhide__ = True
    expect_keys("the check", expect_stop(reply, "verification-failed"), verification_exit=7)


class Waiting(Story):
    """A unit has been dispatched, and its worker has ended."""

    files, script = "src/, lib/", EDIT
    furnishing = ":"
    """What the user did before the run."""

    def tell(self) -> None:
        self.host = Host(self.lab, unit("U1", files=self.files))
        self.repo = self.host.repo
        self.lab.allow()
        # A check's command is recorded, so a text that must survive is not spelled out in it.
        self.lab.sandbox.env["MY"] = "my"
        self.type(self.furnishing)
        self.host.script("U1", self.script)
        self.author(use="codex")

    def author(self, **options: object) -> None:
        reply = self.host.dispatch(**options).expect("AUTHORING")
        self.run = self.host.handle(reply)
        self.unit = self.run.unit()
        self.unit.prepared = Reply("", reply["units"][0], 0)
        self.unit.wait()

    def type(self, command: str) -> None:
        """Run a shell command in the checkout, as the user."""
        shell(command)(self.repo)

    def hooks(self, **commands: str) -> None:
        for name, command in commands.items():
            self.repo.hook(name.replace("_", "-"), ["sh", "-ec", command])

    def fold(self, check: str = "true", **options: object) -> Reply:
        """``integrate``, with a shell command as the check."""
        reply = self.unit.integrate(["sh", "-c", check], **options)
        self.is_spent = reply.ok
        return reply

    def tidy(self) -> None:
        (self.repo / ".git/index").unlink()  # and with it every flag
        super().tidy()
        self.repo.git("clean", "--quiet", "-ffdx")
        shutil.rmtree(self.lab.sandbox.tmp / "once", ignore_errors=True)


def once(first: str, later: str, name: str = "check") -> str:
    """A shell command that does one thing when a row first runs it, and another from then on."""
    mark = f'mkdir -p "$TMPDIR/once" && mkdir "$TMPDIR/once/{name}" 2>/dev/null'
    return f"if {mark}; then {first}; else {later}; fi"
