import pytest

from cework.foldin import vacancy
from cework.protocol.errors import Refusal


def bash(script):
    return ("bash", "-o", "pipefail", "-c", script)


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("CHECK", "make test")
    monkeypatch.setenv("BLANK", " ")
    monkeypatch.delenv("UNSET", raising=False)


@pytest.mark.parametrize(
    "argv",
    [
        bash("# make test"),
        bash("\n  # one\n# two\n"),
        bash("$UNSET ${BLANK}"),
        bash("CI=1"),
        bash("CI=1 NAME='a b' # make test"),
        bash('CHECK="make test"'),
        bash("CI=1 && ($UNSET) > log 2>&1"),
        ("/bin/sh", "-ec", ""),
        ("env", "CI=1", "sh", "-c", "#"),
        ("env", "CI=1"),
        ("bash",),
        (" ",),
    ],
)
def test_a_check_with_no_command_is_refused(argv):
    with pytest.raises(Refusal, match="holds no command"):
        vacancy.require_command(argv)


@pytest.mark.parametrize(
    "argv",
    [
        bash("true"),
        bash(":"),
        bash("# first\nmake test"),
        bash("make test # all"),
        bash("$CHECK"),
        bash("$UNSET make test"),
        bash("${UNSET:-make}"),
        bash("UNSET=make; $UNSET"),
        bash("OUT=$(make test)"),
        bash('OUT="$(make test)"'),
        bash("OUT=`make test`"),
        bash("CI=a#b make"),
        bash("> log make"),
        ("sh", "-c", '"$@"', "-", "make"),
        ("bash", "check.sh", "-c", ""),
        ("env", "CI=1", "make"),
        ("grep", "-c", "#", "file"),
    ],
)
def test_any_other_is_taken(argv):
    assert vacancy.require_command(argv) is None
