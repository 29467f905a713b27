"""The job itself: a detached process that runs one attempt's worker (R14, R43)."""

from __future__ import annotations

import contextlib
import os
import signal
import time
import traceback
from pathlib import Path

from cework import routes
from cework.protocol.errors import Refusal
from cework.repo import dotenv
from cework.routes.reader import Reader
from cework.run import mishaps
from cework.run.state import Job
from cework.system import caps, evident, locks, private, processes, secrets, signals, supervisor
from cework.system.logs import Log
from cework.worker import gitstate, transport
from cework.worker.jobs import JobFiles
from cework.worker.workspace import Workspace

LINE_LIMIT = 8 << 20


def launch(workspace: Workspace, executable: str) -> None:
    """Start the job and return. Forking spares it a second interpreter start-up."""
    files = JobFiles(workspace.run, workspace.attempt)
    gitstate.remember(workspace.run, workspace.attempt)
    with locks.holding(files.lock) as lock:  # from before the fork, so the job is never unseen

        def detach() -> None:
            os.setsid()
            if os.fork() == 0:
                _be_the_job(workspace, files, lock, executable)

        with signals.forked(detach, keep=[lock]):
            pass


def stop(files: JobFiles) -> None:
    """End a job and everything it started."""
    deadline = time.monotonic() + 10
    while files.is_live() and not files.observe().pid and time.monotonic() < deadline:
        time.sleep(0.01)  # it has only just been forked
    for signum in (signal.SIGTERM, signal.SIGKILL):
        pid = files.observe().pid
        if pid and files.is_live():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signum)
            locks.await_release(files.lock, at_most=10)
    processes.stop(files.attempt.job_id)


def _be_the_job(workspace: Workspace, files: JobFiles, lock: int, executable: str) -> None:
    os.chdir(files.record.parent)  # so that the record goes with a repository that is moved
    record = Path(files.record.name)
    job = workspace.attempt.job = Job(state="running", pid=os.getpid(), started_at=time.time())
    job.hard_cap = caps.hard_cap()
    job.idle_cap = caps.idle_cap() if workspace.attempt.posture == "incremental" else None
    signal.signal(signal.SIGTERM, signals.interrupt)
    private.store(record, job)
    try:
        signals.hear()
        _run_worker(workspace, job, lock, executable)
    except KeyboardInterrupt:
        job.state, job.failure_reason = "reaped", "the job was stopped on request"
    except (OSError, Refusal) as error:
        job.state, job.failure_reason = "failed", secrets.redact_text(mishaps.described(error))
    except Exception as error:
        private.write(
            Path(files.traceback.name), secrets.redact_text(traceback.format_exc()).encode()
        )
        reason = f"cework crashed with {error!r}; the traceback is in {files.traceback}"
        job.state, job.failure_reason = "failed", secrets.redact_text(reason)
    job.ended_at = time.time()
    private.store(record, job)
    # Whatever fails from here on is tried again, aloud, by the verb that collects the result.
    with contextlib.suppress(OSError, Refusal):
        job.git_changes = gitstate.changes_since(workspace.run, workspace.attempt)
        if job.state == "done" and job.report and job.report.status == "completed":
            job.transport = transport.pin(workspace)  # pinned now, it outlives the run root
    private.store(record, job)


def _run_worker(workspace: Workspace, job: Job, lock: int, executable: str) -> None:
    run, attempt, terms = workspace.run, workspace.attempt, workspace.run.manifest.terms
    route = routes.load(terms.egress.route)
    argv, env, prompt = route.launch(
        executable=executable,
        workspace=workspace.path,
        checkout=run.checkout.top,
        common_dir=run.checkout.common_dir,
        scratch=workspace.home,
        packet=_with_restrictions(
            private.read(workspace.packet).decode(), terms.egress.restrictions
        ),
        model=terms.binding.model,
        environ=os.environ,
    )
    secrets.learn(env)
    stdin = workspace.home / "stdin"
    private.write(stdin, prompt)
    reader = route.reader(terms.binding.model)
    worker = supervisor.Command(
        argv, workspace.path, env, attempt.job_id, lock, stdin, job.idle_cap
    )
    log = Log(workspace.log)
    try:
        ending = supervisor.run(worker, _Transcript(log, reader).write)
    finally:  # a dotenv file may have gained a secret meanwhile
        with contextlib.suppress(OSError, Refusal):  # the repository has been moved
            dotenv.learn_secrets(run.checkout.top, run.checkout.common_dir)
        log.redact_again()
    # A secret that a CLI streams in pieces is whole again in the report.
    job.report = evident.redact_record(reader.report(-1 if ending.code is None else ending.code))
    if ending.code is None:
        job.state = "timeout" if ending.timed_out else "died-without-result"
        job.failure_reason = f"the worker {ending.reason}; see {log.path}"
    elif job.report.status == "failed":
        job.state, job.failure_reason = "failed", f"{job.report.failure}: {job.report.summary}"
    else:
        job.state = "done"


def _with_restrictions(packet: str, restrictions: list[str]) -> str:
    """Whoever wrote the packet, the worker hears of the run's restrictions (R42)."""
    if not restrictions:
        return packet
    listed = "".join(f"- {restriction}\n" for restriction in restrictions)
    return f"{packet}\n## Restrictions\n\n{listed}"


class _Transcript:
    """A worker's output, on its way to the log and, a line at a time, to the reader."""

    def __init__(self, log: Log, reader: Reader) -> None:
        self._log = log
        self._reader = reader
        self._unfinished = bytearray()

    def write(self, chunk: bytes) -> None:
        safe = self._log.write(chunk)
        if not chunk:
            safe += b"\n"
        *lines, rest = safe.split(b"\n")
        for line in lines:
            self._reader.feed(bytes(self._unfinished) + line)
            self._unfinished.clear()
        self._unfinished.extend(rest[: LINE_LIMIT - len(self._unfinished)])
