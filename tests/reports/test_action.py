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
    (example,) = re.findall(
        r"(?s)```yaml\n(on:.*?)```", (ROOT / "docs/pull-requests.md").read_text()
    )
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
    assert [name for name, step in STEPS.items() if "${{" in step.get("run", "")] == []


def step(name, cwd, scratch, context):
    """Run a step's script. An expression has its value in *context*, or is empty."""
    env = {
        variable: context.get(expression.strip("${} ").split()[0], "")
        for variable, expression in STEPS[name]["env"].items()
    }
    env |= {name: str(scratch / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    env |= {"RUNNER_TEMP": str(scratch), "GITHUB_ACTION_PATH": str(ROOT)}
    env |= {"PYTEST_XDIST_AUTO_NUM_WORKERS": "0"}
    argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    return subprocess.run(argv, cwd=cwd, env=os.environ | env, capture_output=True, text=True)


@pytest.fixture
def runner(tmp_path):
    def run(program=None, fork="false", base="", **inputs):
        (installed := tmp_path / "cework/bin/cework-check").parent.mkdir(parents=True)
        if program:
            installed.write_text(program)
            installed.chmod(0o755)
        else:
            installed.symlink_to(Path(sysconfig.get_path("scripts"), "cework-check"))
        context = {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
        context |= {"steps.base.outputs.commit": base, "github.event.pull_request": fork}
        return step("check", tmp_path, tmp_path, context)

    return run


def calls(done):
    found = re.findall(r"::stop-commands::(\w{32})\n(.*)\n::\1::", done.stdout)
    return [json.loads(argv) for _, argv in found]


@pytest.mark.parametrize(("fork", "agent"), [("false", ["--agent=claude"]), ("true", [])])
def test_inputs_arrive_as_written_and_a_fork_gets_no_agent(runner, fork, agent):
    odd = "a b; $(false) * '\""
    done = runner(ECHO, fork, checkout=odd, skill=odd, agent="claude", base="HEAD^")
    assert done.returncode == 0
    assert [argv[:-3] for argv in calls(done)] == [
        ["conformance", f"--checkout={odd}", "--base=HEAD^"],
        ["evals", f"--skill={odd}", *agent, "--base=HEAD^"],
    ]


def test_a_failure_fails_the_step_and_both_jobs_are_summarized(runner, tmp_path):
    (tmp_path / "none-recorded").mkdir()
    assert runner(controller="peer", answers="none-recorded").returncode == 1
    summary = (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    assert re.findall("(?m)^## .*", summary) == [
        "## conformance could not run",
        "## Evals: failed, 0 of 41 fixtures met",
    ]
    report = (tmp_path / "GITHUB_OUTPUT").read_text().strip().removeprefix("report=")
    assert Path(report, "evals", "report.html").is_file()


@pytest.mark.parametrize("jobs", [" ", "bench", "evals bench"])
def test_checking_nothing_is_not_a_pass(runner, jobs):
    assert runner(ECHO, jobs=jobs).returncode == 1


@pytest.mark.parametrize("jobs", ["conformance\nevals\n", "conformance, evals"])
def test_every_job_of_a_list_runs(runner, jobs):
    assert [argv[0] for argv in calls(runner(ECHO, jobs=jobs))] == ["conformance", "evals"]


def test_the_evals_take_options_and_no_base_for_our_own_skill(runner):
    done = runner(ECHO, jobs="evals", base="HEAD^", eval_options="--trials=3\r\n\n--only=E1 E2\n")
    assert [argv[:-3] for argv in calls(done)] == [["evals", "--trials=3", "--only=E1 E2"]]


def test_answers_that_were_never_recorded_are_called_that(runner):
    done = runner(ECHO, jobs="evals", answers="missing")
    assert (done.returncode, "does not exist yet" in done.stdout) == (1, True)


@pytest.mark.parametrize(("fork", "more"), [("false", []), ("true", ["--no-agent"])])
def test_with_settings_it_needs_no_input(runner, tmp_path, fork, more):
    (tmp_path / ".cework").mkdir()
    (tmp_path / ".cework/config.toml").touch()
    [(base, _, *rest)] = calls(runner(ECHO, fork, base="abc"))
    assert (base, rest) == ("--base=abc", more)


class TestBase:
    @pytest.fixture
    def find(self, cework_repo, cework_sandbox, tmp_path):
        """In a clone of one commit, which merges a branch into main."""
        self.stale = cework_repo.commit({".cework/config.toml": ""})
        self.main = cework_repo.commit({"later": ""})
        cework_repo.git("switch", "--quiet", "--create", "merge", self.main)
        self.merge = cework_repo.commit({"change": ""})
        clone = [
            "clone",
            "-q",
            "--depth=1",
            "-b",
            "merge",
            cework_repo.path.as_uri(),
            tmp_path / "c",
        ]
        cework_repo.git(*clone)

        def find(context):
            done = step("base", tmp_path / "c", tmp_path, context)
            output = tmp_path / "GITHUB_OUTPUT"
            return done, output.read_text().strip() if output.exists() else ""

        return find

    @pytest.mark.parametrize("base", ["origin/main", "HEAD^"])
    def test_a_shallow_clone_fetches_it(self, find, base):
        assert find({"inputs.base": base})[1] == f"commit={self.main}"

    def test_a_pull_request_has_that_of_its_merge(self, find):
        context = {"github.event.pull_request.base.sha": self.stale}
        assert find(context | {"github.event.pull_request": self.merge})[1] == f"commit={self.main}"

    def test_a_first_push_has_none(self, find):
        done, output = find({"github.event.pull_request.base.sha": "0" * 40})
        assert (done.returncode, output) == (0, "")

    def test_one_that_cannot_be_had_is_an_error(self, find):
        done, _ = find({"inputs.base": "origin/nowhere"})
        assert (done.returncode, "fetch-depth" in done.stdout) == (1, True)
