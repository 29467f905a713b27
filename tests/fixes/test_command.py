"""`cework-check fixes`, on a toy controller that has a history."""

import os
import signal
import sys

import pytest

from pytest_cework.harness.sandbox import wait_until
from pytest_cework.reports import model, publish

CHECK = "test_documents.py::test_references_are_bundled"
SOUND = f"#!{sys.executable}\nimport sys, cework.cli\nsys.exit(cework.cli.main())\n"
DEAD = "#!/bin/sh\n"
SUBJECT = "A telling subject"


class Toy:
    def __init__(self, lab):
        self.repo, self.sandbox, self.out = lab.repo, lab.sandbox, lab.sandbox.root / "out"
        self.commit({"ctl": SOUND, "SKILL.md": "Load references/a.md.\n"})

    def commit(self, files):
        for name, text in files.items():
            self.repo.write(name, text, 0o755)
        return self.repo.commit(message=SUBJECT)[:8]

    def start(self, *args):
        argv = [sys.executable, "-m", "pytest_cework.cli", "fixes", "--controller-cmd=./ctl"]
        argv += ["--checkout=.", f"--report={self.out}", *args]
        return self.sandbox.spawn(argv, cwd=self.repo.path)

    def run(self, *args):
        before = self.repo.snapshot()
        done = self.start(f"--check={CHECK}", *args).wait(600)
        self.repo.assert_unchanged(before)
        assert os.listdir(self.sandbox.tmp) == []
        return done

    @property
    def rows(self):
        return [row[:4] for row in model.load(self.out).tables[0].rows]


@pytest.fixture
def toy(cework_lab):
    return Toy(cework_lab)


@pytest.mark.slow
def test_each_way_and_each_verdict_and_then_a_rerun(toy):
    overtaken = toy.commit({"SKILL.md": "Load nothing.\n"})
    toy.commit({"ctl": DEAD})
    undrivable = toy.commit({"ctl": SOUND})
    toy.commit({"SKILL.md": "Load references/b.md.\n"})
    reverted = toy.commit({"references/b.md": "B\n"})
    harmless = toy.commit({"notes.txt": "tidy\n"})
    patched = toy.commit({})
    patches = toy.sandbox.root / "patches"
    patches.mkdir()
    toy.repo.write("SKILL.md", "Load references/unheard-of.md.\n", 0o755)
    (patches / f"{patched}.patch").write_text(toy.repo.git("diff") + "\n")
    (patches / f"{harmless}.patch").write_text("stale")
    (patches / "list").write_text(f"{overtaken} R27\n{undrivable} {SUBJECT}\n{reverted}\n")
    args = [f"--patches={patches}", str(patches / "list"), harmless, patched]

    done = toy.run(*args)
    rows = [
        [overtaken, "parent", "caught", CHECK],
        [undrivable, "", "could not be tried", ""],
        [reverted, "revert", "caught", CHECK],
        [harmless, "revert", "missed", ""],
        [patched, "patch", "caught", CHECK],
    ]
    assert (done.returncode, toy.rows) == (0, rows), done.stdout + done.stderr
    assert "Fixes: 3 of 4 caught, 1 could not be tried" in done.stdout
    assert "patch: it does not apply to HEAD" in done.stdout
    assert done.stdout.count("Running the suite on HEAD") == 1
    shown = done.stdout + done.stderr + "".join(file.read_text() for file in toy.out.iterdir())
    assert [text for text in (SUBJECT, "unheard-of", "references/") if text in shown] == []

    assert "Trying" not in toy.run(*args).stdout
    done = toy.run(*args, "--again=missed", "--seed=1", "--baseline", baseline(toy, "pass"))
    assert "Trying 1 commit, and keeping 4 earlier results." in done.stdout
    assert "Running the suite on HEAD" not in done.stdout
    assert (done.returncode, toy.rows) == (0, rows)


def baseline(toy, outcome, commit=None):
    subject = {"controller": f"./ctl at {commit or toy.repo.head[:8]}"}
    checks = {CHECK: model.Check(outcome=outcome)}
    directory = toy.sandbox.root / "baseline"
    publish.write(model.Report(job="conformance", subject=subject, checks=checks), directory)
    return str(directory / "report.json")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["0123abcd"], "0123abcd is no commit"),
        (["--clause=R99"], "there is no clause 'R99'"),
        (["-k", "nothing_at_all"], "no check was selected"),
        (["--baseline=../baseline"], "is of ./ctl at 0123abcd"),
        (["--baseline=../out/report.json"], "would overwrite"),
    ],
)
def test_a_mistake_is_refused_and_is_no_result(toy, args, message):
    baseline(toy, "pass", "0123abcd")
    done = toy.run("HEAD", *args)
    assert (done.returncode, done.stdout, list(toy.out.glob("*"))) == (4, "", [])
    assert message in done.stderr


@pytest.mark.parametrize(("signum", "group"), [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_a_stop_leaves_nothing_running(toy, signum, group):
    marker = toy.sandbox.root / "hanging"
    hang = f"'start' in sys.argv and os.system('touch {marker}; sleep 600')\nsys.exit"
    toy.commit({"ctl": SOUND.replace("sys, ", "os, sys, ").replace("sys.exit", hang)})
    process = toy.start(f"--check={CHECK}", "HEAD")
    assert wait_until(marker.exists)
    process.kill(signum, group=group)
    assert process.wait().returncode == 130
    assert (toy.sandbox.command_lines(), os.listdir(toy.sandbox.tmp)) == ({}, [])
    assert model.load(toy.out).problems == ["Interrupted."]
