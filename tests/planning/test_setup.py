from pathlib import Path

from cework.verbs.skill import SKILL
from pytest_cework.conformance.planning import LOCAL


def test_doctor_says_why_not(host):
    host.agents.remove("claude")
    host.repo.write(LOCAL, "work_engine_mod: prefer\nwork_engine_target: codex\n")
    found = host.controller.call("doctor", json=True)
    routes = {route["route"]: route for route in found["routes"]}
    assert (routes["codex"]["available"], routes["claude"]["available"]) == (True, False)
    shown = host.controller.call("doctor").stdout
    for wanted in ("claude is not installed", "mode off; order: codex", "mean work_engine_mode?"):
        assert wanted in shown


def test_doctor_survives_a_broken_configuration(host):
    host.repo.write(LOCAL, "\tx: [")
    assert f"{LOCAL}:1: not valid YAML" in host.controller.call("doctor").stdout


def test_the_skill_is_installed_for_each_host_and_can_be_updated(cework_controller):
    for _ in range(2):
        paths = cework_controller.call("skill", "install").expect("INSTALLED")["paths"]
    assert [Path(path).parts[-3] for path in paths] == [".claude", ".agents", ".cursor"]
    for page in SKILL.rglob("*.md"):
        assert (paths[0] / page.relative_to(SKILL)).read_text() == page.read_text()


def test_claude_may_keep_its_files_elsewhere(cework_controller, cework_sandbox):
    cework_sandbox.env["CLAUDE_CONFIG_DIR"] = str(cework_sandbox.tmp)
    cework_controller.call("skill", "install", host="claude")
    assert (cework_sandbox.tmp / "skills/ce-work/SKILL.md").is_file()


def test_an_edited_skill_is_replaced_only_by_force(cework_controller, cework_repo, follow):
    words = ("skill", "install", "--project", "--host", "cursor")
    assert cework_controller.call(*words)["paths"] == [str(cework_repo / ".cursor/skills/ce-work")]
    page = cework_repo.write(".cursor/skills/ce-work/SKILL.md", "mine")
    refused = cework_controller.call(*words).expect("REFUSED")
    assert page.read_text() == "mine"
    follow(refused).expect("INSTALLED")
    assert page.read_text() == (SKILL / "SKILL.md").read_text()
