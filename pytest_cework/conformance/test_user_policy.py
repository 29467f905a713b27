"""A unit's commit is made as the user would make it, and holds what was verified."""

from __future__ import annotations

import stat

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_commits, assert_kept, cases, verifying

SIGNER = """\
#!/bin/sh
cat >/dev/null
printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nfake\\n-----END PGP SIGNATURE-----\\n'
"""
MESSAGE = 'fix: don\'t expand $HOME or `id` in "naïve" text\n\n#12 is why.'


class Habits:
    """A unit for a user with a umask, an identity, hooks and a signing key of their own."""

    def __init__(self, lab: Lab) -> None:
        lab.sandbox.umask = 0o002
        self.repo = repo = lab.repo
        self.agents = lab.agents
        repo.git("config", "user.name", "Local Name")
        repo.git("config", "commit.gpgsign", "true")
        repo.git("config", "gpg.program", repo.write(".git/signer", SIGNER))
        self.hooks = {name: lab.agents.program(Script()) for name in ("pre-commit", "post-commit")}
        for name, program in self.hooks.items():
            repo.hook(name, program)
        repo.write(".git/hooks/commit-msg", '#!/bin/sh\nprintf "\\nChange-Id: 1\\n" >>"$1"\n')
        unit = lab.controller.init().authored(EDIT.write("tool").chmod("tool", 0o700))
        check = lab.agents.program(Script().write("build/out.txt"))
        unit.integrate(check, commit_message=MESSAGE).expect("UNIT_COMMITTED")


@pytest.fixture(scope="class")
def habits(shared_lab: Lab) -> Habits:
    return Habits(shared_lab)


class TestHabits:
    @pytest.mark.clause("S3.1")
    def test_umask(self, habits: Habits) -> None:
        """New files, the check's output and Git's own files follow the user's umask."""
        files = (
            "src/app.py",
            "lib/added.py",
            "build/out.txt",
            ".git/index",
            ".git/refs/heads/main",
        )
        wanted = dict.fromkeys(files, "664") | {"lib": "775", "tool": "775"}
        seen = {path: f"{stat.S_IMODE((habits.repo / path).stat().st_mode):o}" for path in wanted}
        assert seen == wanted, f"expected the modes of umask 002; saw {seen}"

    @pytest.mark.clause("S3.2")
    def test_identity(self, habits: Habits) -> None:
        """The user is the commit's author and committer."""
        seen = habits.repo.git("log", "-1", "--format=%an, %cn")
        assert seen == "Local Name, Local Name", f"expected the configured name; saw {seen}"

    @pytest.mark.clause("R16.2")
    def test_message(self, habits: Habits) -> None:
        """The host's message is kept as it was written."""
        seen = habits.repo.git("log", "-1", "--format=%B")
        assert seen.startswith(MESSAGE), f"expected {MESSAGE!r}; saw {seen!r}"

    @pytest.mark.clause("S3.3")
    def test_hooks(self, habits: Habits) -> None:
        """The pre-commit, commit-msg and post-commit hooks each run."""
        idle = [name for name, hook in habits.hooks.items() if not habits.agents.runs_of(hook)]
        if "Change-Id" not in habits.repo.git("log", "-1", "--format=%B"):
            idle.append("commit-msg")
        assert not idle, f"expected every hook to run; saw no sign of {idle}"

    @pytest.mark.clause("S3.2")
    def test_signature(self, habits: Habits) -> None:
        """With `commit.gpgsign` the commit is signed."""
        commit = habits.repo.git("cat-file", "commit", "HEAD")
        assert "\ngpgsig " in commit, f"expected a signature; saw:\n{commit}"


@pytest.mark.clause("S3.3")
@cases("who", {"pre-commit": "pre-commit"}, deep={"commit-msg": "commit-msg", "signer": "signer"})
def test_veto(repo: Repo, run: Run, who: str) -> None:
    """If a hook or the signer refuses the commit, the unit is rolled back and kept."""
    unit, before = run.authored(EDIT), repo.snapshot()
    if who == "signer":
        repo.git("config", "commit.gpgsign", "true")
        repo.git("config", "gpg.program", "false")
    else:
        repo.hook(who, ["false"])
    unit.integrate().expect_refusal(f"the user's {who} refuses")
    repo.assert_unchanged(before)
    assert_kept(unit)


@pytest.mark.clause("S3.4")
def test_private_directory(repo: Repo, run: Run) -> None:
    """A directory that the unit emptied comes back from a rollback with its own mode."""
    repo.commit({"keys/old.pub": "public\n"})
    (repo / "keys").chmod(0o700)
    unit, before = run.authored(Script().delete("keys/old.pub")), repo.snapshot()
    unit.integrate(["false"]).expect("BLOCKED")
    repo.assert_unchanged(before)


@pytest.mark.clause("S3.4")
def test_line_endings(repo: Repo, run: Run) -> None:
    """A rollback gives back the user's bytes, not what a fresh checkout would write."""
    repo.commit({"legacy.txt": b"caf\xe9\n"})
    repo.git("config", "core.autocrlf", "true")
    unit = run.authored(EDIT.write("legacy.txt", b"th\xe9\r\n"))
    before = repo.snapshot()
    unit.integrate(["false"]).expect("BLOCKED")
    repo.assert_unchanged(before, modes=False)


@pytest.mark.clause("S4.1")
@cases(
    "change",
    {
        "units-file": Script().append("src/app.py"),
        "staged-file": Script().write("notes.txt").git("add", "notes.txt"),
    },
    deep={
        "other-file": Script().append("README.md"),
        "restaged": Script().append("src/app.py").git("add", "src/app.py"),
        "stashed": Script().git("stash"),
        "reset": Script().git("reset", "--hard"),
        "deleted": Script().delete("lib/added.py"),
        "unstaged": Script().git("rm", "--cached", "lib/added.py"),
    },
)
def test_change_during_the_check(lab: Lab, repo: Repo, run: Run, change: Script) -> None:
    """A tracked file that changes during a passing check stops the commit."""
    unit, base = run.authored(EDIT), repo.head
    unit.integrate(lab.agents.program(change)).expect_refusal("a tracked file changed")
    assert_commits(run, base, 0)


@pytest.mark.clause("S4.1@verify-run")
def test_change_during_the_plans_check(lab: Lab, run: Run) -> None:
    """A run is not verified by a check during which a tracked file changed."""
    pending = verifying(run)(lab.agents.program(Script().append("README.md")))
    pending.result().expect_refusal("a tracked file changed")


@pytest.mark.clause("S4.2")
@cases(
    "hook",
    {
        "once": ("pre-commit", "echo 'VALUE = 2  # tidy' >src/app.py; git add src/app.py"),
        "every-time": ("pre-commit", "echo '# again' >>src/app.py; git add src/app.py"),
    },
    deep={
        "after-the-commit": (
            "post-commit",
            "grep -q late src/app.py || { echo late >>src/app.py; git commit -qa --amend -m x; }",
        ),
    },
)
def test_hook_rewrites(lab: Lab, repo: Repo, run: Run, hook: tuple[str, str]) -> None:
    """What a hook rewrites reaches the branch only after the check has seen it."""
    unit, base, seen = run.authored(EDIT), repo.head, lab.sandbox.private / "seen"
    repo.hook(hook[0], ["sh", "-c", hook[1]])
    reply = unit.integrate(["cp", "src/app.py", str(seen)])
    assert_commits(run, base, int(reply.ok))
    if reply.ok:
        committed, checked = repo.tree()["src/app.py"].content, seen.read_bytes()
        assert committed == checked, f"expected the verified {checked!r}; saw {committed!r}"


@pytest.mark.clause("S12.2", "S12.3")
def test_check_leaves_a_file(lab: Lab, repo: Repo, run: Run) -> None:
    """A file left by a passing check is disclosed, is not committed, and stops no later step."""
    many = Script().sh("mkdir -p 'html é'; for n in $(seq 30); do touch \"html é/$n.html\"; done")
    base, check = repo.head, lab.agents.program(many.write("coverage.xml"))
    reply = run.authored().integrate(check).expect("UNIT_COMMITTED")
    assert "coverage.xml" in reply.text, f"expected the file to be disclosed; saw {reply}"
    repo.hook("pre-commit", ["git", "add", "--all"])
    run.authored(unit_id="U2").integrate(check).expect("UNIT_COMMITTED")
    run.verify(check).expect("RUN_VERIFIED")
    changed = repo.changed(base)
    assert changed == {"U1.txt", "U2.txt"}, f"expected the units' files alone; saw {changed}"
