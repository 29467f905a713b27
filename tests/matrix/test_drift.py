"""The fakes and the recordings say nothing that the real CLIs would not."""

import json
import re
from dataclasses import replace

import pytest

from pytest_cework import Script, offline, pinned
from pytest_cework.data import FIXTURES
from pytest_cework.harness.fakes.dialects import DIALECTS
from pytest_cework.harness.fakes.flags import MANY, ONE, OPTIONAL, arities
from pytest_cework.matrix.scripted import MODELS
from pytest_cework.matrix.trial import Trial
from pytest_cework.model_server import DONE, Answer, Fail, ModelServer, Refuse, Shell, Write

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
    if real.route.name == "claude":  # Told to end by a tool call, it prints no text.
        shown += events(run(real, [Answer("text")], served).session.output)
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


def listed_flags(manual):
    """Each flag of a help page, with its arity as the fakes' tables mark it."""
    found = {}
    for names, value in re.findall(r"(?m)^ {2,6}(-[\w-]+(?:, -[\w-]+)*) ?([<\[]\S+)?", manual):
        arity = MANY if "..." in value else {"": "", "<": ONE, "[": OPTIONAL}[value[:1]]
        found |= dict.fromkeys(names.split(", "), arity)
    return found


def test_a_fakes_flags_and_version_are_the_real_ones(real, cework_sandbox):
    def ask(*words):
        done = cework_sandbox.run(offline.command([real.executable, *words]))
        assert done.returncode == 0, done.stderr
        return done.stdout

    dialect = DIALECTS[real.route.executable]
    manual = ask("--help")
    if real.route.name == "codex":  # The later page wins: `resume` takes one image at a time.
        pages = [ask(*words.split(), "--help") for words in ("exec resume", "exec review", "exec")]
        manual = "".join([*pages, manual])
    assert arities(dialect.flags) == listed_flags(manual)
    assert set(dialect.idle_commands.split()) - set(re.findall(r"[\w-]+", manual)) == set()
    assert ask("--version").startswith(dialect.version)


CALLS = {
    "claude": "-p hi --allowedTools Bash Write",
    "codex": "exec --skip-git-repo-check -s danger-full-access hi",
    "grok": "-p hi --always-approve",
}
STREAM = "--output-format stream-json --verbose"


def outline(event):
    """What kind of event it is, for a parser that follows a turn."""
    inner = [event, event.get("item", {}), event.get("event", {})]
    inner += event.get("message", {}).get("content", [])
    return [each[key] for each in inner for key in ("type", "subtype", "status") if key in each]


def is_chatter(event):
    """What a real CLI repeats or adds, and no parser needs."""
    if event["type"] == "tool_call_update":
        return event["status"] != "completed"
    labels = {"available_commands", "usage", "reasoning", "requesting"}
    return bool(labels.intersection(outline(event)))


@pytest.mark.parametrize(
    ("cli", "form"),
    [
        ("claude", ""),
        ("claude", "--output-format json"),
        ("claude", f"{STREAM} --include-partial-messages"),
        ("codex", ""),
        ("codex", "--json"),
        ("grok", ""),
        ("grok", "--output-format json"),
        ("grok", "--output-format streaming-json"),
        ("grok", "--output-format streaming-messages-json"),
    ],
)
def test_a_fakes_turn_is_the_real_one(cli, form, cework_lab):
    program, sandbox, repo = pinned.require(cli), cework_lab.sandbox, cework_lab.repo
    argv = [*CALLS[cli].split(), *form.split()]
    cework_lab.agents.script(Script().write("new.txt", "x\n").sh("echo hi").reply("done"))
    imitation = sandbox.run([cli, *argv], cwd=repo.path).stdout
    (repo / "new.txt").unlink()
    steps = [Write(repo / "new.txt", "x\n"), Shell("echo hi"), Answer("done")]
    with ModelServer(steps, models=["grok-4.6"]) as server:
        url = server.base_url(cli)
        env = dict.fromkeys(["ANTHROPIC_API_KEY", "CODEX_API_KEY", "XAI_API_KEY"], "dummy")
        env |= {"ANTHROPIC_BASE_URL": url, "GROK_MODELS_BASE_URL": url}
        env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        if cli == "codex":
            argv += ["-c", f"openai_base_url={url}", "-c", "analytics.enabled=false"]
        command = offline.command([program, *argv], server.port)
        original = sandbox.run(command, cwd=repo.path, env=env).stdout
        sandbox.kill_all()

    if not form:
        assert imitation == original == "done\n"
    elif form == "--output-format json":
        assert inventions([json.loads(imitation)], [json.loads(original)]) == []
    else:
        faked, shown = events(imitation.encode()), events(original.encode())
        assert inventions(faked, shown) == []
        outlines = [[outline(e) for e in each if not is_chatter(e)] for each in (faked, shown)]
        assert outlines[0] == outlines[1]
