"""In the controller, each folder imports only what lies below it."""

import ast
import subprocess
import sys

import pytest

from tests.import_graph import ImportGraph

LAYERS = [
    ["__init__", "protocol"],
    ["system", "plan"],
    ["repo"],
    ["routes"],
    ["routing", "run"],
    ["worker"],
    ["foldin"],
    ["schedule"],
    ["verbs"],
    ["cli"],
    ["__main__"],
]


@pytest.fixture(scope="module")
def graph():
    return ImportGraph("cework")


def test_imports_point_down(graph):
    assert graph.against_order(LAYERS) == []


def test_there_is_no_circle(graph):
    assert graph.circle() == []


def test_only_the_command_line_loads_lazily(graph):
    assert {module.partition(".")[0] for module in graph.lazy()} == {"cli"}


def test_flags_stop_at_the_command_line(graph):
    assert graph.importers("argparse") == {"cli"}
    assert [name for name, tree in graph.trees.items() if "sys.argv" in ast.unparse(tree)] == [
        "cli.command"
    ]


def test_the_controller_knows_nothing_of_the_suite(graph):
    assert graph.importers("pytest_cework") == set()


def test_only_what_runs_a_real_cli_imports_the_controller():
    assert ImportGraph("pytest_cework").importers("cework") == {"matrix", "evals"}


def test_only_one_module_speaks_to_libgit2(graph):
    assert [name for name, names in graph.imports.items() if "pygit2" in names] == ["repo.objects"]


@pytest.mark.parametrize(
    ("module", "unneeded"),
    [
        ("cli.command", "pygit2 psutil rich yaml logging markdown_it"),
        ("verbs.status", "pygit2 psutil rich yaml markdown_it"),
        ("verbs.init", "pygit2 psutil rich yaml markdown_it"),
        ("verbs.recovering", "rich markdown_it"),
        ("verbs.steps", "rich yaml markdown_it"),
        ("verbs.waiting", "rich yaml markdown_it"),
        ("verbs.landing", "rich yaml markdown_it"),
        ("verbs.routing", "rich"),
    ],
)
def test_a_verb_loads_only_the_libraries_that_it_uses(module, unneeded):
    code = f"import sys, cework.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(unneeded.split()) & set(loaded)
