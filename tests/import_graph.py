"""Who imports whom in one of our packages, read from the source.

Every import counts, those under ``TYPE_CHECKING`` and inside functions too. Modules are named from
the package down (``harness.sandbox``), and the package's own ``__init__.py`` is ``__init__``.
"""

import ast
import graphlib
from pathlib import Path

ROOT = Path(__file__).parent.parent
IMPORTS = (ast.Import, ast.ImportFrom)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class ImportGraph:
    """Each method returns a list of faults, or the set of what it found."""

    def __init__(self, package, root=ROOT):
        self.package = package
        self.trees = {}
        self.imports = {}
        """For each module, every dotted name that it imports, ours or not."""
        for path in sorted((root / package).rglob("*.py")):
            relative = path.relative_to(root).with_suffix("")
            module = ".".join(relative.parts[1:]).removesuffix(".__init__")
            self.trees[module] = ast.parse(path.read_bytes())
            self.imports[module] = set(_imported(self.trees[module], relative.parent.parts))
        self.edges = {module: self._ours(names) for module, names in self.imports.items()}

    def against_order(self, layers):
        """Imports that do not point down, and folders that `layers` forgets or invents.

        `layers` is a list of lists of top-level names, lowest first. Neighbours in one layer may
        not import each other.
        """
        level = {name: number for number, names in enumerate(layers) for name in names}
        present = {_top(module) for module in self.trees}
        astray = sorted(present ^ level.keys())
        if astray:
            return [f"{name} is in only one of the order and the package" for name in astray]
        faults = []
        for module, targets in self.edges.items():
            for target in sorted(targets):
                if _top(target) != _top(module) and level[_top(target)] >= level[_top(module)]:
                    faults.append(f"{module} imports {target}")
        return faults

    def circle(self):
        """The modules of one circle of imports, or nothing."""
        try:
            graphlib.TopologicalSorter(self.edges).prepare()
        except graphlib.CycleError as error:
            return error.args[1]
        return []

    def lazy(self):
        """The modules that have an import inside a function."""
        found = set()
        for module, tree in self.trees.items():
            for function in ast.walk(tree):
                if isinstance(function, FUNCTIONS) and _statements(function):
                    found.add(module)
        return found

    def importers(self, of):
        """The top-level names under which something imports the outside package `of`."""
        return {_top(module) for module, names in self.imports.items() if of in map(_top, names)}

    def _ours(self, names):
        """The modules that hold `names`: ``a.b.Thing`` is in ``a.b``."""
        modules = set()
        for name in names:
            package, _, rest = name.partition(".")
            if package == self.package:
                while rest and rest not in self.trees:
                    rest = rest.rpartition(".")[0]
                modules.add(rest or "__init__")
        return modules


def _top(name):
    return name.partition(".")[0]


def _statements(tree):
    return [node for node in ast.walk(tree) if isinstance(node, IMPORTS)]


def _imported(tree, folder):
    for node in _statements(tree):
        origin = []
        if isinstance(node, ast.ImportFrom):
            if node.level:
                origin += folder[: len(folder) - node.level + 1]
            if node.module:
                origin.append(node.module)
        for alias in node.names:
            yield ".".join([*origin, alias.name])
