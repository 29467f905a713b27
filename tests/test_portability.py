"""What the oldest supported Python gets wrong without a word."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


def test_no_group_has_a_possessive_quantifier():
    """Before 3.11.5, `(...)++` can match wrongly (gh-100061). `(?>(...)+)` means the same."""
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for package in ("cework", "pytest_cework")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and POSSESSIVE_GROUP.search(str(node.value))
    ]
    assert found == []
