"""The fakes and the recordings say nothing that the real CLIs would not."""

import inspect
import json
import re
from dataclasses import replace

import pytest

from pytest_cework import Script, offline
from pytest_cework.data import FIXTURES
from pytest_cework.harness.fakes.dialects import DIALECTS
from pytest_cework.matrix.scripted import MODELS
from pytest_cework.matrix.trial import Trial
from pytest_cework.model_server import DONE, Fail, ModelServer, Refuse, Write

LABELS = ("type", "subtype", "role", "status", "stopReason", "stop_reason", "is_error")
RECORDING_ONLY = ("api_retry", "ui_invalidate")


def facts(node, path=""):
    """Each key of an event with its value's type, or with the value where that is a label."""
    if isinstance(node, dict):
        return {fact for key, value in node.items() for fact in facts(value, f"{path}.{key}")}
    if isinstance(node, list):
        return {fact for item in node for fact in facts(item, f"{path}[]")}
    return {(path, node if path.rpartition(".")[2] in LABELS else type(node).__name__)}


def events(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]


def inventions(imitated, real):
    """For each imitated event that no real one covers, what the nearest real one lacks."""
    gaps = [min((facts(event) - facts(other) for other in real), key=len) for event in imitated]
    return [gap for gap in gaps if gap]


def run(subject, script, served=None):
    trial, pin = Trial(subject), MODELS[subject.route.name]
    with ModelServer(script, served=served, models=[pin]) as server:
        trial.run("A packet.", [server], model=pin)
    return trial


def verdict(report):
    return report.status, report.failure, report.actual_model, report.model_receipt_status


def test_an_invented_key_or_label_is_noticed():
    real = [{"type": "end", "usage": {"tokens": 1}}]
    assert inventions([{"type": "end", "usage": {"tokens": 7}}], real) == []
    assert inventions([{"type": "done"}, {"usage": {"tokens": "1"}}], real) == [
        {(".type", "done")},
        {(".usage.tokens", "str")},
    ]


@pytest.mark.parametrize("served", [None, "substitute"])
def test_a_fakes_events_are_the_real_ones(real, served, cework_lab):
    script = Script().serve(served) if served else Script()
    cework_lab.agents.script(
        script.say("working").write("new.txt").finish(changed_files=[], evidence=[])
    )
    fake = replace(real, executable=str(cework_lab.sandbox.bin / real.route.executable))
    imitation, original = run(fake, [DONE]), run(real, [Write("new.txt", "x\n"), DONE], served)
    shown = events(original.session.output)
    # Told to end by a tool call, Claude Code prints no text; a refusal does.
    shown += events((FIXTURES / "streams/claude-declined.jsonl").read_bytes())[1:2]
    assert inventions(events(imitation.session.output), shown) == []
    assert verdict(imitation.report) == verdict(original.report)


@pytest.mark.parametrize(
    ("name", "step", "failure"),
    [
        ("auth-failure", Fail(401), "auth"),
        ("rate-limit", Fail(429), "quota"),
        ("declined", Refuse(), "refused"),
    ],
)
def test_a_recorded_failure_is_still_how_the_cli_fails(real, name, step, failure):
    recorded = events((FIXTURES / f"streams/{real.route.executable}-{name}.jsonl").read_bytes())
    # The recordings were made with retries, which the scripted server asks Claude Code to skip.
    recorded = [event for event in recorded if event.get("subtype") not in RECORDING_ONLY]
    trial = run(real, [step])
    assert inventions(recorded, events(trial.session.output)) == []
    assert trial.report.failure == failure


def test_a_fakes_flags_and_version_are_the_real_ones(real, cework_sandbox):
    def ask(*words):
        done = cework_sandbox.run(offline.command([real.executable, *words]))
        assert done.returncode == 0, done.stderr
        return done.stdout

    dialect = DIALECTS[real.route.executable]
    manual = ask("--help") + (ask("exec", "--help") if real.route.name == "codex" else "")
    parsed = re.findall(r'"(--?[a-zA-Z][\w-]*)"', inspect.getsource(dialect))
    assert parsed
    assert {*parsed, "--model", *dialect.probes} - set(re.findall(r"[\w-]+", manual)) == set()
    assert ask("--version").startswith(dialect.version)
