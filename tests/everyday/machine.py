"""`cework run` beside a user who goes on working, as a Hypothesis state machine.

No rule has a precondition: each first brings the run to the moment that it needs. So a list of
steps means the same thing however the processes happen to be scheduled.
"""

import signal
import sys

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from . import oracles
from .oracles import Violation
from .project import CONDUCT, FILES, Project, Step
from .user import ACTIONS, User
from .world import command

KILLED = 128 + signal.SIGKILL


class Day:
    """One user, one plan, and the oracles that watch them."""

    def __init__(self, stage, counts, steps):
        self.counts = counts
        self.world = stage.new_world(FILES)
        self.ledger = oracles.Ledger(self.world)
        self.written = oracles.Bytes(self.world)
        self.commits = oracles.Commits(self.world, self.ledger)
        self.project = Project(self.world, self.ledger)
        self.user = User(self.world, self.project, self.written)
        self.results = []
        self.is_next_fresh = False
        """Whether the user has done nothing since the last command began to stop."""
        self._is_typed = False
        self.world.orders["cework"] = lambda: self.written.credit_stashes(self._stashes)
        for step in steps:
            self.project.add(step)
        self.world.sh(
            "git add -A; git commit -qm Plan; git branch first-commit; "
            "git update-ref refs/remotes/origin/main HEAD"
        )

    def close(self):
        self.counts.update(f"worker {conduct}" for conduct in self.project.conduct)
        self.world.close()

    @property
    def offer(self):
        """The `next` of the last command, if that stopped."""
        return self.results[-1].next if self.results and self.results[-1].status else ""

    @property
    def _has_succeeded(self):
        return bool(self.results) and self.results[-1].is_success

    def begin(self, follow):
        """Type `next` if asked to and there is one, or else the command itself."""
        if self._is_typed:
            return
        self._is_typed = True
        self._stashes = self.written.stashes()
        self.counts["commands"] += 1
        if follow and self.offer:
            # The commits of a rebase that the user concludes are the user's.
            by_hand = f"GIT_COMMITTER_NAME={oracles.USER} GIT_EDITOR="
            self.world.start(self.offer.replace("GIT_EDITOR=", by_hand))
        else:
            self.world.start(command(verify=f"gate check {self.project.check}"))

    def hold(self, moment, follow):
        """Go on until a worker or a check is at its gate, or the command ends."""
        if moment == "worker" and not self._is_typed and self._has_succeeded:
            self.act("add_a_unit")  # or no worker would ever come
        self.begin(follow)
        if self.world.until(moment):
            self.commits.judge()
        else:
            self.end()

    def act(self, action):
        moment = self.world.held[-1].kind if self._is_typed and self.world.held else "rest"
        self.counts[f"{action} at {moment}"] += 1
        self.counts["actions"] += 1
        self.world.transcript.append(f"[at {moment}: {action}]")
        self.is_next_fresh = False
        getattr(self.user, action)()

    def interrupt(self, how):
        if not self._is_typed:
            return
        self.counts[f"interrupted by {how}"] += 1
        self.world.send(signal.SIGKILL if how == "SIGKILL" else signal.SIGINT)
        if how == "Ctrl-C twice":
            if any(arrival.kind == "check" for arrival in self.world.held):
                self.world.await_event()
            self.world.send(signal.SIGINT)
        self.end(release=False)

    def end(self, release=True):
        """Let the command end, and judge it."""
        if not self._is_typed:
            return None
        self._is_typed = False
        result = self.world.finish(release=release)
        if self.world.held or not release:
            self.world.settle()
        if not result.argv:
            self.written.credit_stashes(self._stashes)
        self.results.append(result)
        self.user.named_paths = result.paths
        self.written.hear(result)
        self.commits.judge()
        self.commits.hear(result)
        if result.status != KILLED:
            self._judge(result)
        self.is_next_fresh = True
        return result

    def _judge(self, result):
        if result.is_success:
            self.counts["successes"] += 1
            check = _last_check(result.argv)
            oracles.judge_success(self.world, self.ledger, check)
            self._expect_built_files()
        elif result.argv:
            oracles.judge_stop(self.world, result)
        elif result.status and self.is_next_fresh:
            raise Violation("no way on", f"`next` itself fails:\n{result}")
        self.written.judge()

    def _expect_built_files(self):
        """Once an attempt has landed, the ignored file that it was asked for matters."""
        for token, name in list(self.project.built.items()):
            if token in self.world.read(self.project.file_of(name)):
                self.written.expect(f"built {token}", f"build/{name}.out", told=self.results)
                del self.project.built[token]

    def _follow(self):
        self.begin(follow=True)
        return self.end()

    def see_it_through(self, plain_first):
        """Follow `next` to the end.

        Only JSON says whether a stop is a real decision, so the steps that are counted ask for it.
        """
        self.end()
        if not plain_first:
            self.world.extra_flags = ["--json"]
        if not self.is_next_fresh or self.results[-1].status == KILLED:
            self._follow()
        for _ in range(oracles.MOST_STEPS):
            if plain_first and not self._has_succeeded:
                self._follow()
        self.world.extra_flags = ["--json"]
        ending = oracles.follow_to_an_end(self.results[-1], self._follow, self.project.grounds)
        self.counts[f"ended in {ending}"] += 1


def _last_check(argv):
    return [word for word in argv if "gate check" in word][-1].split()[-1]


_ATTEMPTS = st.lists(st.sampled_from(list(CONDUCT)), max_size=2).map(tuple)
_STEPS = st.builds(Step, st.booleans(), st.booleans(), st.just(()) | _ATTEMPTS)
_MOMENTS = st.sampled_from(["worker", "check"])
_ACTIONS = st.lists(st.sampled_from(ACTIONS), min_size=1, max_size=3)
_SIGNALS = st.sampled_from(["Ctrl-C", "Ctrl-C twice", "SIGKILL"])


class Everyday(RuleBasedStateMachine):
    def __init__(self, stage, counts):
        super().__init__()
        self.stage = stage
        self.counts = counts
        self.day = None

    @initialize(steps=st.lists(_STEPS, min_size=2, max_size=4), plain_first=st.booleans())
    def write_a_plan(self, steps, plain_first):
        self.day = Day(self.stage, self.counts, steps)
        self.plain_first = plain_first

    def _act(self, actions):
        self.counts["steps"] += 1
        for action in actions:
            self.day.act(action)

    @rule(moment=_MOMENTS, follow=st.booleans(), actions=_ACTIONS)
    def meanwhile(self, moment, follow, actions):
        self.day.hold(moment, follow)
        self._act(actions)

    @rule(moment=_MOMENTS, follow=st.booleans(), how=_SIGNALS, actions=st.just([]) | _ACTIONS)
    def interrupt(self, moment, follow, how, actions):
        if not self.day.world.running:
            self.day.hold(moment, follow)
        self.day.interrupt(how)
        self._act(actions)

    @rule(follow=st.booleans(), actions=st.just([]) | _ACTIONS)
    def afterwards(self, follow, actions):
        self.day.begin(follow)
        self.day.end()
        self._act(actions)

    def teardown(self):
        if not self.day:
            return
        failure = sys.exception()
        try:
            if not failure:
                self.day.see_it_through(self.plain_first)
                self.counts["examples"] += 1
        except AssertionError as error:
            failure = error
            raise
        finally:
            if isinstance(failure, Exception):
                failure.add_note("\n".join(self.day.world.transcript))
            self.day.close()
