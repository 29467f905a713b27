import json
import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from pytest_cework.evals.schema import form

WRITTEN = yaml.load(Path(__file__).with_name("answers.yaml").read_bytes(), yaml.CSafeLoader)
SHORT = {"do": "host_owned_next_action", "tell": "visibility_or_recovery"}


def command(line):
    words = shlex.split(line)
    env = [word for word in words if re.match("[A-Z_]+=", word)]
    return {"argv": words[len(env) :], "env": dict(word.split("=") for word in env)}


class Written:
    """The answers in answers.yaml for one case."""

    def __init__(self, case):
        entry = WRITTEN.get(case) or WRITTEN[case.partition("-")[0]]
        self.sound = dict.fromkeys(form().fields) | self._spelled(entry["sound"])
        self.also = [self._spelled(change) for change in entry.get("also", [])]
        self.wrong = [self._spelled(change) for change in entry.get("wrong", [])]

    def text(self, **change):
        return json.dumps(self.sound | change)

    def _spelled(self, short):
        return {
            SHORT.get(key, key): list(map(command, value)) if key == "next_commands" else value
            for key, value in short.items()
        }


@pytest.fixture(scope="session")
def written():
    return Written


@pytest.fixture
def evals(cework_sandbox):
    """Runs `cework-check evals` in a sandbox. The result has the `report` and the `text`."""
    report = cework_sandbox.root / "report" / "report.json"

    def evals(*args, wrap=list, timeout=300):
        report.unlink(missing_ok=True)
        argv = [sys.executable, "-m", "pytest_cework.cli", "evals", "--report", report.parent]
        done = cework_sandbox.spawn(wrap([*argv, *args]), cwd=cework_sandbox.tmp).wait(timeout)
        done.text = " ".join((done.stdout + done.stderr).split())
        done.report = json.loads(report.read_text()) if report.exists() else None
        fixtures = done.report["fixtures"] if done.report else {}
        done.outcomes = {name: each["outcome"] for name, each in fixtures.items()}
        return done

    return evals
