import pytest

from pytest_cework import Script
from pytest_cework.conformance.planning import BRIEF, Host, started, unit
from pytest_cework.harness.repos import PLAN


def test_next_leads_through_a_plan(host, follow):
    run = host.land(host.dispatch(use="codex"))
    host.land(follow(run.status()))
    finished = host.dispatch().expect("NOOP")
    assert finished["next"].startswith("cework verify-run")
    assert host.repo.changed(host.base) == {"U1.txt", "U2.txt"}


def test_route_sees_the_run_and_the_checkpoint(host):
    host.repo.write(PLAN, unit("U1"))
    assert "committed first" in host.route(use="codex")["disclosure"]
    run_id = host.dispatch(use="codex")["run_id"]
    host.repo.write("by-product.txt", "of a check")
    assert host.route().expect("EXTERNAL")["run_id"] == run_id


def test_a_plan_without_units_can_still_be_native(cework_lab):
    host = Host(cework_lab, "# Notes\n")
    assert "no units" in host.route().expect("NATIVE")["warnings"][0]
    assert host.route(use="codex")["code"] == "bad-plan"


def test_a_brief_dispatched_twice_has_one_worker(host, tmp_path):
    (brief := tmp_path / "brief.md").write_text(BRIEF)
    host.agents.script(Script().write("hooks/sender.py"))
    first, second = (host.dispatch(brief=brief, use="codex") for _ in range(2))
    assert first["units"] == second["units"]


def test_first_calls_at_once_share_one_run(host):
    pending = [host.controller.spawn("dispatch", plan=PLAN, use="codex") for _ in range(3)]
    replies = [each.result().expect("AUTHORING") for each in pending]
    host.land(replies[0])
    assert len({reply["run_id"] for reply in replies}) == len(host.agents.calls) == 1


def test_a_retry_does_not_hold_up_its_sibling(cework_lab):
    host, gate = Host(cework_lab, unit("U1") + unit("U2")), cework_lab.sandbox.gate()
    run = host.handle(host.dispatch(use="codex"))
    run.call("wait").expect("INTEGRATION_PENDING")
    run.unit("U1").integrate(["false"]).expect("BLOCKED")
    host.script("U1", Script().wait(gate).write("U1.txt"))
    for _ in range(2):
        retried = host.dispatch(unit_id="U1", retry=True, note="Mind the gap.")
    gate.wait()
    run.unit("U2").integrate().expect("UNIT_COMMITTED")
    gate.open()
    host.land(retried)
    assert ["Mind the gap." in call.prompt for call in host.agents.calls] == [False, False, True]


def test_a_unit_can_start_while_a_wave_is_half_landed(cework_lab):
    host = Host(cework_lab, unit("U1") + unit("U2") + unit("U3", "U1"))
    run = host.handle(host.dispatch(use="codex"))
    run.call("wait").expect("INTEGRATION_PENDING")
    run.unit("U1").integrate().expect("UNIT_COMMITTED")
    third = host.dispatch(unit_id="U3")
    run.unit("U2").integrate().expect("UNIT_COMMITTED")
    host.land(third)


def test_a_failed_unit_is_retried_only_on_request(host, follow):
    host.script("U1", Script().exit(1))
    host.handle(host.dispatch(use="codex")).unit().wait()
    blocked = host.dispatch()
    assert blocked["code"] == "needs-retry"
    assert follow(blocked)["units"][0]["attempt_id"] == "attempt-2"


def test_a_plan_edited_in_mid_run_goes_on_in_a_new_run(host, follow):
    run = host.land(host.dispatch(only="claude:opus"))
    host.repo.write(PLAN, unit("U1") + unit("U2", "U1", more="More detail."))
    assert host.dispatch(only="claude:opus")["code"] == "plan-changed"
    reply = follow(host.dispatch(run_id=run.id))
    assert (started(reply), reply["requested_model"]) == (["U2"], "opus")
    assert reply["implementation_engine_binding"]["mode"] == "require"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"unit_id": "U9"}, "unknown-unit"),
        ({"done": "U9"}, "unknown-unit"),
        ({"shared": "api=U1,U9"}, "unknown-unit"),
        ({"unit_id": "U2"}, "dependency-pending"),
        ({"retry": True}, "bad-input"),
        ({"exclude": "grk"}, "bad-route"),
        ({"host": "emacs"}, "bad-route"),
        ({"plan": "docs"}, "bad-plan"),
        ({"run_id": "../x"}, "unsafe-id"),
        ({"repo": "nowhere"}, "bad-plan"),
    ],
    ids=str,
)
def test_bad_input_leaves_no_trace(host, options, code):
    assert host.dispatch(use="codex", **options).expect_refusal("it is bad")["code"] == code
    host.expect_no_trace()
