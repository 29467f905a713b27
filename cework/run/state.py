"""What a run records, and the one table of steps that a unit may take (R32)."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from cework.protocol.errors import Refusal
from cework.protocol.report import Report

State = Literal[
    "queued",
    "authoring",
    "integration-pending",
    "integrated",
    "verified",
    "committed",
    "cleaned",
    "preserved",
    "native-completed",
]
ProcessState = Literal[
    "not-started", "running", "done", "failed", "timeout", "reaped", "died-without-result"
]

TRANSITIONS: dict[State, tuple[State, ...]] = {
    "queued": ("authoring", "preserved"),
    "authoring": ("integration-pending", "preserved"),
    "integration-pending": ("integrated", "preserved"),
    "integrated": ("verified", "preserved"),
    "verified": ("committed", "preserved"),
    "committed": ("cleaned",),
    "preserved": ("queued", "integration-pending", "integrated", "cleaned", "native-completed"),
    "cleaned": ("queued", "native-completed"),
    "native-completed": (),
}


class Binding(Struct, forbid_unknown_fields=True):
    """Who asked for which target, and how strongly (R8)."""

    mode: Literal["prefer", "require"]
    target: str
    model: str | None
    source: str


class Egress(Struct, forbid_unknown_fields=True):
    """The sanction, recorded before anything leaves the host (R42)."""

    route: str
    intermediaries: list[str]
    restrictions: list[str]
    sanction_source: str = ""
    exposed_material: list[str] | str = []
    recipients: list[str] = []


class Source(Struct):
    """The plan or prompt brief that a run implements."""

    kind: Literal["plan", "prompt"]
    path: str
    digest: str


class Place(Struct):
    """The canonical checkout, and the branch that was checked out in it."""

    top: str
    git_dir: str
    common_dir: str
    branch: str


class Transport(Struct):
    """One commit on the base that holds all of a worker's output (R37). Paths are samples."""

    base: str
    tree: str
    commit: str
    ref: str
    changed_count: int
    changed_paths: list[str]
    unexpected_paths: list[str]
    ignored_output: list[str]


class Job(Struct):
    """What a detached job says of itself. Only the job writes this."""

    format: Literal[1] = 1
    state: ProcessState = "not-started"
    pid: int | None = None
    started_at: float | None = None
    ended_at: float | None = None
    failure_reason: str | None = None
    report: Report | None = None
    transport: Transport | None = None


class Attempt(Struct):
    attempt_id: str
    job_id: str
    base: str
    packet_digest: str
    posture: Literal["incremental", "hard-only"]
    job: Job
    transport: Transport | None = None
    removed: bool = False


class Wave(Struct):
    id: str
    position: int


class IgnoredState(Struct):
    """What a check did to ignored files: counted, never undone (E41)."""

    before: int
    after: int
    changed: int
    created: int
    removed: int
    sample: list[str]


class Verification(Struct):
    summary: str
    head: str
    exit: int | None
    evidence_digest: str
    log: str
    ignored_state: IgnoredState
    untracked_paths: list[str]
    passed: bool = False


class Landing(Struct):
    """A commit on the canonical branch. Until ``commit`` is set, it is only an intention."""

    prior_head: str
    tree: str | None = None
    """The tree that passed verification."""
    commit: str | None = None
    again: str | None = None
    """The command that repeats the fold-in, should it be cut short."""


class Claim(Struct):
    """The one permission to implement a unit natively (KTD11)."""

    caller_mode: str
    canonical_head: str
    reason: str
    evidence_digest: str | None = None
    summary: str | None = None


class Blocker(Struct):
    code: str
    reason: str
    next: str | None


class Unit(Struct):
    unit_id: str
    dependencies: list[str]
    expected_files: list[str] | None
    wave: Wave | None
    attempts: list[Attempt]
    state: State = "queued"
    landing: Landing | None = None
    verification: Verification | None = None
    claim: Claim | None = None
    blocker: Blocker | None = None

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def commit(self) -> str | None:
        """The canonical commit that completes this unit, once there is one."""
        return self.landing.commit if self.landing else None

    def move(self, state: State) -> None:
        if state != self.state and state not in TRANSITIONS[self.state]:
            raise Refusal(
                "wrong-state", f"unit {self.unit_id} is {self.state} and cannot become {state}"
            )
        self.state = state
        self.blocker = None

    def preserve(self, refusal: Refusal) -> None:
        """Keep the unit's output for the host to resolve, and remember why."""
        self.move("preserved")
        self.blocker = Blocker(refusal.code, refusal.reason, refusal.next)


class Terms(Struct):
    """What was decided before a run began."""

    binding: Binding
    egress: Egress
    planned_units: list[str] = []
    candidates: list[dict[str, Any]] = []
    tail_owner: Literal["ce-work", "caller"] = "ce-work"
    on_unavailable: Literal["native", "stop"] | None = None


class Manifest(Struct, kw_only=True):
    format: Literal[1] = 1
    run_id: str
    directory: str
    place: Place
    source: Source
    terms: Terms
    revision: int = 0
    updated_at: float = 0
    checkpoint: Landing | None = None
    units: dict[str, Unit] = {}
    done_elsewhere: list[str] = []
    shared: list[str] = []
    collisions: int = 0
    verifications: list[Verification] = []
    verified: bool = False
    byproducts: list[str] = []
    unrestored: list[str] = []
    rescued: list[str] = []
    # The peer's discovery rejects a whole shared run root over one manifest that lacks these.
    schema_version: int = 1
    repository: dict[str, str] = {}
    branch: dict[str, str] = {}
    plan: dict[str, str] = {}

    def unfinished_units(self) -> list[str]:
        done = {name for name, unit in self.units.items() if unit.commit}
        done.update(set(self.done_elsewhere) - set(self.units))
        wanted = dict.fromkeys([*self.terms.planned_units, *self.units])
        return [name for name in wanted if name not in done]

    @property
    def complete(self) -> bool:
        return self.verified and not self.unfinished_units()
