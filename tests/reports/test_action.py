"""The GitHub Action: linted, and its script run as a runner would run it."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
ECHO = f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\n"


def test_actionlint(tmp_path):
    if not shutil.which("actionlint"):
        pytest.skip("install actionlint")
    (workflows := tmp_path / ".github" / "workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    (example,) = re.findall(r"(?s)```yaml\n(on:.*?)```", (ROOT / "docs/conformance.md").read_text())
    (workflows / "example.yml").write_text(re.sub(r"OWNER/cework@\w+", "./", example))
    # actionlint reads an action's inputs and not its steps, so it gets those as a workflow too.
    inlined = {
        "on": {
            "workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}
        },
        "jobs": {"action": {"runs-on": "ubuntu-latest", "steps": list(STEPS.values())}},
    }
    (workflows / "inlined.yml").write_text(json.dumps(inlined, indent=1))
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_no_expression_is_pasted_into_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step["run"]] == []


@pytest.fixture
def runner(tmp_path):
    def run(program=None, fork="false", **inputs):
        (installed := tmp_path / "cework/bin/cework-check").parent.mkdir(parents=True)
        if program:
            installed.write_text(program)
            installed.chmod(0o755)
        else:
            installed.symlink_to(Path(sysconfig.get_path("scripts"), "cework-check"))
        given = {name: each.get("default", "") for name, each in ACTION["inputs"].items()} | inputs
        env = {
            name: given[match[1]] if (match := re.search(r"inputs\.(\S+)", value)) else fork
            for name, value in STEPS["check"]["env"].items()
        }
        env |= {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        env |= {"RUNNER_TEMP": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
        env |= {"PYTEST_XDIST_AUTO_NUM_WORKERS": "0"}
        argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS["check"]["run"]]
        return subprocess.run(
            argv, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True
        )

    return run


@pytest.mark.parametrize(("fork", "agent"), [("false", ["--agent=claude"]), ("true", [])])
def test_inputs_arrive_as_written_and_a_fork_gets_no_agent(runner, fork, agent):
    odd = "a b; $(false) * '\""
    done = runner(ECHO, fork, checkout=odd, skill=odd, agent="claude", base="HEAD^")
    assert done.returncode == 0
    calls = re.findall(r"::stop-commands::(\w{32})\n(.*)\n::\1::", done.stdout)
    assert [json.loads(argv)[:-3] for _, argv in calls] == [
        ["conformance", f"--checkout={odd}", "--base=HEAD^"],
        ["evals", f"--skill={odd}", *agent, "--base=HEAD^"],
    ]


def test_a_failure_fails_the_step_and_both_jobs_are_summarized(runner, tmp_path):
    assert runner(controller="peer", answers="none-recorded").returncode == 1
    summary = (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    assert re.findall("(?m)^## .*", summary) == [
        "## conformance could not run",
        "## Evals: failed, 0 of 41 fixtures met",
    ]
    report = (tmp_path / "GITHUB_OUTPUT").read_text().strip().removeprefix("report=")
    assert Path(report, "evals", "report.html").is_file()


@pytest.mark.parametrize("jobs", ["", "bench"])
def test_checking_nothing_is_not_a_pass(runner, jobs):
    assert runner(ECHO, jobs=jobs).returncode == 1
