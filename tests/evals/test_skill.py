"""The skill is small, and the commands in it work as they are printed."""

import hashlib
import json
import re
import shlex
from pathlib import Path

import pytest

import cework
from cework.cli import flags
from pytest_cework import Script
from pytest_cework.evals import skills
from pytest_cework.evals.schema import load_fixtures
from pytest_cework.harness.repos import PLAN

PAGES = {path.name: path.read_text() for path in skills.SHIPPED.rglob("*.md")}
UNIT = "### U{0}. Part {0}\n\n**Dependencies:** none\n\n**Files:** `u{0}.txt`\n\n"


class Host:
    """Follows a page: runs its next printed command, with the placeholders filled in."""

    def __init__(self, lab):
        self.lab, self.values = lab, {"PLAN": PLAN, "make": "git", "test": "status"}
        lab.controller.qualify("codex")

    def open(self, page):
        blocks = re.findall(r"```sh\n(.*?)```", PAGES[page], re.S)
        self.lines = "".join(blocks).splitlines()

    def run(self, word):
        words = [self.values.get(each, each) for each in shlex.split(self.lines.pop(0))]
        at = words.index("cework")
        argv = self.lab.controller.driver.argv(words[at + 1], words[at + 2 :])
        env = dict(each.split("=") for each in words[:at])
        reply = self.lab.controller.execute(argv, cwd=self.lab.repo.path, env=env).result()
        reply.expect(word)
        self.values["RUN"] = reply.body.get("run_id") or self.values.get("RUN")
        return reply

    def call(self, verb, word, *arguments, **options):
        reply = self.lab.controller.call(verb, *arguments, run_id=self.values["RUN"], **options)
        reply.expect(word)
        return reply


@pytest.fixture
def host(cework_lab):
    host = Host(cework_lab)
    cework_lab.allow()  # The pages leave runs unfinished.
    cework_lab.agents.script(Script().write("u1.txt"))
    return host


def test_routing_and_one_external_unit(host):
    host.open("routing.md")
    assert "OpenAI" in host.run("EXTERNAL")["disclosure"]
    host.open("external.md")
    for word in ("AUTHORING", "INTEGRATION_PENDING", "UNIT_COMMITTED", "RUN_VERIFIED"):
        host.run(word)
    receipt = host.run("RECEIPT")
    assert (receipt["status"], receipt["actual_model"]) == ("complete", "unverified")
    assert not host.lines


def test_one_step_at_a_time(host):
    packet = host.lab.sandbox.tmp / "U1.md"
    packet.write_text("Write u1.txt.")
    digest = hashlib.sha256(host.lab.repo.read(PLAN)).hexdigest()
    host.values |= {"RUN": "run-1", "SHA256": digest, "/tmp/U1.md": str(packet)}
    host.open("steps.md")
    host.run("READY")
    host.run("NOOP")
    prepared = host.run("PREPARED")
    host.values |= {"ATTEMPT": prepared["attempt_id"], "DIGEST": prepared["packet_digest"]}
    host.run("AUTHORING")
    host.call("wait", "INTEGRATION_PENDING")
    assert not host.lines


def test_retry_and_fallback(host):
    host.lab.agents.script(Script().exit(1))
    host.open("external.md")
    host.run("AUTHORING")
    host.run("BLOCKED")
    host.open("recovery.md")
    for word in ("STATUS", "RESUMED", "AUTHORING"):
        host.run(word)
    host.call("wait", "BLOCKED")
    host.run("FALLBACK_AUTHORIZED")
    host.lab.repo.commit({"u1.txt": "native"})
    host.values["SHA256"] = "0" * 64
    host.run("FALLBACK_COMPLETED")
    host.run("RUN_VERIFIED")
    assert len(host.lab.agents.calls) == 2


def test_abandoning_a_result(host):
    host.open("external.md")
    host.run("AUTHORING")
    host.values["COMMIT"] = host.run("INTEGRATION_PENDING")["transport"]["commit"]
    host.open("recovery.md")
    del host.lines[:-1]
    host.run("CLEANED")


def test_a_shared_interface_serializes_and_a_unit_is_retried(host):
    host.lab.repo.commit({PLAN: "".join(map(UNIT.format, (1, 2, 3)))})
    for n in (1, 2, 3):
        host.lab.agents.script(Script().write(f"u{n}.txt"), when=f"U{n}.")
    host.open("waves.md")
    assert [unit["unit_id"] for unit in host.run("AUTHORING")["units"]] == ["U1", "U2"]
    host.call("wait", "INTEGRATION_PENDING")
    for unit in ("U1", "U2"):
        host.call("integrate", "UNIT_COMMITTED", "--", "true", unit_id=unit, commit_message=unit)
    host.call("dispatch", "AUTHORING")
    host.call("wait", "INTEGRATION_PENDING")
    assert host.run("AUTHORING")["units"][0]["attempt_id"] == "attempt-2"
    host.call("wait", "INTEGRATION_PENDING")


def test_the_carrier_that_is_shown_is_the_one_that_is_printed(host):
    host.open("pipeline.md")
    assert host.run("CARRIER")["carrier"].replace(PLAN, "PLAN") in PAGES["pipeline.md"]


def test_the_brief_that_is_shown_is_accepted(host):
    brief = host.lab.sandbox.tmp / "brief.md"
    brief.write_text(re.search(r"```markdown\n(.*?)```", PAGES["briefs.md"], re.S)[1])
    reply = host.lab.controller.call("route", brief=brief, use=["codex"])
    assert reply["units"][0]["files"] == ["src/module.py", "tests/test_module.py"]


def test_every_flag_word_and_page_that_is_named_exists(capsys):
    text = "\n".join(PAGES.values())
    source = "\n".join(path.read_text() for path in Path(cework.__file__).parent.rglob("*.py"))
    for verb in flags.VERBS:
        with pytest.raises(SystemExit):
            flags.parse([verb, "--help"])
    flag = re.compile(r"(?<![\w-])--[a-z][a-z-]+")
    assert set(flag.findall(text)) - set(flag.findall(capsys.readouterr().out)) == {
        "--short"
    }  # git's
    words = set(re.findall(r"`([A-Z][A-Z_]{2,})`", text))
    assert [word for word in words if json.dumps(word) not in source] == []
    assert set(re.findall(r"`(?:references/)?(\w+\.md)`", text)) == PAGES.keys() - {"SKILL.md"}


def test_one_external_unit_takes_at_most_15_kb_of_reading():
    pages = ("SKILL.md", "routing.md", "briefs.md", "external.md", "return.md")
    assert sum(len(PAGES[page].encode()) for page in pages) <= 15_000


def test_every_page_is_in_some_prompt_so_that_a_replay_notices_any_change():
    skill = skills.load(skills.SHIPPED)
    shown = {path for each in load_fixtures().values() for path in skill.activated(each.topics)}
    assert {Path(path).name for path in shown} == PAGES.keys()
