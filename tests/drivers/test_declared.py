"""Routes and features that a controller declares, adds or leaves out."""

import pytest

from pytest_cework import Driver, Labs
from pytest_cework.contract.outcomes import Lacking


def checks(*names):
    return [f"--check={name}" for name in names]


def outcome(report, ending):
    [found] = [check.outcome for name, check in report.checks.items() if name.endswith(ending)]
    return found


def test_an_undeclared_route_fails_nothing_and_a_feature_gets_one_line(starter):
    names = ["test_adapters.py::*test_long_packet", "test_checkpoint.py::test_plan_alone"]
    report = starter.judge(*checks(*names, "test_results.py::test_unsound_result[cut-short]"))
    assert outcome(report, "test_long_packet[codex]") == "pass"
    assert outcome(report, "test_long_packet[claude]") == "unsupported"
    assert outcome(report, "[cut-short]") == "pass"  # Told on Cursor, where there is one.
    assert report.problems == ["The feature `checkpoint` is not declared."]
    assert starter.said.count("`checkpoint`") == 1
    assert "test_plan_alone" not in starter.said
    assert (report.clauses["R39"].outcome, report.clauses["R12"].outcome) == (
        "unsupported",
        "unchecked",
    )


def test_an_added_route_with_its_prompt_in_the_argv(starter):
    starter.declare("[routes.codex]", '[routes.acme]\nlike = "codex"\nmodel = "acme-2"')
    starter.edit('"codex"', '"acme"')
    starter.edit('[...args, "-"]', '[...args, fs.readFileSync(file("packet.md"), "utf8")]')
    starter.edit("input: INSTRUCTIONS +", "unused:")
    report = starter.judge(*checks("test_adapters.py::TestLaunch", "*::test_plain_steps"))
    assert outcome(report, "test_prompt_is_not_an_argument[acme]") == "fail"
    assert outcome(report, "test_long_packet[acme]") == "fail"
    assert outcome(report, "test_model[acme]") == "pass"
    assert outcome(report, "test_plain_steps > integrate") == "pass"


@pytest.mark.parametrize(
    ("verb", "options", "said"),
    [
        ("resume", {}, "`recovery`"),
        ("prepare", {"wave_id": "w"}, "`waves`"),
        ("dispatch", {"use": ["codex", "claude:opus"]}, "`claude`"),
    ],
)
def test_what_is_undeclared_is_never_called(tmp_path, verb, options, said):
    driver = Driver("none", ["false"])
    driver.features, driver.routes = {"routing"}, {"codex": driver.routes["codex"]}
    with Labs(tmp_path, driver).open() as lab:
        with pytest.raises(Lacking, match=said):
            lab.controller.call(verb, **options)
        assert not lab.controller.history
