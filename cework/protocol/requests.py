"""What each verb is asked. A field is the flag of the same name.

The command line turns flags into one of these, and ``command`` turns one back: that is how every
``next`` is written.
"""

from __future__ import annotations

from typing import ClassVar, Literal, Self

from msgspec import NODEFAULT, Struct, structs

from cework.protocol import shell
from cework.protocol.records import CallerMode, Policy, Posture

MAX_WORKERS = 5


class Request(Struct, frozen=True, kw_only=True):
    verb: ClassVar[str]
    positional: ClassVar[tuple[str, ...]] = ()

    def but(self, **changes: object) -> Self:
        return structs.replace(self, **changes)

    def command(self) -> str:
        """The command line that makes this request."""
        words = [getattr(self, name) for name in self.positional]
        for field in structs.fields(self):
            value = getattr(self, field.name)
            is_given = field.default is NODEFAULT or value != field.default
            if is_given and field.name not in (*self.positional, "check"):
                words += _flag(field.name, value)
        if isinstance(self, Integrate | VerifyRun):
            words += ["--", *self.check]
        return shell.line("cework", self.verb, *words)


def _flag(name: str, value: object) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is True:
        return [flag]
    if isinstance(value, tuple):
        return [word for item in value for word in _flag(name, item)]
    if str(value).startswith("-"):
        return [f"{flag}={value}"]
    return [flag, str(value)]


# A plan, from its route to its last commit


class PlanRequest(Request, frozen=True, kw_only=True):
    """Which work, for whom, in which run."""

    plan: str | None = None
    brief: str | None = None
    carrier: str | None = None
    use: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    standing_use: tuple[str, ...] = ()
    standing_only: tuple[str, ...] = ()
    host: str | None = None
    exclude: tuple[str, ...] = ()
    restrict: tuple[str, ...] = ()
    caller_mode: CallerMode = "interactive"
    on_unavailable: Policy | None = None
    repo: str = "."
    run_id: str | None = None
    replace_run: str | None = None
    accept_plan: str | None = None
    done: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()


class Route(PlanRequest, frozen=True, kw_only=True):
    verb = "route"


class Dispatch(PlanRequest, frozen=True, kw_only=True):
    verb = "dispatch"
    unit_id: tuple[str, ...] = ()
    retry: bool = False
    note: str = ""


class RunPlan(PlanRequest, frozen=True, kw_only=True):
    verb = "run"
    positional = ("plan",)
    verify: str | None = None
    commit_message: str = "{title}"
    jobs: int | None = None
    dry_run: bool = False
    json: bool = False
    retry: bool = False
    accept_scope: bool = False
    accept_path: tuple[str, ...] = ()
    accept_head: str | None = None
    take_up: tuple[str, ...] = ()
    take_up_as: str | None = None


class Carry(Request, frozen=True, kw_only=True):
    verb = "carrier"
    positional = ("action", "text")
    action: Literal["parse", "write"]
    text: str
    use: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    source: str = "caller"
    run_id: str | None = None


# One step at a time


class Init(Request, frozen=True, kw_only=True):
    verb = "init"
    run_id: str
    repo: str
    plan: str | None = None
    prompt_brief: str | None = None
    plan_digest: str
    binding_json: str
    egress_json: str


class CheckpointPlan(Request, frozen=True, kw_only=True):
    verb = "checkpoint-plan"
    run_id: str


class UnitRequest(Request, frozen=True, kw_only=True):
    run_id: str
    unit_id: str


class Prepare(UnitRequest, frozen=True, kw_only=True):
    verb = "prepare"
    base: str
    packet: str
    attempt_id: str = "attempt-1"
    activity_posture: Posture | None = None
    dependency: tuple[str, ...] = ()
    wave_id: str | None = None
    wave_position: int = 0


class Start(UnitRequest, frozen=True, kw_only=True):
    verb = "start"
    attempt_id: str
    input_digest: str


class Wait(Request, frozen=True, kw_only=True):
    verb = "wait"
    run_id: str
    unit_id: str | None = None
    max_secs: float = 60


class Terminalize(UnitRequest, frozen=True, kw_only=True):
    verb = "terminalize"


class Integrate(UnitRequest, frozen=True, kw_only=True):
    verb = "integrate"
    commit_message: str
    verification_summary: str = "the unit's check"
    allowed_head: tuple[str, ...] = ()
    accept_scope: bool = False
    accept_path: tuple[str, ...] = ()
    accept_overlap: bool = False
    accept_head: str | None = None
    take_up: tuple[str, ...] = ()
    take_up_as: str | None = None
    check: tuple[str, ...]


class VerifyRun(Request, frozen=True, kw_only=True):
    verb = "verify-run"
    run_id: str
    verification_summary: str = "the plan's check"
    check: tuple[str, ...]


# Looking, and putting right


class ShowStatus(Request, frozen=True, kw_only=True):
    verb = "status"
    run_id: str | None = None
    unit_id: str | None = None
    repo: str | None = None


class ShowReceipt(Request, frozen=True, kw_only=True):
    verb = "receipt"
    run_id: str


class Resume(Request, frozen=True, kw_only=True):
    verb = "resume"
    run_id: str | None = None
    repo: str | None = None
    plan_digest: str | None = None
    accept_git_state: str | None = None
    move_to: str | None = None


class Reap(UnitRequest, frozen=True, kw_only=True):
    verb = "reap"


class Cleanup(Request, frozen=True, kw_only=True):
    verb = "cleanup"
    run_id: str
    unit_id: str | None = None
    abandon: bool = False
    expect_transport: str | None = None
    expect_job: str | None = None


class ClaimFallback(UnitRequest, frozen=True, kw_only=True):
    verb = "claim-fallback"
    caller_mode: CallerMode
    on_unavailable: Policy | None = None


class CompleteFallback(UnitRequest, frozen=True, kw_only=True):
    verb = "complete-fallback"
    accepted_head: str
    evidence_digest: str
    summary: str


class Shield(Request, frozen=True, kw_only=True):
    verb = "shield"
    repo: str = "."
    plan: str | None = None


# Setting up


class Doctor(Request, frozen=True, kw_only=True):
    verb = "doctor"
    repo: str = "."
    json: bool = False


class Skill(Request, frozen=True, kw_only=True):
    verb = "skill"
    positional = ("action",)
    action: Literal["install"]
    host: tuple[str, ...] = ()
    project: bool = False
    force: bool = False


class Schema(Request, frozen=True, kw_only=True):
    verb = "schema"
    positional = ("name",)
    name: str
