"""From checks and their parts to obligations, and from those to clauses."""

import pytest

from pytest_cework.contract import clauses, obligations

HEADER = "from pytest_cework.contract.outcomes import Breach, Unreached\n"


def naming(*names):
    return f"@clause({', '.join(map(repr, names))})\ndef test_all(): pass\n"


def all_of(clause_id):
    return [
        each for name in obligations.of_clause(clause_id) for each in obligations.entrances(name)
    ]


def outcomes(report, clause_id):
    return {name: each.outcome for name, each in report.clauses[clause_id].obligations.items()}


def test_a_clause_passes_once_each_obligation_is_judged_at_each_entrance(toy):
    toy.write(naming(*all_of("R17")))
    assert toy.run().clauses["R17"].outcome == "pass"


@pytest.mark.parametrize("left_out", ["R17.3", "R17.1@run"])
def test_a_clause_does_not_pass_on_some_of_its_obligations(toy, left_out):
    toy.write(naming(*(name for name in all_of("R17") if name != left_out)))
    result = toy.run().clauses["R17"]
    assert (result.outcome, result.reason) == ("unchecked", f"Nothing exercised {left_out[:5]}.")


def test_a_verb_that_only_cework_has_decides_nothing_for_a_controller_without_it(toy):
    own = [name for name in all_of("R17") if name.endswith("@run")]
    lacking = f"@pytest.mark.own\n@clause(*{own})\ndef test_own(): raise Unsupported('no run')\n"
    toy.write(naming(*(name for name in all_of("R17") if name not in own)) + lacking)
    report = toy.run()
    assert (report.clauses["R17"].outcome, toy.result.ret) == ("pass", 0)
    assert report.clauses["R17"].obligations["R17.1"].entrances["run"] == "unsupported"


def test_an_obligation_that_is_repeated_fails_both_clauses(toy):
    toy.write("@clause('R17.1')\ndef test_it(): assert False\n")
    report = toy.run()
    assert (report.clauses["R17"].outcome, report.clauses["AE5"].outcome) == ("fail", "fail")
    assert outcomes(report, "AE5")["AE5.1"] == "fail"


PARTS = f"""{HEADER}
@clause("R17.3", "R17.4", "R19.1", "R45.1")
def test_it(parts):
    with parts.judge("first", "R17.3", "R19.1"):
        raise Breach("wrong", "R17.3", script=["a step"])
    with parts.judge("second", "R17.4"):
        pass
    with parts.judge("third", "R45.1"):
        raise Unreached("test_toy.py::test_it > first", Breach("wrong", "R17.3"))
"""


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_part_that_fails_stops_no_other_and_blames_only_what_it_broke(toy, workers):
    toy.write(PARTS)
    report = toy.run(workers)
    seen = {name.partition(" > ")[2]: check.outcome for name, check in report.checks.items()}
    assert seen == {"first": "fail", "second": "pass", "third": "unchecked"}
    assert [report.clauses[name].outcome for name in ("R17", "R19", "R45")] == [
        "fail",
        "unchecked",
        "unchecked",
    ]
    assert (outcomes(report, "R17")["R17.4"], toy.result.ret) == ("pass", 1)
    assert "not reached" in toy.result.stdout.str()


@pytest.mark.parametrize(
    ("entry", "status"),
    [
        ("checks: ['test_toy.py::test_it > first']", 0),
        ("checks: ['test_toy.py::test_it']", 0),
        ("checks: ['test_toy.py::test_it > first'], obligations: [R17.3]", 0),
        ("checks: ['test_toy.py::test_it > first'], obligations: [R19.1]", 1),
        ("checks: ['test_toy.py::test_it > *']", 1),
    ],
)
def test_a_known_failure_may_be_one_part(toy, entry, status):
    toy.write(PARTS)
    toy.pytester.makefile(".yaml", known=f"format: 1\nfailures: [{{reason: why, {entry}}}]")
    toy.run("--known-failures=known.yaml")
    assert toy.result.ret == status


def test_an_obligation_can_be_chosen_by_any_of_its_ids(toy):
    toy.write(naming("R17.1@run") + "@clause('R17.2')\ndef test_other(): pass\n")
    for name in ("R17.1", "R17.1@run", "AE5.1", "AE5"):
        assert list(toy.run(f"--clause={name}").checks) == ["test_toy.py::test_all"]


def test_each_clause_is_split_unless_only_a_model_can_judge_it():
    whole = [name for name in clauses.load() if not obligations.of_clause(name)]
    assert [name for name in whole if not clauses.load()[name].judged_by] == []
