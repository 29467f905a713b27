"""Each oracle of the state machine fires on its fault, and only then. No cework runs here."""

import pytest

from . import oracles
from .oracles import Violation, files_under
from .output import Result
from .world import unit

AS_CEWORK = "unset GIT_AUTHOR_NAME GIT_COMMITTER_NAME; git add -A; git commit -qm Unit"


@pytest.fixture(autouse=True)
def _repository(world):
    world.seed({"plan.md": unit("U1", "src/a"), "src/a": "first\n"})


@pytest.fixture
def written(world):
    written = oracles.Bytes(world)
    world.sh("echo mine >> src/a")
    written.expect("mine", "src/a")
    written.judge()
    return written


@pytest.fixture
def ledger(world):
    return oracles.Ledger(world)


def test_a_reverted_edit_is_lost(world, written):
    world.sh("git checkout -q src/a")
    with pytest.raises(Violation, match="lost bytes"):
        written.judge()


@pytest.mark.parametrize(
    ("move", "notice"),
    [
        ("git update-ref refs/saved/1 $(git stash create)", "  rescued  refs/saved/1"),
        ("git stash -q", "  stashed  your edit is in the stash"),
        ("mkdir -p ../runs/1/kept; cp src/a ../runs/1/kept", "     kept  {runs}/1/kept"),
    ],
)
def test_a_moved_edit_is_lost_until_its_place_is_named(world, written, move, notice):
    world.sh(f"{move}; git checkout -q src/a")
    runs = world.sandbox.runs
    written.hear(Result(0, f'  warning  see {runs}/1\n{{"rescued": ["refs/saved/1"]}}\n'))
    with pytest.raises(Violation, match="lost bytes"):
        written.judge()
    written.hear(Result(0, notice.format(runs=runs)))
    written.judge()


def test_the_users_own_stash_is_no_loss_until_it_is_dropped(world, written):
    world.sh("git stash -q")
    written.credit_stashes(before=set())
    written.judge()
    world.sh("git stash drop -q")
    with pytest.raises(Violation, match="lost bytes"):
        written.judge()


def test_success_needs_the_given_check_on_this_head(world, ledger):
    world.sh(f"echo work U1 >> src/a; {AS_CEWORK}")
    ledger.record("lenient", files_under(world.repo))
    oracles.judge_success(world, ledger, "lenient")
    with pytest.raises(Violation, match="strict check did not pass"):
        oracles.judge_success(world, ledger, "strict")
    world.sh("echo more >> src/a; git commit -qam More")
    with pytest.raises(Violation, match="lenient check did not pass"):
        oracles.judge_success(world, ledger, "lenient")


def test_success_needs_every_units_work(world, ledger):
    ledger.record("lenient", files_under(world.repo))
    with pytest.raises(Violation, match="lacks the work of U1"):
        oracles.judge_success(world, ledger, "lenient")


def test_a_unit_is_committed_once(world, ledger):
    def land():
        world.sh(f"echo work U1 >> src/a; {AS_CEWORK}")
        ledger.record("lenient", files_under(world.repo))
        oracles.Commits(world, ledger).judge()

    land()
    with pytest.raises(Violation, match="done twice"):
        land()


@pytest.mark.parametrize("later", ["echo more >> src/a", "echo x > src/c", "rm src/b"])
def test_a_commit_is_the_tree_that_passed(world, ledger, later):
    world.sh("echo work U1 >> src/a; echo work U2 > src/b")
    ledger.record("lenient", files_under(world.repo))
    world.sh(f"{later}; {AS_CEWORK}")
    with pytest.raises(Violation, match="unverified commit"):
        oracles.Commits(world, ledger).judge()


def test_a_stray_file_is_shown_before_it_is_committed(world, ledger):
    world.sh(f"echo x > stray-1; {AS_CEWORK}")
    ledger.record("lenient", files_under(world.repo))
    commits = oracles.Commits(world, ledger)
    with pytest.raises(Violation, match="no consent"):
        commits.judge()
    commits.hear(Result(1, "  stopped  U1 changed stray-1\n"))
    commits.judge()


def test_the_users_commit_does_not_take_a_units_work(world):
    world.sh("echo work U1 >> src/a; git commit -qam Mine")
    with pytest.raises(Violation, match="unverified commit"):
        oracles.judge_own_commit(world, "HEAD^")


@pytest.mark.parametrize(
    "text",
    [
        "  stopped  no reason\n",
        "     next  cework run 'two\nlines'\n",
        "     next  cework run 'open\n",
        "     next  cework run\n  warning  one more thing\n",
        '{"next": "cework run\\ncework run"}\n',
        "Traceback (most recent call last):\n     next  cework run\n",
    ],
)
def test_a_stop_ends_in_one_line_of_sh(world, text):
    oracles.judge_stop(world, Result(1, "  stopped  dirt\n     next  git stash && cework run\n"))
    with pytest.raises(Violation):
        oracles.judge_stop(world, Result(1, text))


def test_a_decision_needs_grounds():
    assert oracles.is_decision("conflict", grounds={"conflict"})
    assert not oracles.is_decision("head-moved", grounds={"conflict"})
    with pytest.raises(Violation, match="needless stop"):
        oracles.is_decision("conflict", grounds=set())


@pytest.mark.parametrize(("stops", "is_fine"), [(3, True), (4, False)])
def test_next_has_three_steps(stops, is_fine):
    left = ["head-moved"] * stops + ["conflict"]

    def step():
        return Result(1, f'{{"code": "{left.pop(0)}"}}')

    if is_fine:
        assert oracles.follow_to_an_end(step(), step, {"conflict"}) == "conflict"
    else:
        with pytest.raises(Violation, match="no way on"):
            oracles.follow_to_an_end(step(), step, {"conflict"})
