"""A driver that no longer fits is told of once, and is no breach of any clause."""

from pytest_cework.drivers import settings

FIT = "test_driver.py::test_driver_fits"
DRIVER = """\
from pytest_cework import Driver

class Starter(Driver):
    def __init__(self, checkout):
        super().__init__("starter", ["node", str(checkout / "controller.js")])
"""


def broken(report):
    return [name for name, check in report.checks.items() if check.outcome in ("fail", "error")]


def test_a_renamed_flag_of_a_plain_step(starter):
    starter.declare('command = "node controller.js"', 'driver = "driver.py"')
    (starter.top / settings.FOLDER / "driver.py").write_text(DRIVER)
    starter.edit("commit-message", "message")
    starter.edit("usageError(error.message)", 'usageError("usage\\n".repeat(30) + error.message)')
    report = starter.judge()
    assert broken(report) == [f"{FIT} > integrate"]
    [problem] = report.problems
    assert ".cework/driver.py" in problem
    assert starter.said.count("Unknown option '--commit-message'") == 1
    assert starter.said.count("usage\n") == 30
    assert "fail" not in {clause.outcome for clause in report.clauses.values()}


def test_a_renamed_flag_of_another_verb_spares_the_other_checks(starter):
    starter.edit('[verifyRun, "verification-summary"]', '[verifyRun, "summary"]')
    refusal = "test_fold_in.py::test_run_is_not_verified_early"
    report = starter.judge(f"--check={refusal}", "--check=*::test_plain_steps")
    assert broken(report) == [f"{FIT} > verify-run"]
    assert report.checks[refusal].unreached == f"{FIT} > verify-run"
    assert report.level == 1


def test_a_renamed_verb(starter):
    starter.edit("  integrate: [", "  land: [")
    report = starter.judge()
    assert broken(report) == []
    [problem] = report.problems
    assert "has no `integrate` verb" in problem
    assert starter.said.count("the verbs are init,prepare,start,wait,terminalize,land") == 1


def test_a_plain_unit_that_fails_early_gets_a_report(starter):
    starter.edit("requireClean(run.repo, flags.base)", 'requireClean(run.repo, "another")')
    report = starter.judge("--level=1")
    assert broken(report) == ["test_unit.py::test_plain_steps > prepare"]
    assert report.level == 0
