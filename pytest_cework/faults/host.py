"""A host that takes one unit to its commit, and knows what must be true afterwards."""

from __future__ import annotations

import copy
from dataclasses import replace

from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.runs import FAIL, Run
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.repos import DEFAULT_FILES, PLAN
from pytest_cework.harness.snapshot import describe
from pytest_cework.lab import Lab
from pytest_cework.shapes.shape import FIXED_DATES

EDITED = {"src/app.py": "VALUE = 2\n", "lib/added.py": "ADDED = True\n"}
DELETED = "src/util.py"
SIBLINGS = "sibling.txt"
FILES = {*DEFAULT_FILES, *EDITED, SIBLINGS, "half-done.txt"}
_WORK = sum((Script().write(*file) for file in EDITED.items()), Script()).delete(DELETED)
_PLAN = f"""\
# Plan

### U1. Change the sample

**Goal:** Change the sample.

**Files:** {", ".join(f"`{path}`" for path in [*EDITED, DELETED])}
"""
_MARK = "# formatted\n"
_FORMAT = f"grep -q formatted src/app.py || printf '{_MARK}' >>src/app.py; git add src/app.py"
_DEAD = {"failed", "died-without-result"}
_GIT_LOCKS = ("index.lock", "*HEAD.lock", "packed-refs.lock", "config.lock", "refs/**/*.lock")


def leftovers(lab: Lab, *, holdings: bool = True) -> list[str]:
    """Locks that would stop the user's git, and refs and worktrees not reported as rescues."""
    settle(lab)
    repo, rescued = lab.repo, str([reply.values("rescued") for reply in lab.controller.replies])
    locks = [str(path) for pattern in _GIT_LOCKS for path in (repo / ".git").glob(pattern)]
    held = repo.holdings() - repo.own if holdings else ()
    return locks + [name for name in held if name not in rescued]


def message(error: AssertionError) -> str:
    """What an assertion says, without the expression that pytest appends."""
    return str(error).partition("\nassert ")[0]


class StoryHost:
    """One run of one unit, in a checkout that also holds an ignored file of the user's.

    Each step fails unless the controller answers as it should, and may be taken again.
    """

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        lab.sandbox.env |= FIXED_DATES  # so that each run makes the same objects
        self.repo = lab.repo = lab.new_repo("repo", {**DEFAULT_FILES, PLAN: _PLAN})
        self.repo.write(".env", "the user's only copy\n")
        self.run = lab.controller.run()
        self.unit = self.run.unit()
        self.packet = self.unit.packet(_WORK)
        lab.agents.script(_WORK)
        self.before = self.repo.snapshot()
        self.sibling = self.run.unit("U2")
        self.wave_id: str | None = None
        self.attempt = 1
        self.earlier_calls = 0
        self.worker_may_die = False
        self.keeps_attempt = False
        self.may_be_verified = False

    def fork(self) -> StoryHost:
        """A host that remembers what this one does now, and goes its own way."""
        other = copy.copy(self)
        other.unit, other.sibling = replace(self.unit), replace(self.sibling)
        return other

    # Steps

    def edit_plan(self) -> None:
        self.repo.write(PLAN, _PLAN + "\nAn afterthought.\n")
        self.before = self.repo.snapshot()

    def init(self) -> None:
        self.run.init().expect("READY")

    def checkpoint_plan(self) -> None:
        self.run.call("checkpoint-plan").expect("CHECKPOINTED", "NOOP")
        self._expect_one_commit({PLAN})
        text = self.repo.read(PLAN)
        assert text == self.before.files[PLAN].content, f"expected the user's plan; saw {text!r}"
        now = self.repo.snapshot()
        self.before = replace(self.before, head=now.head, index=now.index)

    def prepare(self) -> None:
        attempt_id = f"attempt-{self.attempt}"
        reply = self.unit.prepare(packet=self.packet, attempt_id=attempt_id, wave_id=self.wave_id)
        reply.expect("PREPARED")

    def join_wave(self) -> None:
        self.wave_id = "wave-1"

    def author_sibling(self) -> None:
        script = Script().write(SIBLINGS)
        self.sibling = self.run.authored(script, "U2", wave_id=self.wave_id, wave_position=1)
        self.earlier_calls += 1

    def land_sibling(self) -> None:
        """It lands on the unit's commit. It is then taken off again, to leave that to be judged."""
        self.sibling.integrate().expect("UNIT_COMMITTED")
        changed = self.repo.changed("HEAD^")
        assert changed == {SIBLINGS}, f"expected a commit of {SIBLINGS}; saw {sorted(changed)}"
        self.repo.git("update-index", "-q", "--refresh", check=False)
        self.repo.git("reset", "--quiet", "--keep", "HEAD^")

    def start(self) -> None:
        """Start the job and let it end, so that a fault can reach the job too."""
        reply = self.unit.start()
        settle(self.lab)
        if not self.worker_may_die:  # A second start may be refused; `wait` will tell.
            reply.expect("AUTHORING")

    def start_unseen(self) -> None:
        self.unit.start()

    def start_stuck(self) -> None:
        gate = self.lab.sandbox.gate()
        self.unit.packet(Script().write("half-done.txt").wait(gate))
        self.unit.start().expect("AUTHORING")
        gate.wait()

    def dispatch(self) -> None:
        reply = self.run.call("dispatch", plan=PLAN, unit_id="U1", use="codex")
        settle(self.lab)
        if not self.worker_may_die:
            reply.expect("AUTHORING")

    def wait(self) -> None:
        reply = self.unit.wait(0) if self.worker_may_die else self.unit.wait()
        if reply.word == "RUNNING" and self.worker_may_die:
            self.reap()  # That nothing runs any more is for another check to say.
            reply = self.unit.wait()
        if reply.word == "BLOCKED" and self.worker_may_die:
            self.unit.job_id = next(filter(None, self.unit.status().values("job_id")), None)
            self.cleanup()
            self.next_attempt()
            self.prepare()
            self.start()
            reply = self.unit.wait()
        reply.expect("INTEGRATION_PENDING")

    def terminalize(self) -> None:
        self.unit.terminalize().expect("INTEGRATION_PENDING")

    def add_hook(self) -> None:
        """A formatter, which rewrites the change once. Whether it is run is judged elsewhere."""
        self.repo.hook("pre-commit", ["sh", "-c", _FORMAT])

    def integrate(self) -> None:
        if self.repo.head == self.before.head:  # Whether it may be repeated is judged elsewhere.
            self.unit.integrate().expect("UNIT_COMMITTED")

    def rollback(self) -> None:
        # Any other refusal, as of a rewound lab, would leave the checkout unchanged too.
        reply = self.unit.integrate(FAIL).expect("BLOCKED")
        assert reply.body.get("verification_exit"), f"expected the check to fail; saw {reply}"
        self.repo.assert_unchanged(self.before, modes=False)

    def die_in_check(self) -> None:
        gate = self.lab.sandbox.gate()
        pending = self.unit.integrating(self.lab.agents.program(Script().wait(gate)))
        gate.wait(unless=pending.process)
        self.lab.sandbox.kill_all()
        pending.result()

    def expect_no_more(self) -> None:
        """From here on the run may be finished, so that discovery passes over it."""
        self.may_be_verified = True

    def verify_run(self) -> None:
        self.run.verify().expect("RUN_VERIFIED")

    def resume(self) -> None:
        self.run.resume().expect("RESUMED")

    def reap(self) -> None:
        self.unit.reap().expect("REAPED")
        settle(self.lab)

    def cleanup(self) -> None:
        self.unit.abandon().expect("CLEANED")

    def finish_cleanup(self) -> None:
        """A host does not ask again for what the status shows as done."""
        if self.unit.state != "cleaned":
            self.cleanup()

    def claim_fallback(self) -> None:
        self.unit.claim_fallback().expect("FALLBACK_AUTHORIZED", "FALLBACK_ALREADY_AUTHORIZED")
        grants = [reply.word for reply in self.lab.controller.replies].count("FALLBACK_AUTHORIZED")
        assert grants <= 1, f"expected native work to be authorized once; it was {grants} times"

    def work_natively(self) -> None:
        (self.repo / DELETED).unlink()
        self.repo.commit(EDITED)

    def complete_fallback(self) -> None:
        reply = self.unit.complete_fallback()
        if reply.ok or self.unit.state != "native-completed":  # A repeat may as well be refused.
            reply.expect("FALLBACK_COMPLETED")
        self.keeps_attempt = True  # The failed attempt stays until somebody abandons it.

    def run_plan(self) -> None:
        # Repeating the command gives a new attempt to a unit whose worker died, and to no other.
        if self.worker_may_die and _DEAD.intersection(self.run.status().values("process_state")):
            self.next_attempt()
        self.run.call("run", PLAN, use="codex", verify="true", json=True).expect("RUN_VERIFIED")

    def next_attempt(self) -> None:
        calls = len(self.lab.agents.calls)
        assert calls <= 1, f"expected at most one dispatch of the first attempt; saw {calls}"
        self.attempt, self.earlier_calls, self.worker_may_die = 2, calls, False

    # Judgments

    def recover(self) -> None:
        """Do what a host does after a crash, which must leave nothing half done."""
        status = self.run.status()
        if status.exit_code in (1, 4) and not self._run_began():
            return  # There is no run to resume yet.
        status.expect("STATUS")
        self.run.recover(self._found)
        # A checkpoint that was cut short may leave the plan staged.
        is_edited = self.before.files[PLAN].content != _PLAN.encode()
        if self.repo.head == self.before.head:
            self.repo.assert_unchanged(self.before, modes=False, ignore=[PLAN] if is_edited else [])

    def judge(self, *, committed: bool) -> None:
        """One dispatch, one commit or none, every byte in its place, and nothing left behind."""
        calls = len(self.lab.agents.calls) - self.earlier_calls
        assert calls == 1, f"expected one dispatch of attempt {self.attempt}; saw {calls}"
        if committed:
            self._expect_one_commit({*EDITED, DELETED})
            files = {path: self.repo.read(path) for path in [*EDITED, DELETED]}
            files["src/app.py"] = (files["src/app.py"] or b"").removesuffix(_MARK.encode())
            wanted = {path: text.encode() for path, text in EDITED.items()} | {DELETED: None}
            assert files == wanted, f"expected the worker's change, {wanted}; saw {files}"
            now = self.repo.snapshot()
            rest = replace(self.before, head=now.head).diff(
                now, modes=False, ignore=[*files, "lib"]
            )
            assert not rest, f"expected nothing else to change; saw:{describe(rest)}"
        else:
            self.repo.assert_unchanged(self.before, modes=False)
        left = leftovers(self.lab, holdings=not self.keeps_attempt)
        assert not left, f"expected nothing to be left behind; saw:{describe(left)}"

    def _found(self, run: Run) -> Reply:
        """The host has lost the run's id. A run that is not found must need nothing more."""
        has_units = "PREPARED" in [reply.word for reply in self.lab.controller.replies]
        if not has_units:
            return run.resume().expect("RESUMED")
        if self.may_be_verified:
            return run.discover().expect("RESUMED", "NOT_FOUND")
        return run.discover().expect("RESUMED")

    def _expect_one_commit(self, paths: set[str]) -> None:
        commits = self.repo.commits_since(self.before.head)
        assert len(commits) == 1, f"expected one commit; saw {len(commits)}"
        changed, dirt = self.repo.changed(self.before.head), self.repo.status()
        assert changed == paths, f"expected a commit of {sorted(paths)}; saw {sorted(changed)}"
        assert not dirt, f"expected a clean checkout after the commit; saw {dirt}"

    def _run_began(self) -> bool:
        words = [reply.word for reply in self.lab.controller.replies]
        return "READY" in words or bool(self.lab.agents.calls)
