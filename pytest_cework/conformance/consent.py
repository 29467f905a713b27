"""A stopped fold-in, as a scene in which flags of consent can be tried."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import ClassVar

from pytest_cework import Lab, Labs, Reply
from pytest_cework.conformance.planning import (
    Host,
    expect,
    expect_keys,
    expect_stop,
    unit,
)
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.repos import PLAN

Flags = Mapping[str, object]


class Stop:
    """A unit whose result is pinned and cannot land.

    `integrate` is tried first. What lifts the stop there is shown by a check that sees the change
    and then fails, so that the same result is still there for `run`.
    """

    codes: ClassVar[tuple[str, ...]]
    breaks: ClassVar[Mapping[str, str]]
    """By entrance: the obligation that is broken if the stop does not hold."""
    own: ClassVar[tuple[str, ...]] = ()
    """The flags that lift it, given the right value."""
    has_result = True
    """Without one, `run` has the unit authored again."""
    plan, unit_id, path, check = unit("U1"), "U1", "U1.txt", "true"
    proof = "test -f U1.txt"
    """A check that passes only with the whole change applied."""

    def __init__(self, lab: Lab) -> None:
        self.host = Host.routing(lab, self.plan)
        self.repo = self.host.repo
        self.shown: dict[str, Reply] = {}
        """By entrance: the refusal that came with no flag given."""
        self.arrange()

    def arrange(self) -> None:
        self.author()

    def author(self) -> Reply:
        self.run = self.host.handle(self.host.dispatch(use="codex").expect("AUTHORING"))
        return self.run.call("wait", max_secs=50)

    def attempt(self, entrance: str, flags: Flags, check: str = "") -> Reply:
        if entrance == "run":
            return self.host.run(verify=check or self.check, **flags)
        return self.run.unit(self.unit_id).integrate(["sh", "-c", check or self.check], **flags)

    def expect_held(self, entrance: str, flags: Flags) -> Reply:
        __tracebackhide__ = True
        before, sent = self.repo.snapshot(), self.host.sent
        reply = expect_stop(self.attempt(entrance, flags), *self.codes)
        self.repo.assert_unchanged(before)
        if self.has_result:
            expect("the units sent", self.host.sent, sent)
        return reply

    def foreign(self, entrance: str) -> dict[str, object]:
        """Every other flag of consent, with the value that comes nearest to fitting."""
        path = f"{self.unit_id}:{self.path}" if entrance == "run" else self.path
        flags: dict[str, object] = {"accept_scope": True, "accept_path": path, "take_up": path}
        flags["accept_head"] = self.repo.head
        if entrance == "run":
            flags["accept_plan"] = digest(self.repo / PLAN)[:12]
        else:
            flags |= {"accept_overlap": True, "allowed_head": self.repo.head}
        return {name: value for name, value in flags.items() if name not in self.own}

    def expect_near_misses_held(self, entrance: str, stop: Reply) -> None:
        """Try the stop's own flags with wrong values."""

    def expect_lifted(self, entrance: str, stop: Reply) -> None:
        self.expect_through(entrance, {})

    def expect_through(self, entrance: str, flags: Flags) -> None:
        __tracebackhide__ = True
        if entrance == "run":
            self.attempt(entrance, flags, self.proof).expect("RUN_VERIFIED")
            return
        reply = self.attempt(entrance, flags, f"{self.proof} && exit 7")
        expect_keys("the check", expect_stop(reply, "verification-failed"), verification_exit=7)

    def expect_next_lands(self, stop: Reply) -> Reply:
        __tracebackhide__ = True
        reply = self.host.follow(stop["next"]).expect("RUN_VERIFIED")
        proved = self.host.lab.sandbox.run(["sh", "-c", self.proof], cwd=self.repo.path)
        expect(f"the status of `{self.proof}`", proved.returncode, 0)
        return reply


class Stage:
    """One lab for a stop. A part that fails may have spent it, so the next gets a new one."""

    def __init__(self, labs: Labs, stack: ExitStack, kind: type[Stop]) -> None:
        self._labs, self._stack, self._kind = labs, stack, kind
        self._scene: Stop | None = self._open()

    def _open(self) -> Stop:
        return self._kind(self._stack.enter_context(self._labs.open()))

    @contextmanager
    def scene(self) -> Iterator[Stop]:
        scene = self._scene = self._scene or self._open()
        try:
            yield scene
        except AssertionError:
            scene.host.lab.failed, self._scene = True, None
            raise
