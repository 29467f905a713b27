"""The facts that replies show and that a run also stores."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from cework.protocol.codes import Code

Mode = Literal["prefer", "require"]
CallerMode = Literal["interactive", "headless"]
Policy = Literal["native", "stop"]
Posture = Literal["incremental", "hard-only"]
TailOwner = Literal["ce-work", "caller"]
Outcome = Literal["selected", "unavailable", "excluded", "same-host", "not-tried"]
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


class Binding(Struct, forbid_unknown_fields=True):
    """Who asked for which target, and how strongly (R8)."""

    mode: Mode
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
    cooperative: list[str] = []
    """The restrictions that the worker is told of, and that nothing enforces."""


class Verdict(Struct):
    """What became of one candidate route."""

    route: str
    model: str | None
    outcome: Outcome
    reason: str | None = None


class Source(Struct):
    """The plan or prompt brief that a run implements."""

    kind: Literal["plan", "prompt"]
    path: str
    digest: str


class WaveSlot(Struct):
    """The wave that a unit belongs to, and its turn in it."""

    id: str
    position: int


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
    unexpected_count: int = 0
    ignored_count: int = 0


class IgnoredState(Struct):
    """What a check did to ignored files: counted, never undone (E41)."""

    before: int
    after: int
    changed: int
    created: int
    removed: int
    sample: list[str]


class Verification(Struct):
    """One run of a check."""

    summary: str
    head: str
    exit: int | None
    evidence_digest: str
    log: str
    ignored_state: IgnoredState
    untracked_paths: list[str]
    passed: bool = False
    tree: str | None = None
    command: str | None = None
    directory: str | None = None


class Claim(Struct):
    """The one permission to implement a unit natively (KTD11)."""

    caller_mode: str
    canonical_head: str
    reason: str
    evidence_digest: str | None = None
    summary: str | None = None


class Stop(Struct):
    """What every refusal says, and what a unit remembers of its last one."""

    code: Code
    reason: str
    next: str | None


class Notice(Struct):
    """Something that the user must be told, whether the command succeeds or not (S1, S2)."""

    kind: Literal[
        "changed",
        "kept",
        "left out",
        "rescued",
        "running",
        "stashed",
        "untracked",
        "unverified",
        "warning",
    ]
    text: str
    command: str | None = None
    """What deals with it."""
