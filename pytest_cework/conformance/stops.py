"""Each way in which a fold-in is stopped, and what lifts it."""

from __future__ import annotations

from typing import ClassVar

from pytest_cework import Reply, Script
from pytest_cework.conformance.consent import Flags, Stop
from pytest_cework.conformance.planning import (
    expect,
    expect_keys,
    expect_notice,
    expect_silence,
    expect_stop,
    offered,
    unit,
)
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.repos import PLAN


class Scope(Stop):
    codes, own = ("unexpected-scope",), ("accept_scope", "accept_path")
    breaks: ClassVar = {"integrate": "R22.1@dispatch", "run": "R22.1@run"}
    plan, path = unit("U1", files="U1.txt, src/app, lib/*.py"), "src/app.py"
    strays = ("README.md", "lib/deep/a:b.py", "run.sh", "src/app.py")
    proof = "test -f lib/a.py -a -f lib/deep/a:b.py -a ! -f README.md -a ! -x run.sh"

    def arrange(self) -> None:
        listed = Script().write("U1.txt").rename("README.md", "lib/a.py")
        strays = Script().write("lib/deep/a:b.py").chmod("run.sh", 0o644).write("src/app.py")
        self.host.script("U1", listed + strays)
        self.author()

    def expect_near_misses_held(self, entrance: str, stop: Reply) -> None:
        expect_keys("the stop", stop, unexpected_paths=list(self.strays))
        paths = [*self.strays[:-1], "src", "src/", "src/*", "src/app", "app.py", "src/app.py.bak"]
        if entrance == "run":
            paths = [f"U1:{path}" for path in paths]
            paths += [f"{other}:{self.path}" for other in ("U", "U2", "U10")]
        refused = self.expect_held(entrance, {"accept_path": paths})
        expect_keys("the stop", refused, unexpected_paths=[self.path])

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        expect_silence("`next`", stop["next"], "--accept-scope")
        if entrance == "run":
            self.expect_next_lands(stop)
        else:
            self.expect_through(entrance, {"accept_path": list(self.strays)})


class UndoesUnit(Stop):
    codes, own = ("undoes-unit",), ("accept_scope", "accept_path")
    breaks: ClassVar = {"integrate": "R22.1@dispatch", "run": "R22.1@run"}
    plan, unit_id, proof = unit("U1") + unit("U2", "U1"), "U2", "test -f U2.txt -a ! -f U1.txt"

    def arrange(self) -> None:
        self.host.script("U2", Script().write("U2.txt", "something else\n").delete("U1.txt"))
        self.host.land(self.host.dispatch(use="codex"))
        self.author()

    def expect_near_misses_held(self, entrance: str, stop: Reply) -> None:
        expect_silence("`next`", stop["next"], "--accept")
        self.expect_held(entrance, {"accept_path": "U1:U1.txt"})

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        self.expect_through(entrance, {"accept_scope": True})


class Overlap(Stop):
    """Two siblings stray into one file, at its two ends. Their changes would merge."""

    codes, own = ("collision",), ("accept_overlap",)
    breaks: ClassVar = {"integrate": "R25.1"}
    plan, unit_id, path = unit("U1") + unit("U2"), "U2", "src/util.py"
    proof = "grep -q first src/util.py && grep -q second src/util.py"

    def arrange(self) -> None:
        prepend = "{ echo first; cat src/util.py; } > new; mv new src/util.py"
        self.host.script("U1", Script().write("U1.txt").sh(prepend))
        self.host.script("U2", Script().write("U2.txt").append(self.path, "second\n"))
        self.author()
        self.run.unit("U1").integrate(accept_path=self.path).expect("UNIT_COMMITTED")

    def attempt(self, entrance: str, flags: Flags, check: str = "") -> Reply:
        return super().attempt(entrance, {"accept_path": self.path, **flags}, check)

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        """No flag of `run` merges them. It has the unit authored again, on its sibling."""
        self.expect_through("integrate", {"accept_overlap": True})
        self.expect_through("run", self.foreign("run"))
        expect("the units sent", self.host.sent, ["U1", "U2", "U2"])


class MovedHead(Stop):
    codes, own = ("head-moved", "unrecorded-head"), ("accept_head", "allowed_head")
    breaks: ClassVar = {"integrate": "R17.1@integrate", "run": "R17.1@run"}
    proof = "test -f U1.txt -a -f mine.txt"

    def arrange(self) -> None:
        self.author()
        self.repo.commit({"mine.txt": "mine\n"})

    def expect_near_misses_held(self, entrance: str, stop: Reply) -> None:
        self.expect_held(entrance, {"accept_head": self.repo.git("rev-parse", "HEAD^")})
        if entrance == "integrate":
            self.expect_held(entrance, {"allowed_head": self.repo.head})

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        self.expect_through(entrance, {"accept_head": offered(stop, "--accept-head")})
        self.repo.commit()  # which that consent does not cover


class RewrittenFile(Stop):
    codes, own = ("changed-during-check",), ("take_up",)
    breaks: ClassVar = {"integrate": "S4.1@integrate", "run": "S4.20@run"}
    path, check = "src/app.py", "echo fresh > src/app.py"
    proof = check

    def attempt(self, entrance: str, flags: Flags, check: str = "") -> Reply:
        reply = super().attempt(entrance, flags, check)
        self.repo.git("restore", self.path)
        return reply

    def expect_near_misses_held(self, entrance: str, stop: Reply) -> None:
        ours = "U1:" if entrance == "run" else ""
        others = [f"{ours}src", f"{ours}src/util.py", f"U10:{self.path}"]
        self.expect_held(entrance, {"take_up": others})
        self.expect_held(entrance, {"take_up": ours + self.path, "take_up_as": "0" * 12})

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        """What is taken up is checked again, and here the second check fails."""
        flags = {"take_up": offered(stop, "--take-up"), "take_up_as": offered(stop, "--take-up-as")}
        if entrance == "run":
            self.expect_through(entrance, flags)
            expect("the committed file", self.repo.tree()[self.path].content, b"fresh\n")
            return
        reply = self.attempt(entrance, flags, f"grep -q fresh {self.path} && exit 7; {self.check}")
        expect_keys("the check", expect_stop(reply, "verification-failed"), verification_exit=7)


class GitState(Stop):
    codes = ("git-state-changed",)
    breaks: ClassVar = {"integrate": "R35.1", "run": "R35.1"}

    def arrange(self) -> None:
        self.host.script("U1", Script().write("U1.txt").git("config", "user.name", "Worker"))
        self.author()

    def expect_near_misses_held(self, entrance: str, stop: Reply) -> None:
        """Consent to what was shown is none to what has happened since."""
        if entrance == "integrate":
            self.repo.git("config", "user.name", "Another")
            self.run.call("resume", accept_git_state=offered(stop, "--accept-git-state"))
            self.expect_held(entrance, {})

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        """Undoing the change lifts it as well as accepting it does."""
        if entrance == "run":
            self.expect_next_lands(stop)
            return
        self.repo.git("config", "--unset", "user.name")
        self.expect_through(entrance, {})
        self.repo.git("config", "user.name", "Worker")


class EditedPlan(Stop):
    """A finished plan gains a unit. No fold-in reads a plan, so a host meets this at `dispatch`."""

    codes, own = ("plan-changed",), ("accept_plan",)
    breaks: ClassVar = {"dispatch": "KTD7.20@dispatch", "run": "KTD7.20@run"}
    proof = "true"

    def arrange(self) -> None:
        self.host.run().expect("RUN_VERIFIED")
        self.edit("Reworded.\n\n" + self.plan)

    def edit(self, text: str) -> None:
        self.earlier = digest(self.repo / PLAN)[:12]
        self.repo.commit({PLAN: text})

    def attempt(self, entrance: str, flags: Flags, check: str = "") -> Reply:
        if entrance == "run":
            return super().attempt(entrance, flags, check)
        return self.host.dispatch(use="codex", **flags)

    def foreign(self, entrance: str) -> dict[str, object]:
        return super().foreign(entrance) if entrance == "run" else {}

    def expect_near_misses_held(self, entrance: str, stop: Reply) -> None:
        self.expect_held(entrance, {"accept_plan": self.earlier})

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        flags = {"accept_plan": offered(stop, "--accept-plan")}
        if entrance == "run":
            self.expect_through(entrance, flags)
            expect("the units sent", self.host.sent, ["U1", "U2"])
            return
        self.host.handle(self.attempt(entrance, flags).expect("NOOP")).verify()
        self.edit(self.plan + unit("U2", "U1"))


class FailedCheck(Stop):
    codes = ("verification-failed",)
    breaks: ClassVar = {"integrate": "R38.3@integrate", "run": "R38.3@run"}
    check = proof = "grep -q good U1.txt"

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        """Only another result passes, and `next` asks for one."""
        if entrance == "run":
            self.host.script("U1", Script().write("U1.txt", "good\n"))
            self.expect_next_lands(stop)
            expect("the units sent", self.host.sent, ["U1", "U1"])


class Dirt(Stop):
    codes, path = ("dirty-checkout",), "src/app.py"
    breaks: ClassVar = {"integrate": "R17.2@integrate", "run": "R17.2@run"}

    def arrange(self) -> None:
        self.author()
        self.repo.write(self.path, "mine\n")

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        """`next` sets the edit aside, and the user is told where."""
        if entrance == "run":
            self.host.lab.allow("refs/stash")
            expect_notice(self.expect_next_lands(stop), "stashed", "stash@{0}")
            expect("the stashed edit", self.repo.git("show", f"stash:{self.path}"), "mine")


class Secret(Stop):
    codes, has_result = ("secret-in-output",), False
    breaks: ClassVar = {"integrate": "S9.4", "run": "S9.4"}

    def arrange(self) -> None:
        self.host.script("U1", Script().write("U1.txt", self.host.lab.sentinels.plant()))
        self.author()

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        if entrance == "run":
            self.host.script("U1", Script().write("U1.txt"))
            self.expect_through(entrance, {})


class WaveOrder(Stop):
    codes = ("wave-order",)
    breaks: ClassVar = {"integrate": "R23.3"}
    plan, unit_id, path = unit("U1") + unit("U2"), "U2", "U2.txt"

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        """`run` takes the wave in order, whatever it is told to accept."""
        self.expect_through("run", self.foreign("run"))
        expect("the last commit's files", self.repo.changed("HEAD^"), {"U2.txt"})


STOPS: dict[str, type[Stop]] = {
    "scope": Scope,
    "undoes-unit": UndoesUnit,
    "overlap": Overlap,
    "moved-head": MovedHead,
    "rewritten-file": RewrittenFile,
    "git-state": GitState,
    "edited-plan": EditedPlan,
    "failed-check": FailedCheck,
    "dirt": Dirt,
    "secret": Secret,
    "wave-order": WaveOrder,
}
