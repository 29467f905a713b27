"""Lists of fixes, as people save them."""

import pytest

from pytest_cework.drivers.choice import Choice
from pytest_cework.fixes import listing
from pytest_cework.runner.source import Source


@pytest.fixture
def commits(cework_repo):
    return [cework_repo.commit({"file": text}) for text in "ab"]


@pytest.fixture
def read(cework_repo, tmp_path):
    def run(data, *more, patches=None):
        (tmp_path / "list").write_bytes(data if isinstance(data, bytes) else data.encode())
        source = Source(Choice(checkout=str(cework_repo.path)), "fixes")
        return listing.read([str(tmp_path / "list"), *more], source, patches)

    return run


@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
def test_any_editor_will_do(read, commits, encoding, end):
    a, b = commits
    lines = [f"{b[:7].upper()}, R38.4\ttest_a.py ", "", f"  # café {a}", f"\t{a}#R1", f"{b}: S5"]
    fixes = read(end.join(lines).encode(encoding), "HEAD^")
    assert [(fix.commit, fix.short, fix.hints) for fix in fixes] == [
        (b, b[:8], ["R38.4", "test_a.py", "S5"]),
        (a, a[:8], []),
    ]


def test_every_unknown_commit_is_named_and_no_subject_is(read, commits):
    with pytest.raises(pytest.UsageError) as refusal:
        read(f"{commits[0]}\n0123abcd A subject\n--all\n^HEAD\nHEAD^{{tree}}", "no\x1b.txt")
    said = str(refusal.value)
    assert [line.split(" is no commit")[0].rpartition("/")[2] for line in said.splitlines()] == [
        "list:2: 0123abcd",
        "list:3: --all",
        "list:4: ^HEAD",
        "list:5: HEAD^{tree}",
        r"there is no such file, and no\x1b.txt",
    ]
    assert "subject" not in said


@pytest.mark.parametrize(
    ("text", "message"),
    [("# none\n", "names no commit"), ("{0} {1}", "a line of its own"), ("\0", "not a text file")],
)
def test_what_is_no_list_is_refused(read, commits, text, message):
    with pytest.raises(pytest.UsageError, match=message):
        read(text.format(*commits))


def test_a_patch_is_found_by_an_id_of_any_length(read, commits, tmp_path):
    a, b = commits
    with pytest.raises(pytest.UsageError, match=r"cannot read .*nowhere"):
        read(a, patches=tmp_path / "nowhere")
    for name in (f"{a[:12]}.patch", f"{b}.patch.bak", f"{b[0]}.patch"):
        (tmp_path / name).write_text("")
    fixes = read(f"{a[:7]}\n{b}", patches=tmp_path)
    assert [fix.patch for fix in fixes] == [tmp_path / f"{a[:12]}.patch", None]
    (tmp_path / f"{a}.patch").write_text("")
    with pytest.raises(pytest.UsageError, match="both patches"):
        read(a, patches=tmp_path)
