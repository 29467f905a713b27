"""Imports point one way, and the verbs that a host repeats load nothing heavy."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def imported(path):
    """The dotted names that a file imports when it runs, inside functions too."""
    pending = [ast.parse(path.read_bytes())]
    while pending:
        match node := pending.pop():
            case ast.If(test=ast.Name("TYPE_CHECKING")):
                continue
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names):
                yield from [module, *(f"{module}.{alias.name}" for alias in names)]
        pending += ast.iter_child_nodes(node)


def importers(package, of):
    return {
        path.relative_to(ROOT / package).parts[0]
        for path in (ROOT / package).rglob("*.py")
        if any(name.partition(".")[0] == of for name in imported(path))
    }


def test_the_controller_knows_nothing_of_the_suite():
    assert importers("cework", of="pytest_cework") == set()


def test_only_the_matrix_imports_the_controller():
    assert importers("pytest_cework", of="cework") == {"matrix"}


def test_only_one_module_speaks_to_libgit2():
    assert importers("cework", of="pygit2") == {"repo"}


def test_the_controller_has_no_import_cycle():
    modules = {f"cework.{path.stem}": path for path in (ROOT / "cework").glob("*.py")}
    graph = {name: set(imported(path)) & modules.keys() for name, path in modules.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules)


@pytest.mark.parametrize("module", ["cli.verbs", "schedule.dispatch", "foldin.integration"])
def test_a_hosts_verbs_import_nothing_slow(module):
    code = f"import sys, cework.cli, cework.{module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    slow = {"pygit2", "psutil", "rich", "yaml", "logging", "markdown_it"}
    if module == "schedule.dispatch":  # it reads a plan, and the parser imports logging
        slow -= {"markdown_it", "logging"}
    assert not slow & set(loaded.stdout.split())
