"""Preparing and starting one attempt at one unit (R12, R13)."""

from __future__ import annotations

from hashlib import sha256
from typing import NamedTuple

from cework.foldin.reconcile import clean_head
from cework.protocol import requests
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.ids import new_token, safe_id
from cework.protocol.records import Posture, WaveSlot
from cework.protocol.requests import MAX_WORKERS
from cework.protocol.text import listing
from cework.routing import sanction
from cework.run.runs import Run
from cework.run.state import Attempt, Job, Unit
from cework.system import caps, private, secrets
from cework.worker import detached, jobs, results, transport, worktrees
from cework.worker.workspace import Workspace

PACKET_LIMIT = 1 << 20


class Order(NamedTuple):
    """One attempt at one unit, as it is asked for."""

    unit_id: str
    packet: str
    base: str = "HEAD"
    attempt_id: str = "attempt-1"
    dependencies: tuple[str, ...] = ()
    expected_files: tuple[str, ...] | None = None
    wave: WaveSlot | None = None
    posture: Posture | None = None


def digest_of(packet: str) -> str:
    """The digest of a packet as it is stored and sent."""
    return sha256(secrets.redact(packet.encode())).hexdigest()


def prepare(run: Run, order: Order) -> bool:
    """Make the attempt's workspace and packet. Says whether the attempt existed already."""
    safe_id("unit id", order.unit_id)
    safe_id("attempt id", order.attempt_id)
    packet = secrets.redact(order.packet.encode())
    if not 0 < len(packet.strip()) <= PACKET_LIMIT:
        raise Refusal("bad-packet", f"a packet holds between 1 and {PACKET_LIMIT} bytes")
    unit = run.manifest.units.get(order.unit_id)
    existed = unit is not None and unit.attempt.attempt_id == order.attempt_id
    if unit and existed:
        _require_same_attempt(run, unit, order)
    else:
        unit = _add_attempt(run, order)
    if jobs.is_unstarted(run, unit):
        workspace = Workspace(run, unit)
        was_intact = workspace.is_intact
        workspace.make_home()
        if was_intact:
            _require_at_base(workspace)
            require_unedited(run, unit)
        else:
            worktrees.discard(workspace)
        private.write(workspace.packet, packet)
        if not was_intact:
            worktrees.create(workspace)
    return existed


def _require_same_attempt(run: Run, unit: Unit, order: Order) -> None:
    attempt = unit.attempt
    base = attempt.base if order.base == "HEAD" else run.checkout.git.resolve(order.base)
    if (digest_of(order.packet), base) != (attempt.packet_digest, attempt.base):
        reason = f"{order.attempt_id} of {unit.unit_id} has another packet or base"
        raise Refusal("attempt-exists", reason, _status_of(run, unit))


def _add_attempt(run: Run, order: Order) -> Unit:
    manifest, head = run.manifest, clean_head(run)
    if order.base not in ("HEAD", head) and run.checkout.git.resolve(order.base) != head:
        raise Blocked("head-moved", f"the base must be the checkout's HEAD, {head}", head=head)
    earlier = manifest.units.get(order.unit_id)
    if earlier:
        _require_retryable(run, earlier, order)
    _require_dependencies(run, order)
    _require_room_in_wave(run, order, head)
    attempt = Attempt(
        attempt_id=order.attempt_id,
        job_id=new_token(),
        base=head,
        packet_digest=digest_of(order.packet),
        posture=_posture(run, order),
        job=Job(),
        redacted=secrets.names(secrets.found_in(order.packet.encode())),
    )
    expected = None if order.expected_files is None else list(order.expected_files)
    unit = Unit(order.unit_id, list(order.dependencies), expected, order.wave, [attempt])
    if earlier:
        earlier.move("queued")
        unit.attempts[:0] = earlier.attempts
    manifest.units[unit.unit_id] = unit
    manifest.verified = False
    run.save()
    return unit


def _posture(run: Run, order: Order) -> Posture:
    """Only a route with proven activity gets an idle cap (R43)."""
    terms = run.manifest.terms
    if order.posture == "hard-only":
        return "hard-only"
    found = sanction.require_as_recorded(terms.binding, terms.egress, run.checkout.top)
    return "incremental" if found.incremental else "hard-only"


def _require_retryable(run: Run, unit: Unit, order: Order) -> None:
    results.collect(run, unit)
    if unit.commit:
        problem = "is already done"
    elif unit.claim:
        problem = "is being implemented natively"
    elif unit.is_out:
        problem = f"is {unit.state}, so it cannot have a second attempt yet"
    elif any(attempt.attempt_id == order.attempt_id for attempt in unit.attempts):
        problem = f"has had an attempt called {order.attempt_id}"
    elif set(order.dependencies) != set(unit.dependencies):
        problem = f"depends on {unit.dependencies}, which a retry cannot change"
    else:
        return
    raise Refusal("cannot-retry", f"unit {unit.unit_id} {problem}", _status_of(run, unit))


def _status_of(run: Run, unit: Unit) -> str:
    return requests.ShowStatus(run_id=run.id, unit_id=unit.unit_id).command()


def _require_dependencies(run: Run, order: Order) -> None:
    committed = run.manifest.landings()
    if pending := [name for name in order.dependencies if name not in committed]:
        reason = f"{', '.join(pending)} must be committed first"
        raise Blocked("dependency-pending", reason, run.status_command, units=pending)


def _require_room_in_wave(run: Run, order: Order, base: str) -> None:
    if order.wave is None:
        return
    others = run.manifest.wave_of(order.wave, but=order.unit_id)
    if len(others) >= MAX_WORKERS:
        raise Refusal("bad-wave", f"a wave holds at most {MAX_WORKERS} units")
    for other in others:
        if other.wave == order.wave:
            raise Refusal("bad-wave", f"{other.unit_id} has that position in the wave")
        if other.attempt.base != base and order.unit_id not in run.manifest.units:
            raise Refusal("bad-wave", f"the wave began at {other.attempt.base}; start another")


def start(run: Run, unit: Unit) -> bool:
    """Start the unit's job unless it has been started. Says whether it had been."""
    if not jobs.is_unstarted(run, unit):
        return True
    caps.require_sound()
    workspace, terms = Workspace(run, unit), run.manifest.terms
    _require_as_prepared(workspace)
    try:
        found = sanction.require_as_recorded(terms.binding, terms.egress, run.checkout.top)
    except Blocked as refusal:
        unit.attempt.job = Job(state="failed", failure_reason=refusal.reason)
        unit.preserve(refusal)
        run.save()
        raise
    unit.move("authoring")
    run.save()
    detached.launch(workspace, found.executable)
    return False


def require_unedited(run: Run, unit: Unit) -> None:
    """For a unit that an earlier call prepared: its worker must find the base, and nothing else."""
    workspace = Workspace(run, unit)
    if not (jobs.is_unstarted(run, unit) and workspace.is_intact):
        return
    if not workspace.is_written_since(workspace.pristine_index.stat().st_ctime):
        return
    if changed := transport.look(workspace).changed:
        reason = f"{workspace.path} was edited before its worker started: {listing(changed)}"
        reap = requests.Reap(run_id=run.id, unit_id=unit.unit_id).command()
        raise Blocked("workspace-moved", reason, reap)


def _require_as_prepared(workspace: Workspace) -> None:
    run, unit_id, attempt = workspace.run, workspace.unit.unit_id, workspace.attempt
    if not workspace.is_intact:
        reason = f"the workspace of {unit_id} is not ready; repeat `prepare` or `dispatch`"
        again = requests.Dispatch(run_id=run.id, unit_id=(unit_id,)).command()
        raise Blocked("not-prepared", reason, again)
    _require_at_base(workspace)
    private.check_directory(workspace.home)
    if sha256(private.read(workspace.packet)).hexdigest() != attempt.packet_digest:
        raise Refusal("digest-mismatch", f"{workspace.packet} has changed since it was prepared")


def _require_at_base(workspace: Workspace) -> None:
    if not workspace.is_at_base:
        reason = f"{workspace.path} is no longer at the recorded base, {workspace.attempt.base}"
        reap = requests.Reap(run_id=workspace.run.id, unit_id=workspace.unit.unit_id).command()
        raise Blocked("workspace-moved", reason, reap)
