"""Apply a hunk to the definition that it names, in whichever file of a package that is."""

import ast
import builtins
import difflib
import re
import symtable
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_cework.mutants.patch import BadMutant, Hunk
from pytest_cework.mutants.syntax import Rewrite, Site, insert_before


class Definition(NamedTuple):
    """A function, a class or a module's variable."""

    name: str
    """Qualified by the classes and functions around it, but not by its module."""
    node: ast.stmt
    file: Path
    module: ast.Module

    def answers_to(self, anchor: str) -> bool:
        """Whether the anchor is its name, or the end of it."""
        return f".{self.name}".endswith(f".{anchor}")

    def sites(self, rewrite: Rewrite) -> list[Site]:
        """The places in it that have the rewrite's old code."""
        inside = set(ast.walk(self.node))
        return [site for site in rewrite.find(self.module) if site.nodes[0] in inside]


def patched(package: Path, hunk: Hunk, probe: str = "") -> tuple[Path, str]:
    """The file that the hunk changes, and its new source.

    A ``probe`` is a statement that will run just before the changed code does.
    """
    try:
        rewrite = Rewrite(hunk.old, hunk.new)
    except SyntaxError as error:
        raise BadMutant(f"the hunk for {hunk.anchor} is not whole Python: {error.msg}") from None
    definition, site = _locate(package, hunk, rewrite)
    if probe:
        insert_before(definition.module, site.nodes[0], probe)
    before = ast.unparse(definition.module)
    rewrite.apply(site)
    after = ast.unparse(definition.module)
    if after == before:
        raise BadMutant(f"it changes nothing in {hunk.anchor}")
    return definition.file, after


def undefined_names(source: str) -> set[str]:
    """The global names that a module reads and never binds."""
    module = symtable.symtable(source, "the mutant", "exec")
    bound = {each.get_name() for each in module.get_symbols() if each.is_local()}
    read, tables = set(), [module]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        read |= {each.get_name() for each in table.get_symbols() if each.is_global()}
    return read - bound - vars(builtins).keys()


def _locate(package: Path, hunk: Hunk, rewrite: Rewrite) -> tuple[Definition, Site]:
    name = re.escape(hunk.anchor.rpartition(".")[2])
    defines_it = rf"(?:def |class |\n){name}\b"
    anchored = [each for each in _definitions(package, defines_it) if each.answers_to(hunk.anchor)]
    found = [(each, site) for each in anchored for site in each.sites(rewrite)]
    if len(found) == 1:
        return found[0]
    if found:
        places = ", ".join(_place(package, each, site) for each, site in found)
        raise BadMutant(f"it is ambiguous: {hunk.old!r} is at {places}")
    if anchored:
        fault = f"{hunk.anchor} has no {hunk.old!r}"
    else:
        fault = f"its anchor {hunk.anchor} is gone"
    hint = _whereabouts(package, rewrite) or _nearest(hunk, anchored)
    raise BadMutant(f"it no longer applies: {fault}{hint}")


def _place(package: Path, definition: Definition, site: Site) -> str:
    line = getattr(site.nodes[0], "lineno", definition.node.lineno)
    return f"{definition.file.relative_to(package)}:{line} in {definition.name}"


def _whereabouts(package: Path, rewrite: Rewrite) -> str:
    """Name the innermost definitions that have the old code now."""
    holders = {}
    for definition in _definitions(package):  # Inner ones come later, and so replace outer ones.
        for site in rewrite.find(definition.node):
            holders[site.nodes[0]] = definition.name
    names = list(dict.fromkeys(holders.values()))
    return f"; that code is in {', '.join(names[:5])}" if names else ""


def _nearest(hunk: Hunk, anchored: list[Definition]) -> str:
    lines = [line.strip() for each in anchored for line in ast.unparse(each.node).splitlines()]
    close = difflib.get_close_matches(hunk.old, lines, n=1, cutoff=0.3)
    return f"; the nearest is {close[0]!r}" if close else ""


def _definitions(package: Path, pattern: str = "") -> Iterator[Definition]:
    """Those in the files whose text has the pattern."""
    for file in sorted(package.rglob("*.py")):
        source = file.read_text("utf-8")
        if not re.search(pattern, f"\n{source}"):
            continue
        module = ast.parse(source)
        for name, node in [*_variables(module), *_functions_and_classes(module)]:
            yield Definition(name, node, file, module)


def _variables(module: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    for node in module.body:
        match node:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                yield name, node


def _functions_and_classes(outer: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    for node in ast.iter_child_nodes(outer):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield prefix + node.name, node
            yield from _functions_and_classes(node, f"{prefix}{node.name}.")
        else:
            yield from _functions_and_classes(node, prefix)
