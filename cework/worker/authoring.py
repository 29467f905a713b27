"""From a sanction to a pinned result: init, prepare, start, wait and terminalize."""

from __future__ import annotations

import os
import time
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from cework import routes
from cework.protocol.errors import Blocked, Refusal, sample
from cework.repo.checkout import Checkout, new_token
from cework.run import runs
from cework.run.runs import Run
from cework.run.state import Attempt, Job, Manifest, Source, Terms, Transport, Unit, Wave
from cework.system import private, secrets, supervisor
from cework.worker import jobs
from cework.worker.jobs import JobFiles
from cework.worker.workspace import Workspace

if TYPE_CHECKING:
    from cework.routes.capability import Qualification

PACKET_LIMIT = 1 << 20
WAVE_LIMIT = 5


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def _qualify(terms: Terms) -> Qualification:
    """The route's qualification, if it may be used on these terms (R36, R42)."""
    from cework.routes import capability

    found = capability.qualify(terms.egress.route, os.environ)
    reason = found.reason
    weak = set(terms.egress.restrictions).intersection(capability.RESTRICTIONS) - {*found.enforced}
    if found.available and weak:
        reason = f"{terms.egress.route} cannot enforce {', '.join(sorted(weak))}"
    if reason:
        raise Blocked("route-unavailable", reason, "cework doctor")
    return found


def _check_sanction(terms: Terms) -> None:
    binding, egress = terms.binding, terms.egress
    route = routes.load(egress.route)
    route.check_model(binding.model, os.environ)
    if (route.target, list(route.intermediaries)) != (binding.target, egress.intermediaries):
        reason = (
            f"route {route.name} serves target {route.target} "
            f"with intermediaries {list(route.intermediaries)}; the sanction says otherwise"
        )
        raise Refusal("bad-sanction", reason)
    if not binding.source.strip():
        raise Refusal("bad-sanction", "the binding does not name its source")
    if secrets.redact_record(terms) != terms:
        raise Refusal("secret-in-input", "the binding or the sanction holds a known secret")
    egress.sanction_source = egress.sanction_source or binding.source
    egress.exposed_material = egress.exposed_material or ["the packet", "what the worker reads"]
    egress.recipients = _qualify(terms).recipients


def init(
    run_id: str, checkout: Checkout, source: Source, terms: Terms, text: bytes
) -> tuple[Run, bool]:
    """Record a run and its sanction before any egress. Also says whether it existed already."""
    _check_sanction(terms)
    if not (run := runs.look_up(run_id, checkout.place)):
        directory = str(runs.writable_root(checkout) / run_id)
        fresh = Manifest(
            run_id=run_id, directory=directory, place=checkout.place, source=source, terms=terms
        )
        run = Run(fresh)
    _require_same(run, checkout, source, terms)
    with run.locked():
        _require_same(run, checkout, source, terms)
        resumed = run.manifest.revision > 0
        brief = run.directory / "brief.md"
        if source.kind == "prompt":
            run.manifest.source.path = str(brief)
        run.save()
        if source.kind == "prompt":
            private.write(brief, secrets.redact(text))
    return run, resumed


def _require_same(run: Run, checkout: Checkout, source: Source, terms: Terms) -> None:
    known = run.manifest
    for what, recorded, asked in (
        ("checkout or branch", known.place, checkout.place),
        ("plan or brief", (known.source.kind, known.source.digest), (source.kind, source.digest)),
        ("binding", known.terms.binding, terms.binding),
        ("sanction", known.terms.egress, terms.egress),
    ):
        if recorded != asked:
            reason = f"run {run.id} exists with another {what}; choose a new run id"
            raise Blocked("run-exists", reason, run.command("status"))


class Order(NamedTuple):
    """One attempt at one unit, as the host asks for it."""

    unit_id: str
    packet: str
    base: str = "HEAD"
    attempt_id: str = "attempt-1"
    dependencies: tuple[str, ...] = ()
    expected_files: tuple[str, ...] | None = None
    wave: Wave | None = None
    posture: Literal["incremental", "hard-only"] | None = None


def prepare(run: Run, order: Order) -> bool:
    """Make the attempt's workspace and packet. Says whether the attempt existed already."""
    runs.safe_id("unit id", order.unit_id)
    runs.safe_id("attempt id", order.attempt_id)
    packet = secrets.redact(order.packet.encode())
    if not 0 < len(packet.strip()) <= PACKET_LIMIT:
        raise Refusal("bad-packet", f"a packet holds between 1 and {PACKET_LIMIT} bytes")
    unit = run.manifest.units.get(order.unit_id)
    resumed = unit is not None and unit.attempt.attempt_id == order.attempt_id
    if unit and resumed:
        base = order.base if order.base != "HEAD" else unit.attempt.base
        asked = (digest(packet), run.checkout.git.resolve(base))
        if asked != (unit.attempt.packet_digest, unit.attempt.base):
            reason = f"{order.attempt_id} of {unit.unit_id} has another packet or base"
            raise Refusal("attempt-exists", reason, run.command("status", unit_id=unit.unit_id))
    else:
        unit = _add_attempt(run, unit, order, digest(packet))
    if is_unstarted(run, unit):
        workspace = Workspace(run, unit)
        workspace.make_home()
        private.write(workspace.packet, packet)
        if not workspace.is_ready:
            workspace.create()
    return resumed


def is_unstarted(run: Run, unit: Unit) -> bool:
    """Whether the unit waits for a job. One whose start was cut short is `authoring` already."""
    waiting = unit.state in ("queued", "authoring")
    return waiting and JobFiles(run, unit.attempt).observe().state == "not-started"


def _add_attempt(run: Run, unit: Unit | None, order: Order, packet_digest: str) -> Unit:
    from cework.foldin.reconcile import integration_lock

    manifest = run.manifest
    with integration_lock(run):
        head = run.checkout.require_clean(manifest.byproducts).head
    if order.base not in ("HEAD", head) and run.checkout.git.resolve(order.base) != head:
        raise Blocked("head-moved", f"the base must be the checkout's HEAD, {head}", head=head)
    if unit:
        _require_retryable(run, unit, order)
    require_dependencies(run, order.dependencies)
    _require_room_in_wave(run, order, head)
    incremental = order.posture != "hard-only" and _qualify(manifest.terms).incremental
    posture: Literal["incremental", "hard-only"] = "incremental" if incremental else "hard-only"
    attempt = Attempt(order.attempt_id, new_token(), head, packet_digest, posture, Job())
    expected = None if order.expected_files is None else list(order.expected_files)
    earlier = unit.attempts if unit else []
    if unit:
        unit.move("queued")
    unit = Unit(order.unit_id, [*order.dependencies], expected, order.wave, [*earlier, attempt])
    manifest.units[unit.unit_id] = unit
    manifest.verified = False
    run.save()
    return unit


def _require_retryable(run: Run, unit: Unit, order: Order) -> None:
    sync(run, unit)
    if unit.commit or unit.claim:
        problem = "is already done" if unit.commit else "is being implemented natively"
    elif unit.state not in ("preserved", "cleaned"):
        problem = f"is {unit.state}, so it cannot have a second attempt yet"
    elif any(attempt.attempt_id == order.attempt_id for attempt in unit.attempts):
        problem = f"has had an attempt called {order.attempt_id}"
    elif set(order.dependencies) != set(unit.dependencies):
        problem = f"depends on {unit.dependencies}, which a retry cannot change"
    else:
        return
    next = run.command("status", unit_id=unit.unit_id)
    raise Refusal("cannot-retry", f"unit {unit.unit_id} {problem}", next)


def require_dependencies(run: Run, dependencies: tuple[str, ...]) -> None:
    units = run.manifest.units
    if pending := [name for name in dependencies if name not in units or not units[name].commit]:
        reason = f"{', '.join(pending)} must be committed first"
        raise Blocked("dependency-pending", reason, run.command("status"), units=pending)


def siblings(run: Run, wave: Wave | None, unit_id: str) -> list[Unit]:
    return [
        unit
        for unit in run.manifest.units.values()
        if wave and unit.wave and unit.wave.id == wave.id and unit.unit_id != unit_id
    ]


def _require_room_in_wave(run: Run, order: Order, base: str) -> None:
    others = siblings(run, order.wave, order.unit_id)
    if len(others) >= WAVE_LIMIT:
        raise Refusal("bad-wave", f"a wave holds at most {WAVE_LIMIT} units")
    for other in others:
        if other.wave == order.wave:
            raise Refusal("bad-wave", f"{other.unit_id} has that position in the wave")
        if other.attempt.base != base and order.unit_id not in run.manifest.units:
            raise Refusal("bad-wave", f"the wave began at {other.attempt.base}; start another")


def start(run: Run, unit: Unit) -> bool:
    """Start the unit's job unless it has been started. Says whether it had been."""
    workspace, attempt = Workspace(run, unit), unit.attempt
    if not is_unstarted(run, unit):
        return True
    supervisor.hard_cap()
    supervisor.idle_cap()
    if not (workspace.is_ready and workspace.packet.exists()):
        reason = f"the workspace of {unit.unit_id} is not ready; repeat `prepare` or `dispatch`"
        raise Blocked("not-prepared", reason, run.command("dispatch", unit_id=unit.unit_id))
    if not workspace.is_at_base:
        reason = f"{workspace.path} is no longer at the recorded base, {attempt.base}"
        raise Blocked("workspace-moved", reason, run.command("reap", unit_id=unit.unit_id))
    workspace.make_home()
    if digest(private.read(workspace.packet)) != attempt.packet_digest:
        raise Refusal("digest-mismatch", f"{workspace.packet} has changed since it was prepared")
    try:
        executable = _qualify(run.manifest.terms).executable
    except Blocked as refusal:
        attempt.job = Job(state="failed", failure_reason=refusal.reason)
        unit.preserve(refusal)
        run.save()
        raise
    unit.move("authoring")
    run.save()
    jobs.launch(run, unit, executable)
    return False


def wait(run: Run, units: list[Unit], max_secs: float) -> bool:
    """Whether the units' jobs have all ended within ``max_secs``. It needs no lock."""
    deadline = time.monotonic() + max_secs
    return not any(
        JobFiles(run, unit.attempt).is_live(max(deadline - time.monotonic(), 0)) for unit in units
    )


def sync(run: Run, unit: Unit) -> None:
    """If the unit's job has ended, record its result or why it has none."""
    if unit.state == "authoring":
        job = JobFiles(run, unit.attempt).observe()
        if job.state not in ("not-started", "running"):
            if job.state == "died-without-result":
                supervisor.stop(unit.attempt.job_id)
            unit.attempt.job = job
            _record_result(run, unit)


def _record_result(run: Run, unit: Unit) -> None:
    attempt, report = unit.attempt, unit.attempt.job.report
    retry = run.command("dispatch", "--retry", unit_id=unit.unit_id)
    try:
        if attempt.job.state != "done" or report is None:
            raise Blocked(attempt.job.state, attempt.job.failure_reason or "the job failed")
        if report.status != "completed":
            code = "worker-blocked" if report.status == "blocked" else "scope-expansion"
            raise Blocked(code, f"the worker stopped short: {report.summary}")
        run.checkout.remove_our_stale_locks()
        attempt.transport = attempt.job.transport or Workspace(run, unit).pin()
        attempt.job.transport = None
        unit.move("integration-pending")
    except Blocked as refusal:
        if refusal.code == "git-failed":
            raise  # no verdict on the output: the unit stays as it is, to be tried again
        refusal.next = retry
        unit.preserve(refusal)
    run.save()


def terminalize(run: Run, unit: Unit) -> Transport:
    """The unit's pinned result, or a refusal that says why there is none."""
    attempt = unit.attempt
    if unit.state == "preserved" and not attempt.transport and attempt.job.state == "done":
        _record_result(run, unit)  # the user may have mended the workspace
    sync(run, unit)
    if attempt.transport and (unit.commit or not attempt.removed):
        return attempt.transport
    job = JobFiles(run, attempt).observe()
    code, reason, next = "abandoned", "its output was abandoned", run.command("status")
    if unit.blocker:
        code, reason, next = msgspec.structs.astuple(unit.blocker)
    elif job.state == "running":
        code, reason = "job-running", "its worker is still running"
        next = run.command("wait", unit_id=unit.unit_id, max_secs=60)
    elif job.state == "not-started":
        code, reason, next = "not-started", "its job has not started", start_command(run, unit)
    raise Blocked(
        *(code, f"unit {unit.unit_id} has no result: {reason}", next),
        unit_id=unit.unit_id,
        job_id=attempt.job_id,
        process_state=job.state,
        failure_reason=job.failure_reason or reason,
        terminal_status=job.report and job.report.status,
        summary=job.report and job.report.summary,
        requested_paths=sample(job.report.requested_paths if job.report else ()),
        recovery_path=str(Workspace(run, unit).path),
    )


def start_command(run: Run, unit: Unit) -> str:
    attempt = unit.attempt
    return run.command(
        "start",
        unit_id=unit.unit_id,
        attempt_id=attempt.attempt_id,
        input_digest=attempt.packet_digest,
    )


def read_limited(path: Path, what: str, limit: int) -> bytes:
    """A file that the host hands us, refused at once if it is missing or too large."""
    if not path.is_file():
        raise Refusal("no-such-file", f"the {what} {path} is not a file")
    if path.stat().st_size > limit:
        raise Refusal("too-large", f"the {what} {path} is over the limit of {limit} bytes")
    return path.read_bytes()
