"""The protocol's step-by-step verbs: their flags, and the word and keys of each reply."""

from __future__ import annotations

from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path
from typing import TypeVar

import msgspec

from cework.protocol.errors import Blocked, Refusal
from cework.repo.checkout import Checkout, locate
from cework.run import runs
from cework.run.state import Binding, Egress, Source, Terms, Unit, Wave
from cework.schedule import receipt
from cework.system import secrets
from cework.worker import authoring
from cework.worker.workspace import Workspace

Reply = tuple[str, dict[str, object]]
T = TypeVar("T")
SOURCE_LIMIT = 4 << 20


def run_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--run-id", required=True)


def unit_flags(parser: ArgumentParser) -> None:
    run_flags(parser)
    parser.add_argument("--unit-id", required=True)


def _check_flags(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument("--verification-summary", default=summary, help="what the check shows")
    parser.add_argument("check", nargs=REMAINDER, help="after --, the check's argv; no shell")


def _check(args: Namespace) -> tuple[str, ...]:
    return tuple(args.check[1:] if args.check[:1] == ["--"] else args.check)


def _json(flag: str, text: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise Refusal("bad-json", f"{flag}: {error}") from None


def init_flags(parser: ArgumentParser) -> None:
    run_flags(parser)
    parser.add_argument("--repo", type=Path, required=True)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--plan", type=Path, help="a relative path starts at --repo")
    source.add_argument("--prompt-brief", type=Path)
    parser.add_argument("--plan-digest", "--prompt-digest", required=True, metavar="SHA256")
    parser.add_argument("--binding-json", required=True, help="mode, target, model, source")
    parser.add_argument("--egress-json", required=True, help="route, intermediaries, restrictions")


def init(args: Namespace) -> Reply:
    runs.safe_id("run id", args.run_id)
    binding = _json("--binding-json", args.binding_json, Binding)
    terms = Terms(binding, _json("--egress-json", args.egress_json, Egress))
    checkout = Checkout.find(args.repo)
    path = (args.repo / args.plan if args.plan else args.prompt_brief).resolve()
    text = authoring.read_limited(path, "plan" if args.plan else "brief", SOURCE_LIMIT)
    source = Source("plan" if args.plan else "prompt", str(path), authoring.digest(text))
    if source.digest != args.plan_digest:
        raise Refusal("digest-mismatch", f"the SHA-256 of {path} is {source.digest}")
    run, resumed = authoring.init(args.run_id, checkout, source, terms, text)
    return "READY", {
        "run_id": run.id,
        "revision": run.manifest.revision,
        "resumed": resumed,
        "source_kind": source.kind,
        "source_digest": source.digest,
        "egress": terms.egress,
        "recovery_path": run.manifest.directory,
    }


def checkpoint_plan(args: Namespace) -> Reply:
    from cework.foldin import integration

    with runs.editing(args.run_id) as run:
        made = integration.checkpoint_plan(run)
        landing, source = run.manifest.checkpoint, run.manifest.source
        checkpoint = landing and {
            "commit": landing.commit,
            "prior_head": landing.prior_head,
            "tree": landing.tree,
            "path": source.path.removeprefix(run.manifest.place.top + "/"),
            "digest": source.digest,
        }
        body = {"checkpoint": checkpoint, "head": run.checkout.git.resolve("HEAD")}
    return "CHECKPOINTED" if made else "NOOP", {"run_id": run.id, **body}


def prepare_flags(parser: ArgumentParser) -> None:
    unit_flags(parser)
    parser.add_argument("--base", required=True, help="the checkout's HEAD")
    parser.add_argument("--packet", type=Path, required=True, help="all that the worker is told")
    parser.add_argument("--attempt-id", default="attempt-1", help="a new id retries the unit")
    parser.add_argument("--activity-posture", choices=("incremental", "hard-only"))
    parser.add_argument("--dependency", action="append", default=[], metavar="UNIT_ID")
    parser.add_argument("--wave-id")
    parser.add_argument("--wave-position", type=int, default=0)


def prepare(args: Namespace) -> Reply:
    packet = authoring.read_limited(args.packet, "packet", authoring.PACKET_LIMIT).decode()
    wave = args.wave_id and Wave(runs.safe_id("wave id", args.wave_id), args.wave_position)
    order = authoring.Order(
        *(args.unit_id, packet, args.base, args.attempt_id, tuple(args.dependency)),
        wave=wave or None,
        posture=args.activity_posture,
    )
    with runs.editing(args.run_id) as run:
        resumed = authoring.prepare(run, order)
    unit = run.unit(args.unit_id)
    workspace = Workspace(run, unit)
    return "PREPARED", {
        "unit_id": unit.unit_id,
        "attempt_id": unit.attempt.attempt_id,
        "base": unit.attempt.base,
        "packet_path": str(workspace.packet),
        "packet_digest": unit.attempt.packet_digest,
        "activity_posture": unit.attempt.posture,
        "workspace": str(workspace.path),
        "resumed": resumed,
        "next": authoring.start_command(run, unit),
    }


def start_flags(parser: ArgumentParser) -> None:
    unit_flags(parser)
    parser.add_argument("--attempt-id", required=True, help="as `prepare` returned it")
    parser.add_argument("--input-digest", required=True, help="`prepare`'s packet_digest")


def start(args: Namespace) -> Reply:
    with runs.editing(args.run_id) as run:
        unit = run.unit(args.unit_id)
        attempt = unit.attempt
        if (args.attempt_id, args.input_digest) != (attempt.attempt_id, attempt.packet_digest):
            reason = "the attempt id and the digest must be those that `prepare` returned"
            raise Refusal("digest-mismatch", reason, authoring.start_command(run, unit))
        resumed = authoring.start(run, unit)
    next = run.command("wait", unit_id=unit.unit_id, max_secs=60)
    body = {"unit_id": unit.unit_id, "job_id": attempt.job_id, "resumed": resumed, "next": next}
    return "AUTHORING", dict(body)


def wait_flags(parser: ArgumentParser) -> None:
    run_flags(parser)
    parser.add_argument("--unit-id", help="default: every unit that is out")
    parser.add_argument("--max-secs", type=float, default=60, help="default: 60")


def _result(run: runs.Run, unit: Unit) -> dict[str, object]:
    transport = authoring.terminalize(run, unit)
    return receipt.milestone(run, unit) | {
        "state": unit.state,
        "transport": transport,
        "unexpected_paths": transport.unexpected_paths,
        "report": unit.attempt.job.report,
    }


def wait(args: Namespace) -> Reply:
    if not 0 <= args.max_secs < 1e9:
        raise Refusal("bad-input", "--max-secs must be a number of seconds")
    run = runs.load(args.run_id)
    out = ("queued", "authoring", "integration-pending")
    names = [name for name, unit in run.manifest.units.items() if unit.state in out]
    if not (units := [run.unit(name) for name in ([args.unit_id] if args.unit_id else names)]):
        raise Refusal("nothing-to-wait-for", "no unit is out", receipt.next_step(run))
    if not authoring.wait(run, units, args.max_secs):
        word, results = "RUNNING", [receipt.milestone(run, unit) for unit in units]
    else:
        word, results, refusals = "INTEGRATION_PENDING", [], []
        with runs.editing(args.run_id) as run:
            for unit in units:
                try:
                    results.append(_result(run, run.unit(unit.unit_id)))
                except Blocked as refusal:
                    refusals.append(refusal)
                    results.append({"code": refusal.code, **refusal.detail})
        if refusals:
            refusals[0].detail |= {"units": results} if len(units) > 1 else {}
            raise refusals[0]
    body = results[0] if len(results) == 1 else {}
    keys = ("unit_id", "process_state", "elapsed_secs", "activity")
    listed = [{key: body[key] for key in keys}] if body else results
    return word, {"run_id": run.id, **body, "units": listed, "next": receipt.next_step(run)}


def terminalize(args: Namespace) -> Reply:
    with runs.editing(args.run_id) as run:
        return "INTEGRATION_PENDING", _result(run, run.unit(args.unit_id))


def integrate_flags(parser: ArgumentParser) -> None:
    unit_flags(parser)
    add = parser.add_argument
    add("--commit-message", required=True)
    add("--allowed-head", action="append", default=[], help="a commit that this wave recorded")
    add("--accept-scope", action="store_true", help="admit paths outside the unit's files")
    add("--accept-overlap", action="store_true", help="merge paths that a sibling also changed")
    add("--accept-head", metavar="COMMIT", help="merge onto a HEAD that somebody else moved")
    _check_flags(parser, "the unit's check")


def integrate(args: Namespace) -> Reply:
    from cework.foldin import integration, transaction

    fold = integration.Fold(
        *(args.commit_message, _check(args), args.verification_summary, tuple(args.allowed_head)),
        *(args.accept_scope, args.accept_overlap, args.accept_head),
    )
    with runs.editing(args.run_id) as run:
        unit = run.unit(args.unit_id)
        resumed = integration.integrate(run, unit, fold)
    return "UNIT_COMMITTED", {
        "unit_id": unit.unit_id,
        "canonical_commit": unit.commit,
        **(transaction.evidence(unit.verification) if unit.verification else {}),
        "rescued": run.manifest.rescued,
        "resumed": resumed,
        "next": receipt.next_step(run),
    }


def verify_run_flags(parser: ArgumentParser) -> None:
    run_flags(parser)
    _check_flags(parser, "the plan's check")


def verify_run(args: Namespace) -> Reply:
    from cework.foldin import integration, transaction

    with runs.editing(args.run_id) as run:
        done = integration.verify_run(run, _check(args), args.verification_summary)
    body = {"run_id": run.id, "canonical_head": done.head, **transaction.evidence(done)}
    return "RUN_VERIFIED", body


def status_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--run-id", help="default: list this repository's runs")
    parser.add_argument("--unit-id")
    parser.add_argument("--repo", type=Path)


def status(args: Namespace) -> Reply:
    if args.run_id is None:
        manifests, damaged = runs.survey(locate(args.repo or Path.cwd()))
        unreadable = [{"reason": each.reason, "next": each.next} for each in damaged]
        return "STATUS", {"runs": list(map(runs.outline, manifests)), "unreadable": unreadable}
    run = runs.load(args.run_id, args.repo)
    return "STATUS", receipt.status(run, run.unit(args.unit_id) if args.unit_id else None)


def show_receipt(args: Namespace) -> Reply:
    return "RECEIPT", msgspec.structs.asdict(receipt.envelope(runs.load(args.run_id)))


def resume_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--run-id")
    parser.add_argument("--repo", type=Path, help="with --plan-digest, find the run")
    parser.add_argument("--plan-digest", metavar="SHA256")


def resume(args: Namespace) -> Reply:
    from cework.foldin import recovery

    if bool(args.plan_digest) == (args.run_id is not None) or (args.run_id and args.repo):
        raise Refusal("bad-input", "give --run-id alone, or else --repo and --plan-digest")
    if args.plan_digest:
        args.run_id = runs.discover(locate(args.repo or Path.cwd()), args.plan_digest)
    with runs.editing(args.run_id, args.repo) as run:
        if args.plan_digest and run.manifest.place != locate(args.repo or Path.cwd()):
            raise Blocked("run-exists", f"the run root's {run.id} is a run of another checkout")
        actions = recovery.resume(run)
    return "RESUMED", {
        **runs.outline(run.manifest),
        "actions": actions,
        "redispatched": False,
        "applied": False,
        "blockers": receipt.blockers(run),
        "rescued": run.manifest.rescued,
        "untracked_paths": run.manifest.byproducts[:20],
        "next": receipt.next_step(run),
    }


def reap(args: Namespace) -> Reply:
    from cework.foldin import recovery

    run = runs.load(args.run_id)
    recovery.stop_check(run, run.unit(args.unit_id))
    with runs.editing(args.run_id) as run:
        unit = run.unit(args.unit_id)
        recovery.reap(run, unit)
    place = {"recovery_path": str(Workspace(run, unit).path), "next": receipt.next_step(run)}
    return "REAPED", receipt.milestone(run, unit) | place


def cleanup_flags(parser: ArgumentParser) -> None:
    run_flags(parser)
    parser.add_argument("--unit-id", help="default: forget a run that holds no output")
    parser.add_argument("--abandon", action="store_true", help="delete uncommitted output")
    named = parser.add_mutually_exclusive_group()
    named.add_argument("--expect-transport", metavar="COMMIT", help="the output to abandon")
    named.add_argument("--expect-job", metavar="JOB_ID", help="the same, if nothing was pinned")


def cleanup(args: Namespace) -> Reply:
    from cework.foldin import retention

    with runs.editing(args.run_id) as run:
        if args.unit_id is None:
            retention.forget(run)
            return "CLEANED", {"run_id": run.id, "resumed": False}
        named = (args.expect_transport or args.expect_job) if args.abandon else None
        resumed = retention.cleanup(run, run.unit(args.unit_id), named)
    return "CLEANED", {"unit_id": args.unit_id, "resumed": resumed}


def claim_fallback_flags(parser: ArgumentParser) -> None:
    unit_flags(parser)
    parser.add_argument("--caller-mode", choices=("interactive", "headless"), required=True)
    parser.add_argument("--on-unavailable", choices=("native", "stop"), help="the user's answer")


def claim_fallback(args: Namespace) -> Reply:
    from cework.foldin import recovery

    with runs.editing(args.run_id) as run:
        unit = run.unit(args.unit_id)
        first = recovery.claim_fallback(run, unit, args.caller_mode, args.on_unavailable)
    return "FALLBACK_AUTHORIZED" if first else "FALLBACK_ALREADY_AUTHORIZED", {
        "unit_id": unit.unit_id,
        "start_native": first,
        "reason": unit.claim and unit.claim.reason,
        "claim": unit.claim,
        "next": receipt.next_step(run),
    }


def complete_fallback_flags(parser: ArgumentParser) -> None:
    unit_flags(parser)
    parser.add_argument("--accepted-head", required=True, help="HEAD, with the native commit")
    parser.add_argument("--evidence-digest", required=True, help="SHA-256 of the check's output")
    parser.add_argument("--summary", required=True)


def complete_fallback(args: Namespace) -> Reply:
    from cework.foldin import recovery

    with runs.editing(args.run_id) as run:
        unit, summary = run.unit(args.unit_id), secrets.redact_text(args.summary)
        recovery.complete_fallback(run, unit, args.accepted_head, args.evidence_digest, summary)
    completion = {"accepted_head": unit.commit, "claim": unit.claim}
    body = {"unit_id": unit.unit_id, "completion": completion, "next": receipt.next_step(run)}
    return "FALLBACK_COMPLETED", dict(body)
