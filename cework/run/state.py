"""What a run records, and the one table of steps that a unit may take (R32).

Format 2 only adds fields, so a file of format 1 opens as it is, and is saved as format 2.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from cework.plan.editions import Fingerprint
from cework.protocol.codes import Code
from cework.protocol.errors import Refusal
from cework.protocol.records import (
    Binding,
    Claim,
    Egress,
    Policy,
    Posture,
    ProcessState,
    Source,
    State,
    Stop,
    TailOwner,
    Transport,
    Verdict,
    Verification,
    WaveSlot,
)
from cework.protocol.report import Report
from cework.repo.checkout import Place
from cework.system import secrets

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


class GitChanges(Struct):
    """What happened to the Git state that all worktrees share, while a worker was out."""

    settings: dict[str, str] = {}
    """Each that nobody has accepted yet, with a digest of what it was before."""
    refs: list[str] = []


class Job(Struct):
    """What the detached process that runs a worker says of itself."""

    format: Literal[1, 2] = 2
    state: ProcessState = "not-started"
    pid: int | None = None
    started_at: float | None = None
    ended_at: float | None = None
    failure_reason: str | None = None
    report: Report | None = None
    transport: Transport | None = None
    git_changes: GitChanges | None = None
    hard_cap: float | None = None
    idle_cap: float | None = None

    @property
    def has_ended(self) -> bool:
        return self.state not in ("not-started", "running")


class Attempt(Struct):
    attempt_id: str
    job_id: str
    base: str
    packet_digest: str
    posture: Posture
    job: Job
    transport: Transport | None = None
    removed: bool = False
    redacted: str = ""
    """The names of the secrets that were cut from its packet."""
    pinned_at: float | None = None
    """When the workspace was last pinned, if that was not as the job ended."""
    is_mended: bool = False
    """Whether the pinned result holds a person's edits."""
    left_files: bool = False
    """Whether its workspace held files that no commit took, when it was removed."""

    @property
    def has_result(self) -> bool:
        return self.transport is not None and not self.removed


class Landing(Struct):
    """A commit on the canonical branch. Until ``commit`` is set, it is only an intention."""

    prior_head: str
    tree: str | None = None
    """The tree that passed verification."""
    commit: str | None = None
    again: str | None = None
    """The command that repeats the fold-in, should it be cut short."""
    rewritten: str | None = None
    """What has become of ``commit``, after a rebase or a squash."""

    @property
    def current(self) -> str | None:
        return self.rewritten or self.commit


class Unit(Struct):
    """What a run knows of a unit that it has begun. ``PlannedUnit`` is what the plan says."""

    unit_id: str
    dependencies: list[str]
    expected_files: list[str] | None
    wave: WaveSlot | None
    attempts: list[Attempt]
    state: State = "queued"
    landing: Landing | None = None
    verification: Verification | None = None
    claim: Claim | None = None
    blocker: Stop | None = None
    taken_up: list[str] = []
    """The files that its check rewrote, and that its commit holds as rewritten."""
    undid: list[str] = []
    """The earlier units of which its result leaves nothing."""
    is_reworded: bool = False
    """Whether the plan's text for it was edited when it was too late to do it differently."""

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def commit(self) -> str | None:
        """The canonical commit that completes this unit, once there is one."""
        return self.landing.current if self.landing else None

    @property
    def is_out(self) -> bool:
        """Whether it is with its worker, or waits for its first fold-in."""
        return not self.commit and self.state not in ("preserved", "cleaned")

    @property
    def is_folding(self) -> bool:
        return self.state in ("integrated", "verified")

    @property
    def holds_output(self) -> bool:
        return not all(attempt.removed for attempt in self.attempts)

    def stopped_by(self, *codes: Code) -> bool:
        return self.blocker is not None and self.blocker.code in codes

    def move(self, state: State) -> None:
        if state != self.state and state not in TRANSITIONS[self.state]:
            reason = f"unit {self.unit_id} is {self.state} and cannot become {state}"
            raise Refusal("wrong-state", reason)
        self.state = state
        self.blocker = None

    def preserve(self, refusal: Refusal) -> None:
        """Keep the unit's output for the host to resolve, and remember why."""
        self.move("preserved")
        next = secrets.redact_text(refusal.next) if refusal.next else None
        self.blocker = Stop(refusal.code, secrets.redact_text(refusal.reason), next)


class Terms(Struct):
    """What was decided before a run began."""

    binding: Binding
    egress: Egress
    planned_units: list[str] = []
    candidates: list[Verdict] = []
    tail_owner: TailOwner = "ce-work"
    on_unavailable: Policy | None = None


class Manifest(Struct, kw_only=True):
    format: Literal[1, 2] = 2
    run_id: str
    directory: str
    place: Place
    source: Source
    terms: Terms
    revision: int = 0
    updated_at: float = 0
    replaced_by: str | None = None

    fingerprints: dict[str, Fingerprint] = {}
    """By which each planned unit is known again in an edited plan."""
    shared: list[str] = []
    done_elsewhere: list[str] = []
    ticked: list[str] = []
    """Those of ``done_elsewhere`` that the plan marks as done."""
    inherited: dict[str, Landing] = {}
    """Those of ``done_elsewhere`` that an earlier run committed."""
    units: dict[str, Unit] = {}
    collisions: int = 0

    checkpoint: Landing | None = None
    accepted_moves: dict[str, str] = {}
    """From where to where HEAD has moved with consent, other than by a unit's commit."""
    verifications: list[Verification] = []
    verified: bool = False
    touched_by_check: list[str] = []
    """Tracked files that the check is known to write without changing them."""

    hidden_edits: list[str] = []
    """Files that the last check saw edited, though an index flag hides that from Git."""
    clobbered: list[str] = []
    """Ignored files that were written or deleted during a check (E41)."""
    byproducts: list[str] = []
    """Untracked files that appeared during a check, and so are no dirt (S12)."""
    unrestored: list[str] = []
    """Tracked files that somebody else changed beside a fold-in that was rolled back."""
    turned_back: str | None = None
    """The commit to which the user tried to switch during the last check."""
    rescued: list[str] = []
    unverified: dict[str, str] = {}
    """The user's own commits and stashes that caught a unit's change in the checkout."""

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

    def wave_of(self, slot: WaveSlot, but: str) -> list[Unit]:
        """The other units of a wave."""
        others = (unit for unit in self.units.values() if unit.unit_id != but)
        return [unit for unit in others if unit.wave and unit.wave.id == slot.id]

    def landings(self) -> dict[str, Landing]:
        """The commit of each unit that has one."""
        own = {name: u.landing for name, u in self.units.items() if u.landing and u.commit}
        return self.inherited | own
