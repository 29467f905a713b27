"""What each verb answers: a word, and the keys of one line of JSON."""

from __future__ import annotations

from typing import ClassVar, Literal

from msgspec import UNSET, Struct, UnsetType

from cework.protocol.codes import Code
from cework.protocol.records import (
    Binding,
    Claim,
    Egress,
    IgnoredState,
    Notice,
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


class Reply(Struct):
    word: ClassVar[str]


# route, dispatch and carrier


class Routing(Reply):
    """Who does the work, as every routing verb says it."""

    engine: Literal["cross-model", "native"] | None
    implementation_engine_binding: Binding | None
    requested_route: str | None
    requested_model: str | None
    actual_route: str | None
    fallback_reason: str | None
    candidates: list[Verdict]
    egress: Egress | None
    activity_posture: Posture | None
    disclosure: str | None
    warnings: list[str]
    tail_owner: TailOwner
    standalone_shipping_skipped: bool
    run_id: str | None


class UnitPreview(Struct):
    unit_id: str
    title: str
    dependencies: tuple[str, ...]
    files: tuple[str, ...]


class Preview(Routing):
    units: list[UnitPreview] | UnsetType = UNSET
    waves: list[list[str]] | UnsetType = UNSET
    serialized: dict[str, str] | UnsetType = UNSET


class External(Preview):
    word = "EXTERNAL"


class Native(Preview):
    word = "NATIVE"


class Planned(Preview):
    word = "PLANNED"


class UnitOut(Struct):
    unit_id: str
    attempt_id: str
    job_id: str
    workspace: str
    packet_digest: str
    expected_files: list[str] | None


class Dispatched(Routing):
    word = "AUTHORING"
    recovery_path: str | None = None
    plan_checkpoint: str | None = None
    base: str | None = None
    units: list[UnitOut] = []
    serialized: dict[str, str] = {}
    remaining: list[str] = []
    notices: list[Notice] = []
    next: str | None = None


class NothingToDispatch(Dispatched):
    word = "NOOP"


class Carried(Reply):
    word = "CARRIER"
    carrier: str
    implementation_engine: Binding | None
    implementation_run: str | None
    plan: str
    next: str
    tail_owner: TailOwner = "caller"


# From init to a pinned result


class Ready(Reply):
    word = "READY"
    run_id: str
    revision: int
    resumed: bool
    source_kind: Literal["plan", "prompt"]
    source_digest: str
    egress: Egress
    recovery_path: str


class Checkpoint(Struct):
    commit: str | None
    prior_head: str
    tree: str | None
    path: str
    digest: str


class Checkpointed(Reply):
    word = "CHECKPOINTED"
    run_id: str
    checkpoint: Checkpoint | None
    head: str | None
    rescued: list[str]


class NothingToCheckpoint(Checkpointed):
    word = "NOOP"


class Prepared(Reply):
    word = "PREPARED"
    unit_id: str
    attempt_id: str
    base: str
    packet_path: str
    packet_digest: str
    activity_posture: Posture
    workspace: str
    resumed: bool
    notices: list[Notice]
    next: str


class Started(Reply):
    word = "AUTHORING"
    unit_id: str
    job_id: str
    resumed: bool
    next: str


class Activity(Struct):
    posture: Posture
    latest_at: float | None
    log_bytes: int
    log: str
    hard_cap_secs: float | None = None
    idle_cap_secs: float | None = None


class Milestone(Reply):
    """How an attempt is getting on, with none of its transcript (R15)."""

    unit_id: str
    attempt_id: str
    job_id: str
    process_state: ProcessState
    failure_reason: str | None
    elapsed_secs: float
    activity: Activity


class Pinned(Milestone):
    word = "INTEGRATION_PENDING"
    state: State
    transport: Transport
    unexpected_paths: list[str]
    report: Report | None


class Glance(Struct):
    """What ``units`` holds of a unit whose facts stand at the top of the reply."""

    unit_id: str
    process_state: ProcessState
    elapsed_secs: float
    activity: Activity


class UnitRunning(Milestone):
    word = "RUNNING"
    run_id: str
    units: list[Glance]
    next: str | None


class UnitPinned(Pinned):
    run_id: str
    units: list[Glance]
    notices: list[Notice]
    next: str | None


class WaveRunning(Reply):
    word = "RUNNING"
    run_id: str
    units: list[Milestone]
    next: str | None


class WavePinned(Reply):
    word = "INTEGRATION_PENDING"
    run_id: str
    units: list[Pinned]
    notices: list[Notice]
    next: str | None


# The fold-in


class Evidence(Reply):
    """What a check showed. A refusal that follows a check has these keys too."""

    verification_exit: int | None
    verification_log: str
    evidence_digest: str
    ignored_state: IgnoredState
    untracked_paths: list[str]


class UnitCommitted(Reply):
    """The check's keys are null for a unit that the host committed itself."""

    word = "UNIT_COMMITTED"
    unit_id: str
    canonical_commit: str | None
    rescued: list[str]
    resumed: bool
    notices: list[Notice]
    next: str | None
    verification_exit: int | None = None
    verification_log: str | None = None
    evidence_digest: str | None = None
    ignored_state: IgnoredState | None = None
    untracked_paths: list[str] = []


class RunVerified(Evidence):
    word = "RUN_VERIFIED"
    run_id: str
    canonical_head: str
    notices: list[Notice]


# status and receipt


class Blocker(Struct):
    """A stop that still holds a run up."""

    unit_id: str | None
    code: Code
    reason: str
    next: str | None


class AttemptStatus(Milestone):
    base: str
    packet_digest: str
    workspace: str | None
    transport: Transport | None
    report: Report | None


class UnitStatus(Struct):
    unit_id: str
    state: State
    dependencies: list[str]
    wave: WaveSlot | None
    attempts: list[AttemptStatus]
    workspace: str | None
    transport: Transport | None
    verification: Verification | None
    canonical_commit: str | None
    fallback: Claim | None
    blocker: Stop | None


class RunStatus(Reply):
    word = "STATUS"
    run_id: str
    revision: int
    repository: str
    branch: str
    source: Source
    binding: Binding
    egress: Egress
    plan_checkpoint: str | None
    complete: bool
    verifications: list[Verification]
    blockers: list[Blocker]
    rescued: list[str]
    notices: list[Notice]
    recovery_path: str
    next: str | None
    units: dict[str, UnitStatus] | UnsetType = UNSET
    unit_id: str | UnsetType = UNSET
    unit: UnitStatus | UnsetType = UNSET


class RunSummary(Reply):
    run_id: str
    branch: str
    source: str
    complete: bool
    updated_at: float
    recovery_path: str
    unit_states: dict[str, State]


class RunList(Reply):
    word = "STATUS"
    runs: list[RunSummary]
    unreadable: list[Stop]


class UnitReceipt(Struct):
    """One unit, with the worker's process kept apart from the host's verification and commit."""

    unit_id: str
    state: State
    attempts: int
    process_state: ProcessState
    activity_posture: str
    actual_route: str | None
    actual_model: str
    model_receipt_status: str
    fallback_reason: str | None
    worker_summary: str | None
    worker_evidence: list[str]
    changed_files: list[str]
    changed_count: int
    verification: Verification | None
    canonical_commit: str | None
    cleaned: bool


class Envelope(Reply, kw_only=True):
    """The receipt of a run, the same for a person and for a calling workflow. Paths are samples."""

    word = "RECEIPT"
    format: Literal[1] = 1
    status: Literal["complete", "blocked", "in-progress"]
    run_id: str
    source_kind: Literal["plan", "prompt"]
    source_digest: str
    plan_path: str | None
    plan_checkpoint: str | None
    implementation_engine_binding: Binding
    egress: Egress
    candidates: list[Verdict]
    requested_route: str
    actual_route: str | None
    requested_model: str | None
    actual_model: str
    fallback_reason: str | None
    u_ids_attempted: list[str]
    u_ids_completed: list[str]
    u_ids_remaining: list[str]
    unit_receipts: list[UnitReceipt]
    changed_files: list[str]
    changed_count: int = 0
    verification_results: list[Verification]
    untracked_paths: list[str]
    rescued: list[str]
    notices: list[Notice] = []
    blockers: list[Blocker]
    recovery_path: str | None
    tail_owner: TailOwner
    standalone_shipping_skipped: bool
    next: str | None


class PlanVerified(Envelope, kw_only=True):
    word = "RUN_VERIFIED"


# Recovery


class Action(Struct):
    unit_id: str
    action: str


class Resumed(RunSummary):
    word = "RESUMED"
    actions: list[Action]
    blockers: list[Blocker]
    rescued: list[str]
    untracked_paths: list[str]
    notices: list[Notice]
    next: str | None
    redispatched: bool = False
    applied: bool = False


class Reaped(Milestone):
    word = "REAPED"
    recovery_path: str
    next: str | None


class UnitCleaned(Reply):
    word = "CLEANED"
    unit_id: str
    resumed: bool


class RunCleaned(Reply):
    word = "CLEANED"
    run_id: str
    resumed: bool = False


class FallbackAuthorized(Reply):
    word = "FALLBACK_AUTHORIZED"
    unit_id: str
    start_native: bool
    reason: str
    claim: Claim
    next: str | None


class FallbackAlreadyAuthorized(FallbackAuthorized):
    word = "FALLBACK_ALREADY_AUTHORIZED"


class Completion(Struct):
    accepted_head: str | None
    claim: Claim | None


class FallbackCompleted(Reply):
    word = "FALLBACK_COMPLETED"
    unit_id: str
    completion: Completion
    next: str | None


# Setting up


class RouteHealth(Struct):
    route: str
    available: bool
    reason: str | None
    executable: str
    cli_version: str | None
    enforced: list[str]
    recipients: list[str]
    notes: list[str]
    activity_posture: Posture | None


class StandingPreference(Struct):
    mode: str
    candidates: list[str]
    on_unavailable: str


class Diagnosis(Reply):
    word = "DOCTOR"
    routes: list[RouteHealth]
    config: StandingPreference
    warnings: list[str]


class Installed(Reply):
    word = "INSTALLED"
    paths: list[str]


class Shielded(Reply):
    word = "SHIELDED"
    effects: list[str]
