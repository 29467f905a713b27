"""Find a piece of code in a syntax tree, however it is laid out, and put another in its place."""

import ast
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["expression", "items", "header", "statements"]

_BELOW_THE_HEADER = ("body", "orelse", "decorator_list")
_SPELLING = ("ctx", "kind", "type_comment")
_ITEM_FIELDS = ("args", "keywords", "elts", "bases")


@dataclass(frozen=True)
class Site:
    """Nodes that stand side by side in one field of their parent."""

    parent: ast.AST
    field: str
    nodes: list[ast.AST]

    def put(self, nodes: Sequence[ast.AST]) -> None:
        """Put ``nodes`` in their place."""
        siblings = getattr(self.parent, self.field)
        if not isinstance(siblings, list):
            setattr(self.parent, self.field, nodes[0])
            return
        start = siblings.index(self.nodes[0])
        siblings[start : start + len(self.nodes)] = nodes
        if not siblings and self.field == "body":
            siblings.append(ast.Pass())


class Rewrite:
    """Code to find, and its replacement. Raises `SyntaxError` if either is not Python."""

    def __init__(self, old: str, new: str) -> None:
        old, new = (textwrap.dedent(side).strip() for side in (old, new))
        self.kind = _kind(old, new)
        self.old = _parse(old, self.kind)
        self.new = _parse(new, self.kind)
        if not self.old:
            raise SyntaxError("there is no code to find")
        if self.kind == "header" and not (self.new and hasattr(self.new[-1], "body")):
            raise SyntaxError("the block needs a new header")

    def find(self, tree: ast.AST) -> Iterator[Site]:
        """Each place in ``tree`` that has the old code."""
        for parent in ast.walk(tree):
            for field, value in ast.iter_fields(parent):
                if self.kind == "items" and field not in _ITEM_FIELDS:
                    continue
                siblings = value if isinstance(value, list) else [value]
                for start in range(len(siblings) - len(self.old) + 1):
                    run = siblings[start : start + len(self.old)]
                    if self._matches(run):
                        yield Site(parent, field, run)

    def apply(self, site: Site) -> None:
        """Put the new code there. A new header keeps the block of the old one."""
        if self.kind == "header":
            for field, block in ast.iter_fields(site.nodes[-1]):
                if field in _BELOW_THE_HEADER:
                    setattr(self.new[-1], field, getattr(self.new[-1], field, []) + block)
        site.put(self.new)

    def _matches(self, run: list[Any]) -> bool:
        ignored = _BELOW_THE_HEADER if self.kind == "header" else ()
        return _same(self.old[:-1], run[:-1]) and _same(self.old[-1], run[-1], ignored)


def insert_before(tree: ast.AST, node: ast.AST, statement: str) -> None:
    """Insert a statement before the one that is, or holds, ``node``."""
    parents = {child: each for each in ast.walk(tree) for child in ast.iter_child_nodes(each)}
    while not isinstance(node, ast.stmt):
        node = parents[node]
    for _, block in ast.iter_fields(parents[node]):
        if isinstance(block, list) and node in block:
            block.insert(block.index(node), ast.parse(statement).body[0])


def _kind(old: str, new: str) -> Kind:
    if old.endswith(","):
        return "items"
    if old.endswith(":"):
        return "header"
    return "expression" if _is_expression(old) and _is_expression(new) else "statements"


def _is_expression(code: str) -> bool:
    try:
        ast.parse(code, mode="eval")
    except SyntaxError:
        return False
    return True


def _parse(code: str, kind: Kind) -> list[Any]:
    if kind == "expression":
        return [ast.parse(code, mode="eval").body]
    if kind == "items":
        call = ast.parse(f"f({code})", mode="eval").body
        return list(ast.iter_child_nodes(call))[1:]
    if code.startswith("elif "):
        code = code.removeprefix("el")  # The tree has no such thing.
    if not code.endswith(":"):
        return ast.parse(code).body
    statements: list[Any] = ast.parse(f"{code} pass").body
    statements[-1].body.pop()
    return statements


def _same(one: Any, other: Any, ignored: Sequence[str] = ()) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, list):
        return len(one) == len(other) and all(map(_same, one, other))
    if not isinstance(one, ast.AST):
        return bool(one == other)
    fields = [name for name in one._fields if name not in _SPELLING and name not in ignored]
    return all(_same(getattr(one, name, None), getattr(other, name, None)) for name in fields)
