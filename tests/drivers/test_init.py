"""``cework-check init``."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

import pytest_cework
from pytest_cework.cli import init, main
from pytest_cework.drivers import peer, scaffold, settings
from pytest_cework.drivers.choice import Choice
from pytest_cework.drivers.features import FEATURES
from pytest_cework.drivers.routes import ROUTES
from pytest_cework.reports import known_failures

PEER = dict.fromkeys([peer.CONTROLLER, f"{peer.SKILL}/SKILL.md", peer.DOCS[0]], "")
ACME = "--controller-cmd=./run.sh"


@pytest.fixture
def run_init(cework_repo, monkeypatch, capsys):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    for name, value in cework_repo.sandbox.env.items():
        monkeypatch.setenv(name, value)

    def run(*args, status=0, cwd="."):
        monkeypatch.chdir(cework_repo.path / cwd)
        assert main(["init", *args]) == status
        return "".join(capsys.readouterr())

    return run


def workflow(repo):
    return yaml.safe_load((repo / scaffold.WORKFLOW).read_text())


def test_the_peer_gets_its_driver_and_its_failures(cework_repo, run_init):
    cework_repo.commit(PEER)
    said = run_init("--action=acme/cework@v1", cwd="src")
    assert said.split()[-1] == "cework-check"
    assert "replace" not in said
    driver = Choice(checkout=str(cework_repo.path)).driver()
    assert (driver.file, driver.command[1]) == (
        ".cework/driver.py",
        str(cework_repo / peer.CONTROLLER),
    )
    assert (driver.routes, driver.features) == (ROUTES, set(FEATURES))
    assert driver.docs == [cework_repo / peer.DOCS[0]]
    [(module, names)] = re.findall(
        r"from (pytest_cework\S*) import (.*)", (cework_repo / driver.file).read_text()
    )
    assert module == "pytest_cework"
    assert set(names.split(", ")) <= set(pytest_cework.__all__)
    listed = known_failures.load(str(cework_repo / ".cework/expected.yaml"))
    assert listed == known_failures.load("peer")
    assert workflow(cework_repo)["jobs"]["cework"]["steps"][-1] == {"uses": "acme/cework@v1"}
    cework_repo.write(".cework/report/report.md", "")
    assert cework_repo.git("check-ignore", ".cework/report/report.md")


def test_a_command_is_written_for_any_clone(cework_repo, run_init):
    script = 'my "bin"/é.sh'
    cework_repo.commit({script: "", "a/SKILL.md": "", "b/ce-work/SKILL.md": ""})
    run_init("--controller-cmd=sh é.sh --quiet", cwd='my "bin"')
    driver = Choice(checkout=str(cework_repo.path)).driver()
    assert driver.command[1:] == [str(cework_repo / script), "--quiet"]
    assert driver.skill == cework_repo / "b/ce-work"
    assert str(cework_repo.path) not in (cework_repo / settings.FILE).read_text()


def test_an_unknown_action_is_marked(cework_repo, run_init, monkeypatch):
    monkeypatch.setattr(init, "action_at", lambda direct_url: None)
    assert f"replace {scaffold.PLACEHOLDER}" in run_init(ACME)
    assert f"{scaffold.PLACEHOLDER} # TODO" in (cework_repo / scaffold.WORKFLOW).read_text()


def test_nothing_is_overwritten(cework_repo, run_init):
    cework_repo.commit(PEER | {".cework/driver.py": "mine", scaffold.WORKFLOW: "mine"})
    assert run_init().count("kept") == 2
    assert (cework_repo / ".cework/driver.py").read_text() == "mine"
    assert (cework_repo / scaffold.WORKFLOW).read_text() == "mine"
    before = cework_repo.snapshot()
    assert "wrote" not in run_init(ACME)
    cework_repo.assert_unchanged(before)


@pytest.mark.parametrize(
    ("commands", "base", "pattern"),
    [
        (["switch -c topic"], "main", "main"),
        (["branch -m c++"], "c++", r"c\+\+"),
        (["remote add up x", "update-ref refs/remotes/up/main HEAD"], "up/main", "main"),
        (
            [
                "remote add origin x",
                "update-ref refs/remotes/origin/a/dev HEAD",
                "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/a/dev",
            ],
            "origin/a/dev",
            "a/dev",
        ),
    ],
)
def test_the_default_branch(cework_repo, run_init, commands, base, pattern):
    for command in commands:
        cework_repo.git(*command.split())
    cework_repo.adopt()
    run_init(ACME)
    assert settings.load(cework_repo.path).base == base
    events = workflow(cework_repo)[True]  # To YAML 1.1, `on` is a truth value.
    assert events == {"pull_request": None, "push": {"branches": [pattern]}}


@pytest.mark.parametrize(
    ("args", "cwd", "said"),
    [
        ([], ".", "name its controller with --controller-cmd"),
        ([ACME], "..", "in the controller's Git repository"),
        (["--controller-cmd=./gone"], ".", "does not name an executable"),
        (["--controller-cmd=true"], ".", "must run a file in"),
        ([ACME, "--action=a/b@c\nrun: x"], ".", "OWNER/REPO@REF"),
        ([ACME, "--branch=gone"], ".", "no branch 'gone'"),
    ],
)
def test_a_mistake_writes_nothing(cework_repo, run_init, args, cwd, said):
    assert said in run_init(*args, status=pytest.ExitCode.USAGE_ERROR, cwd=cwd)
    assert not cework_repo.status()


@pytest.mark.parametrize(
    ("url", "commit", "action"),
    [
        ("https://github.com/a/b.git", "c0ffee", "a/b@c0ffee"),
        ("ssh://git@github.com/a/b.c", "c0ffee", "a/b.c@c0ffee"),
        ("https://me:token@github.com/a/b/", "c0ffee", "a/b@c0ffee"),
        ("https://github.com/a/b/archive/refs/tags/v1.2.tar.gz", None, "a/b@v1.2"),
        ("https://github.com.example.invalid/a/b", "c0ffee", None),
        ("file:///src/cework", None, None),
    ],
)
def test_the_action_of_an_installation(url, commit, action):
    assert init.action_at(json.dumps({"url": url, "vcs_info": {"commit_id": commit}})) == action
    assert init.action_at(None) is None


def test_actionlint_accepts_the_workflow(tmp_path):
    if not shutil.which("actionlint"):
        pytest.skip("install actionlint")
    (tmp_path / "cework.yml").write_text(scaffold.workflow("c++", "acme/cework@v1"))
    done = subprocess.run(["actionlint", "cework.yml"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")
