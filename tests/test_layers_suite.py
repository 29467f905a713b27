"""In pytest_cework, each folder imports only what lies below it."""

import pytest

from tests.import_graph import ImportGraph

LAYERS = [
    ["data", "jobs", "offline", "usage"],
    ["contract", "harness", "model_server", "pinned"],
    ["drivers", "reports"],
    ["lab", "runner"],
    ["__init__", "shapes"],
    ["faults"],
    ["model"],
    ["bench", "conformance", "evals", "matrix", "mutants"],
    ["fixes", "options"],
    ["cli", "plugin"],
]
# The command line, and the entry point with its package, which every pytest run loads.
MAY_BE_LAZY = {"cli", "plugin", "__init__"}


@pytest.fixture(scope="module")
def graph():
    return ImportGraph("pytest_cework")


def test_imports_point_down(graph):
    assert graph.against_order(LAYERS) == []


def test_there_is_no_circle(graph):
    assert graph.circle() == []


def test_imports_stand_at_the_top(graph):
    assert graph.lazy() - MAY_BE_LAZY <= {"matrix.plugin"}


def test_the_graph_sees_imports_however_they_are_written(tmp_path):
    files = {
        "__init__.py": "",
        "low.py": "if TYPE_CHECKING:\n    from toy.high.one import Thing",
        "high/__init__.py": "",
        "high/one.py": "def f():\n    from . import two",
        "high/two.py": "import yaml.nodes\nfrom ..low import name",
    }
    (tmp_path / "toy/high").mkdir(parents=True)
    for name, source in files.items():
        (tmp_path / "toy" / name).write_text(source)
    toy = ImportGraph("toy", tmp_path)
    assert toy.against_order([["__init__", "low"], ["high"]]) == ["low imports high.one"]
    assert len(toy.against_order([["__init__", "low", "high"]])) == 2
    assert "low is in only one" in toy.against_order([["__init__"], ["high"]])[0]
    assert set(toy.circle()) == {"low", "high.one", "high.two"}
    assert toy.lazy() == {"high.one"}
    assert toy.importers("yaml") == {"high"}
