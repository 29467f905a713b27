"""The example passes as shipped, and its tests notice when the wrapper is broken."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def copy(pytester, old="", new=""):
    wrapper = (EXAMPLES / "ask_agent.py").read_text()
    assert old in wrapper
    tests = (EXAMPLES / "test_ask_agent.py").read_text()
    pytester.makepyfile(ask_agent=wrapper.replace(old, new), test_ask_agent=tests)


def test_the_example_passes(pytester):
    copy(pytester)
    pytester.runpytest_subprocess().assert_outcomes(passed=5)


@pytest.mark.parametrize(
    ("old", "new", "selected", "said"),
    [
        ('("HOME", "PATH")', "os.environ", "token", "*plain in the environment of codex*"),
        ('git("worktree", "remove", "--force", worktree)', "pass", "branch", "*worktree /*"),
        ("ask_codex(task, worktree)", 'ask_codex(task, ".")', "untouched", "*added 'hello.txt'*"),
    ],
)
def test_a_broken_wrapper_fails(pytester, old, new, selected, said):
    copy(pytester, old, new)
    result = pytester.runpytest_subprocess("-k", selected)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines([said, "*kept*lab-*"] if selected != "branch" else [said])


def test_the_fixtures_page_is_true(pytester):
    page = (EXAMPLES.parent / "docs/fixtures.md").read_text()
    blocks = [part.partition("```")[0] for part in page.split("```python\n")[1:]]
    pytester.makepyfile("\n".join(blocks))
    pytester.runpytest_subprocess().assert_outcomes(passed=len(blocks))
