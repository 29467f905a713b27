"""The detached job that runs one attempt's worker (R14, R43).

A job lives exactly as long as its lock is held, so no process id is ever trusted for that. It
writes its own record and never the manifest.
"""

from __future__ import annotations

import contextlib
import os
import signal
import time

from cework import routes
from cework.protocol.errors import Refusal
from cework.run.runs import Run
from cework.run.state import Attempt, Job, Unit
from cework.system import private, secrets, startup, supervisor
from cework.worker.workspace import Workspace

LINE_LIMIT = 8 << 20


class JobFiles:
    def __init__(self, run: Run, attempt: Attempt) -> None:
        self.attempt = attempt
        self.lock = run.durable / f"{attempt.job_id}.lock"
        self.record = run.durable / f"{attempt.job_id}.json"

    def is_live(self, patience: float = 0) -> bool:
        return private.is_held(self.lock, patience)

    def observe(self) -> Job:
        """The job as it is now, whatever the manifest last heard."""
        if self.attempt.job.state not in ("not-started", "running"):
            return self.attempt.job
        live = self.is_live()
        job = private.load(self.record, Job) or Job()
        if live:
            job.state = "running"
        elif job.state == "running":
            job.state = "died-without-result"
            job.failure_reason = "the job's supervisor died before it had a result"
        return job

    def stop(self) -> None:
        """End the job and everything it started."""
        deadline = time.monotonic() + 10
        asked = False
        while self.is_live(0.05 if asked else 0):
            late = time.monotonic() > deadline
            if (pid := self.observe().pid) and (late or not asked):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL if late else signal.SIGTERM)
                asked = True
            if late:
                break
        supervisor.stop(self.attempt.job_id)


def launch(run: Run, unit: Unit, executable: str) -> None:
    """Start the job and return. Forking spares it a second interpreter start-up."""
    files = JobFiles(run, unit.attempt)
    with private.Lock(files.lock) as lock:
        lock.acquire(within=60)  # held from before the fork, so the job is never unseen
        # A child that was interrupted at once would unwind into our stack, and reply as well.
        signal.pthread_sigmask(signal.SIG_BLOCK, supervisor.STOPS)
        if middle := os.fork():
            signal.pthread_sigmask(signal.SIG_UNBLOCK, supervisor.STOPS)
            os.waitpid(middle, 0)
            return
        with supervisor.forked_child():
            os.setsid()
            if not os.fork():
                supervisor.close_all_but(lock.fd)
                os.chdir("/")
                _be_the_job(Workspace(run, unit), files, lock, executable)


def _be_the_job(workspace: Workspace, files: JobFiles, lock: private.Lock, executable: str) -> None:
    job = workspace.attempt.job = Job(state="running", pid=os.getpid(), started_at=time.time())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    private.store(files.record, job)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, supervisor.STOPS)
        _work(workspace, job, lock, executable)
    except KeyboardInterrupt:
        job.state, job.failure_reason = "reaped", "the job was stopped on request"
    except (OSError, Refusal) as error:
        job.state, job.failure_reason = "failed", secrets.redact_text(str(error))
    job.ended_at = time.time()
    private.store(files.record, job)
    if job.state == "done" and job.report and job.report.status == "completed":
        # Pinned now, the result outlives the run root. `terminalize` repeats a failure, aloud.
        job.transport = workspace.pin()
        private.store(files.record, job)


def _work(workspace: Workspace, job: Job, lock: private.Lock, executable: str) -> None:
    run, attempt = workspace.run, workspace.attempt
    route, model = routes.load(run.manifest.terms.egress.route), run.manifest.terms.binding.model
    argv, env, prompt = route.launch(
        executable=executable,
        workspace=workspace.path,
        checkout=run.checkout.top,
        common_dir=run.checkout.common_dir,
        scratch=workspace.home,
        packet=private.read(workspace.packet).decode(),
        model=model,
        environ=os.environ,
    )
    private.write(stdin := workspace.home / "stdin", prompt)
    log, reader, unfinished = supervisor.Log(workspace.log), route.reader(model), bytearray()

    def read(chunk: bytes) -> None:
        *lines, rest = (log.write(chunk) + (b"" if chunk else b"\n")).split(b"\n")
        for line in lines:
            reader.feed(bytes(unfinished) + line)
            unfinished.clear()
        unfinished.extend(rest[: LINE_LIMIT - len(unfinished)])

    idle = supervisor.idle_cap() if attempt.posture == "incremental" else None
    worker = supervisor.Command(argv, workspace.path, env, attempt.job_id, lock, stdin, idle)
    ending = worker.run(read, meanwhile=startup.import_pygit2)
    # A secret that a CLI streams in pieces is whole again in the report.
    job.report = secrets.redact_record(reader.report(-1 if ending.code is None else ending.code))
    if ending.code is None:
        job.state = "timeout" if ending.timed_out else "died-without-result"
        job.failure_reason = f"the worker {ending.reason}"
    elif job.report.status == "failed":
        job.state, job.failure_reason = "failed", f"{job.report.failure}: {job.report.summary}"
    else:
        job.state = "done"
