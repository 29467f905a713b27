"""The published schemas describe what the reference and the fakes really say."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from cework.routes.route import SCHEMA as WORKERS_SCHEMA
from cework.verbs import schema as references
from pytest_cework import Script
from pytest_cework.cli import main
from pytest_cework.cli.schema import NAMES, TYPES, schema
from pytest_cework.drivers.runs import FAIL
from pytest_cework.drivers.schemas import replies


def conforms(value, name):
    return msgspec.convert(value, TYPES[name])


def test_every_word_of_the_reference_conforms(cework_lab):
    controller, repo, gate = cework_lab.controller, cework_lab.repo, cework_lab.sandbox.gate()
    run = controller.run()
    repo.write(run.plan, "# A new plan\n")
    run.discover()
    run.status()
    run.init()
    run.call("checkpoint-plan")
    first = run.started(Script().write("a.txt").wait(gate))
    first.wait(0)
    first.claim_fallback()
    gate.open()
    first.wait()
    first.integrate(FAIL)
    first.integrate()
    run.verify()
    second = run.started(Script().wait(cework_lab.sandbox.gate()), "U2")
    second.reap()
    second.wait()
    second.status()
    run.status()
    run.resume()
    controller.init("run-2").call("checkpoint-plan")
    controller.run("run-2").started(Script().fail("server-error")).wait()
    run.discover()
    second.claim_fallback()
    second.claim_fallback()
    second.complete_fallback(repo.commit({"b.txt": "native\n"}))
    second.abandon()
    run.init(plan_digest="0" * 64)
    assert {reply.word for reply in controller.replies} == set(replies.BY_WORD)
    for reply in controller.replies:
        conforms(reply.body, reply.word)
    [begun] = [each.argv for each in controller.replies if each.word == "READY"][:1]
    conforms(json.loads(begun[begun.index("--binding-json") + 1]), "binding")
    conforms(json.loads(begun[begun.index("--egress-json") + 1]), "sanction")
    [receipt] = cework_lab.sandbox.home.rglob("codex.json")
    conforms(json.loads(receipt.read_text()), "capability")


@pytest.mark.parametrize("status", ["completed", "blocked", "scope_expansion"])
def test_the_result_of_a_fake_conforms(cework_agents, cework_sandbox, status):
    cework_agents.script(Script().write("a.txt").finish(status, requested_paths=["b.txt"]))
    cework_sandbox.run(["codex", "exec", "--json", "-o", "result.json", "the task"])
    result = conforms(json.loads((cework_sandbox.root / "result.json").read_text()), "result")
    assert result.terminal_status == status


def shape(node, definitions):
    """What a schema demands of an object, less its names and descriptions."""
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    choices = {key: sorted(each.get("enum", [])) for key, each in node["properties"].items()}
    return sorted(node["required"]), choices


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("binding", "binding"), ("sanction", "egress"), ("capability", "capability"), ("result", "")],
)
def test_the_reference_reads_the_same_shapes(ours, theirs):
    """The suite may not import the reference, so these have two definitions."""
    read = json.loads(WORKERS_SCHEMA.read_text())
    if theirs:
        read = msgspec.json.schema(references.TYPES[theirs])
    required, keys = shape(schema(ours), schema(ours)["$defs"])
    their_required, their_keys = shape(read, read.get("$defs"))
    assert required == their_required
    assert keys.items() <= their_keys.items()


def test_each_schema_is_printed_and_documented(capsys):
    page = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
    assert set(NAMES) <= set(re.findall(r"`(\w+)`", page))
    for name in NAMES:
        assert main(["schema", name]) == 0
        assert json.loads(capsys.readouterr().out) == schema(name)
    assert main(["schema", "nonsense"]) == pytest.ExitCode.USAGE_ERROR
    assert "choose from route, binding" in capsys.readouterr().err


def test_the_routes_in_the_docs_are_those_of_the_schema():
    page = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
    for choice in schema("route")["oneOf"]:
        route, target, between = (each["const"] for each in choice["properties"].values())
        assert f"| `{route}` | `{target}` | `{json.dumps(between)}` |" in page
