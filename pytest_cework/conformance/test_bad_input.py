"""A mistake gets a refusal that says something, and changes nothing."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from pytest_cework import Lab, Reply, Repo, Run
from pytest_cework.conformance.steps import cases

Mistake = Callable[[Run], Reply]


def assert_refused(lab: Lab, mistake: Callable[[], Reply]) -> None:
    """Fail unless *mistake* is refused with a message, leaving no run, worktree, ref or change."""
    __tracebackhide__ = True
    repo, before = lab.repo, lab.repo.snapshot()

    def belongings() -> set[str]:
        return repo.holdings() | set(map(str, lab.sandbox.root.rglob("manifest.json")))

    known = belongings()
    reply = mistake().expect_refusal("the input is bad")
    assert reply.text.replace(reply.word, "").strip(), f"expected a reason; saw {reply}"
    repo.assert_unchanged(before)
    assert belongings() == known, f"expected nothing new; saw {belongings() - known}"


@pytest.fixture(scope="class")
def ready(shared_lab: Lab) -> Run:
    return shared_lab.controller.init()


def init(**options: object) -> Mistake:
    return lambda run: run.controller.run("new").init(mode="prefer", model=None, **options)


class TestMistakes:
    @pytest.mark.clause("R40.5")
    @pytest.mark.parametrize("kind", ["run", "unit", "attempt"])
    @cases(
        "name",
        {"parent": "../escape", "dots": "..", "slash": "a/b"},
        deep={"space": "a b", "newline": "a\n", "long": "a" * 300},
    )
    def test_unsafe_id(self, shared_lab: Lab, ready: Run, kind: str, name: str) -> None:
        """An id that is not a plain file name is refused."""
        packet = ready.unit().packet()
        mistakes: dict[str, Callable[[], Reply]] = {
            "run": shared_lab.controller.run(name).init,
            "unit": lambda: ready.unit(name).prepare(packet=packet),
            "attempt": lambda: ready.unit().prepare(attempt_id=name),
        }
        assert_refused(shared_lab, mistakes[kind])

    @pytest.mark.clause("R40.5")
    @cases(
        "mistake",
        {
            "run-by-a-detour": lambda run: run.call("status", run_id=f"../runs/{run.id}"),
            "run-by-its-path": lambda run: run.call(
                "resume", run_id=run.controller.lab.sandbox.runs / run.id
            ),
            "line-break": lambda run: run.controller.run("new\n").init(),
            "too-long": lambda run: run.controller.run("a" * 129).init(),
        },
    )
    def test_id_that_is_a_path(self, shared_lab: Lab, ready: Run, mistake: Mistake) -> None:
        """An id is refused for how it is spelled, even if it would lead to a sound run."""
        assert_refused(shared_lab, lambda: mistake(ready))

    @pytest.mark.clause("S5.5")
    @cases(
        "mistake",
        {
            "malformed-json": init(binding_json="{mode: prefer}"),
            "no-repository": lambda run: init(repo=run.controller.lab.sandbox.home)(run),
            "wrong-plan-digest": init(plan_digest="0" * 64),
            "missing-plan": init(plan="missing.md"),
            "missing-packet": lambda run: run.unit().prepare(packet="missing.md"),
            "unknown-run": lambda run: run.controller.run("unknown").resume(),
            "unknown-unit": lambda run: run.unit("unknown").integrate(),
            "json-of-the-wrong-type": init(egress_json="[]"),
            "incomplete-binding": init(binding_json='{"mode": "prefer"}'),
            "unknown-mode": lambda run: run.controller.run("new").init(mode="sometimes"),
            "wrong-brief-digest": init(
                plan=None, plan_digest=None, prompt_brief=__file__, prompt_digest="0" * 64
            ),
            "half-a-plan-digest": lambda run: init(plan_digest=run.plan_digest[:32])(run),
            "no-plan-digest": init(plan_digest=None),
            "unknown-base": lambda run: run.unit().prepare(base="no-such-commit"),
        },
        deep={
            "missing-repository": init(repo="/no/such/directory"),
            "plan-is-a-directory": lambda run: init(plan=run.repo / "src")(run),
            "packet-is-a-directory": lambda run: run.unit().prepare(packet=run.repo.path),
            "base-is-an-option": lambda run: run.unit().prepare(base="--all"),
            "reap-unknown-unit": lambda run: run.unit("unknown").reap(),
            "resume-nothing": lambda run: run.call("resume", run_id=None),
        },
    )
    def test_mistake(self, shared_lab: Lab, ready: Run, mistake: Mistake) -> None:
        """Bad input is refused with a reason and no traceback, and changes nothing."""
        assert_refused(shared_lab, lambda: mistake(ready))


@pytest.mark.clause("S5.5")
@cases("switch", {"unborn": ["--orphan", "new"], "detached": ["--detach"]})
def test_no_branch(lab: Lab, repo: Repo, switch: list[str]) -> None:
    """With an unborn or detached HEAD there is no branch to commit to, and `init` says so."""
    repo.git("checkout", "--quiet", *switch)
    assert_refused(lab, lab.controller.run().init)


@pytest.mark.clause("S5.5")
def test_incomplete_integrate(lab: Lab, run: Run) -> None:
    """With no check or no message nothing is folded in, and the unit is none the worse."""
    unit = run.authored()
    assert_refused(lab, lambda: unit.integrate([]))
    assert_refused(lab, lambda: unit.integrate(commit_message=" "))
    unit.integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("S5.5")
@cases("name", {"ref-syntax": "a..b.lock"}, deep={"leading-dot": ".a", "longest": "a" * 128})
def test_awkward_id(lab: Lab, name: str) -> None:
    """An id that the protocol allows works to the end, though Git would not have it in a ref."""
    lab.controller.init(name).authored(unit_id=name).integrate().expect("UNIT_COMMITTED")
