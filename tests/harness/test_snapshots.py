"""A snapshot sees every kind of change, and names it."""

import pytest

CHANGES = {
    "echo more >>README.md": "bytes 'README.md'",
    "printf '# Sample\\r\\n' >README.md": "b'# Sample\\n' -> b'# Sample\\r\\n'",
    "echo x >.env": "added '.env'",
    "mkdir empty": "added 'empty': a directory",
    "rm run.sh": "removed 'run.sh'",
    "chmod 600 README.md": "mode 'README.md': -rw-r--r-- -> -rw-------",
    "chmod 700 src": "mode 'src'",
    "ln -s nowhere link": "a link to b'nowhere'",
    "mkfifo pipe": "added 'pipe'",
    "git rm -q --cached README.md": "index 'README.md'",
    "git update-index --assume-unchanged README.md": "index 'README.md'",
    "git update-index --skip-worktree README.md": "index 'README.md'",
    "git commit -q --allow-empty -m x": "HEAD: ",
    "git switch -q --detach": "branch: refs/heads/main -> HEAD",
    "touch .git/index.lock": "in progress: [] -> ['index.lock']",
    "git rev-parse HEAD >.git/MERGE_HEAD": "MERGE_HEAD",
}


@pytest.mark.parametrize(("command", "said"), CHANGES.items(), ids=list(CHANGES))
def test_a_change_is_named(cework_sandbox, cework_repo, command, said):
    before = cework_repo.snapshot()
    cework_sandbox.run(["sh", "-c", command], cwd=cework_repo.path).check_returncode()
    with pytest.raises(AssertionError) as failure:
        cework_repo.assert_unchanged(before)
    assert said in str(failure.value)


def test_looking_changes_nothing(cework_repo):
    (cework_repo / "README.md").touch()
    index, before = cework_repo.read(".git/index"), cework_repo.snapshot()
    assert cework_repo.status() == []
    cework_repo.assert_unchanged(before)
    assert cework_repo.read(".git/index") == index


def test_without_modes_the_executable_bit_still_counts(cework_repo):
    before = cework_repo.snapshot()
    (cework_repo / "README.md").chmod(0o600)
    (cework_repo / "run.sh").chmod(0o644)
    assert before.diff(cework_repo.snapshot(), modes=False) == [
        "mode 'run.sh': -rwxr-xr-x -> -rw-r--r--"
    ]


def test_ignore_takes_whole_names(cework_repo):
    before = cework_repo.snapshot()
    cework_repo.write("build/out", "")
    cework_repo.write("builder", "")
    assert before.diff(cework_repo.snapshot(), ignore=["build"]) == ["added 'builder': b''"]


def test_a_long_difference_stays_short(cework_repo):
    cework_repo.write("big", b"a" * 100_000)
    before = cework_repo.snapshot()
    cework_repo.write("big", b"a" * 70_000 + b"b" * 30_000)
    for number in range(100):
        cework_repo.write(f"file-{number}", "")
    with pytest.raises(AssertionError, match=r"(?s)from offset 69980.*and 81 more") as failure:
        cework_repo.assert_unchanged(before)
    assert len(str(failure.value)) < 1500


def test_a_tree_has_modes_and_bytes(cework_repo):
    cework_repo.commit({"odd\nname": b"\xff\n\0"})
    tree = cework_repo.tree()
    assert tree["odd\nname"] == (0o100644, b"\xff\n\0")
    assert tree["run.sh"].mode == 0o100755
    assert cework_repo.changed("HEAD^") == {"odd\nname"}
