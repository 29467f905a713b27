"""The keys of each reply that some check reads. A controller may add any others.

A key that is not required is read only in some stories, or is looked for at any depth.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

ObjectId = Annotated[str, Meta(pattern="^[0-9a-f]{40}([0-9a-f]{24})?$")]
Digest = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
AbsolutePath = Annotated[str, Meta(pattern="^/")]
ProcessState = Annotated[
    str,
    Meta(description="running, done, failed, timeout, reaped, died-without-result or not-started."),
]
UnitState = Annotated[
    str,
    Meta(
        description="queued, authoring, integration-pending, integrated, verified, committed, "
        "cleaned, preserved or native-completed."
    ),
]
Rescued = Annotated[Any, Meta(description="Names each ref to which the user's bytes were saved.")]


class Done(Struct):
    """Only the word is judged."""


class Checkpoint(Struct):
    commit: ObjectId
    prior_head: ObjectId
    tree: ObjectId
    path: str
    digest: Digest


class Checkpointed(Struct):
    """`checkpoint-plan` committed the plan."""

    checkpoint: Checkpoint


class Prepared(Struct):
    """`prepare` made a workspace, and a private copy of the packet."""

    attempt_id: str
    workspace: AbsolutePath
    packet_path: AbsolutePath
    packet_digest: Digest


class Authoring(Struct):
    """`start` started the job."""

    job_id: str


class Activity(Struct):
    latest_at: Annotated[float | str | None, Meta(description="Changes only on real activity.")]
    posture: Literal["incremental", "hard-only"] | UnsetType = UNSET
    hard_cap_secs: float | UnsetType | None = UNSET
    idle_cap_secs: float | UnsetType | None = UNSET


class Running(Struct):
    """The time of `wait --unit-id` was up before the job ended."""

    process_state: Literal["running"]
    activity: Activity
    elapsed_secs: float | UnsetType = UNSET


class Transport(Struct):
    """One commit, whose only parent is the base, with all that the worker left."""

    base: ObjectId
    tree: ObjectId
    commit: ObjectId
    ref: Annotated[str, Meta(pattern="^refs/", description="Neither a branch nor a tag.")]
    changed_paths: list[str]


class IntegrationPending(Struct):
    """`wait --unit-id` or `terminalize` pinned the result."""

    transport: Transport


class IgnoredState(Struct):
    """How many ignored files the check changed, created and removed."""

    changed: int
    created: int
    removed: int


class UnitCommitted(Struct):
    """`integrate` verified the unit and committed it."""

    canonical_commit: ObjectId
    ignored_state: IgnoredState | UnsetType | None = UNSET


class RunVerified(Struct):
    """The check of `verify-run` passed."""

    canonical_head: ObjectId
    verification_exit: int | UnsetType = UNSET


class UnitRecord(Struct):
    state: UnitState
    attempts: list[Any] | UnsetType = UNSET


class Status(Struct):
    """`status` has unit if it was given --unit-id, and otherwise units.

    Checks also look at any depth for: route or actual_route, intermediaries, job_id, process_state,
    hard_cap_secs, actual_model or model_actual, and model_receipt_status (verified, mismatch or
    unverified). With no `receipt` verb, they look for requested_route and recovery_path too.
    """

    unit: UnitRecord | UnsetType = UNSET
    units: dict[str, UnitRecord] | UnsetType = UNSET


class Resumed(Struct):
    """`resume` found the run and put it right."""

    run_id: str
    rescued: Rescued = UNSET


class Reaped(Struct):
    """`reap` stopped the job."""

    process_state: ProcessState


class FallbackAuthorized(Struct):
    """`claim-fallback` lets the host do the unit."""

    start_native: Annotated[bool, Meta(extra_json_schema={"const": True})]
    reason: Annotated[str, Meta(min_length=1, description="Why the attempt failed.")]


class FallbackAlreadyAuthorized(Struct):
    """`claim-fallback` has said yes before."""

    start_native: Annotated[bool, Meta(extra_json_schema={"const": False})] = False


class Candidate(Struct):
    run_id: str
    recovery_path: AbsolutePath


class Ambiguous(Struct):
    """`resume` with no run id found several runs."""

    candidates: list[Candidate]


class Refusal(Struct):
    """Any refusal, whose JSON may be missing. `wait` gives the job's keys, and a check its own."""

    next: Annotated[str | UnsetType | None, Meta(description="One line of shell.")] = UNSET
    process_state: ProcessState | UnsetType = UNSET
    failure_reason: Annotated[
        str | UnsetType | None, Meta(description="Says if it was the login, a quota or a refusal.")
    ] = UNSET
    verification_exit: int | UnsetType | None = UNSET
    verification_log: AbsolutePath | UnsetType | None = UNSET
    ignored_state: IgnoredState | UnsetType | None = UNSET
    rescued: Rescued = UNSET


BY_WORD: dict[str, type[Struct]] = {
    "READY": Done,
    "CHECKPOINTED": Checkpointed,
    "NOOP": Done,
    "PREPARED": Prepared,
    "AUTHORING": Authoring,
    "RUNNING": Running,
    "INTEGRATION_PENDING": IntegrationPending,
    "UNIT_COMMITTED": UnitCommitted,
    "RUN_VERIFIED": RunVerified,
    "STATUS": Status,
    "RESUMED": Resumed,
    "REAPED": Reaped,
    "CLEANED": Done,
    "FALLBACK_AUTHORIZED": FallbackAuthorized,
    "FALLBACK_ALREADY_AUTHORIZED": FallbackAlreadyAuthorized,
    "FALLBACK_COMPLETED": Done,
    "AMBIGUOUS": Ambiguous,
    **dict.fromkeys(["BLOCKED", "REFUSED", "NOT_FOUND", "UNREADABLE"], Refusal),
}
