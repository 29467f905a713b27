"""List what no check tells apart in the reference controller, from one run of the suite.

    python tests/mutants/conditions.py WORKDIR [options of `cework-check conformance`]

A copy of the controller notes each way in which each condition went, which members of a listed set
were met, which parts of a union had members, and which loops had several. A bug that differs only
in a case that never came up cannot be caught. The notes of several runs in one WORKDIR add up.
"""

import ast
import compileall
import json
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "cework"

# Memory that all processes share, so that one which is killed loses nothing.
RUNTIME = """\
import mmap

with open({notes!r}, "r+b") as file:
    seen = mmap.mmap(file.fileno(), 0)

def truth(slot, value):
    seen[slot + (not value)] = 1
    return value

def member(slot, value, members):
    for number, each in enumerate(members):
        seen[slot + number] |= each == value
    return value in members

def items(slot, iterable, enough):
    for count, item in enumerate(iterable, 1):
        seen[slot] |= count >= enough
        yield item
"""
LAUNCHER = """\
#!{python}
import sys
sys.path[0] = {directory!r}
import builtins, noting
builtins._noting = noting
from cework.cli import main
main()
"""


class Noting(ast.NodeTransformer):
    def __init__(self, cases):
        self.cases, self.path = cases, ""

    def slots(self, node, *endings):
        first, code = len(self.cases), " ".join(ast.unparse(node).split())[:110]
        self.cases += [f"{self.path}:{node.lineno}: `{code}` {ending}" for ending in endings]
        return ast.Constant(first)

    def call(self, name, *arguments):
        return ast.Call(
            ast.Attribute(ast.Name("_noting", ast.Load()), name, ast.Load()), [*arguments], []
        )

    def condition(self, node):
        if isinstance(node, ast.BoolOp):
            node.values = [self.condition(each) for each in node.values]
            return node
        if isinstance(node, ast.Constant):
            return node
        slot = self.slots(node, "was never true", "was never false")
        return self.call("truth", slot, self.visit(node))

    def several(self, node):
        slot = self.slots(node, "never had two items")
        return self.call("items", slot, self.visit(node), ast.Constant(2))

    def visit_If(self, node):
        test, node.test = self.condition(node.test), ast.Constant(None)
        self.generic_visit(node).test = test
        return node

    visit_IfExp = visit_While = visit_If

    def visit_BoolOp(self, node):
        *first, last = node.values
        node.values = [*map(self.condition, first), self.visit(last)]
        return node

    def visit_For(self, node):
        iterable, node.iter = self.several(node.iter), ast.Constant(None)
        self.generic_visit(node).iter = iterable
        return node

    def visit_comprehension(self, node):
        node.iter, node.ifs = self.several(node.iter), [self.condition(each) for each in node.ifs]
        return node

    def visit_Starred(self, node):
        if isinstance(node.ctx, ast.Load):
            slot = self.slots(node, "was always empty")
            node.value = self.call("items", slot, self.visit(node.value), ast.Constant(1))
        return node

    def visit_Compare(self, node):
        members = node.comparators[0]
        is_listed = isinstance(members, ast.Tuple) and len(node.ops) == 1
        if not (is_listed and isinstance(node.ops[0], ast.In | ast.NotIn)):
            return self.generic_visit(node)
        if any(isinstance(each, ast.Starred) for each in members.elts):
            return node
        slot = self.slots(node, *(f"never met {ast.unparse(each)}" for each in members.elts))
        found = self.call("member", slot, self.visit(node.left), members)
        return found if isinstance(node.ops[0], ast.In) else ast.UnaryOp(ast.Not(), found)

    def visit_ExceptHandler(self, node):
        slot = self.slots(node.type or node, "was never caught")
        self.generic_visit(node).body.insert(0, ast.Expr(self.call("truth", slot, ast.Constant(1))))
        return node


def make_copy(directory):
    shutil.copytree(SOURCE, directory / "cework", ignore=shutil.ignore_patterns("__pycache__"))
    noting = Noting([])
    for path in sorted((directory / "cework").rglob("*.py")):
        text = path.read_text()
        if "import cework" in text or "from cework" in text:  # Others may be run by themselves.
            noting.path = str(path.relative_to(directory))
            path.write_text(ast.unparse(ast.fix_missing_locations(noting.visit(ast.parse(text)))))
    (directory / "cases.json").write_text(json.dumps(noting.cases))
    (directory / "notes").write_bytes(bytes(len(noting.cases)))
    (directory / "noting.py").write_text(RUNTIME.format(notes=str(directory / "notes")))
    (directory / "ctl").write_text(LAUNCHER.format(python=sys.executable, directory=str(directory)))
    (directory / "ctl").chmod(0o755)
    compileall.compile_dir(directory, quiet=1)


def main(workdir, *options):
    directory = Path(workdir).resolve()
    if not (directory / "notes").exists():
        make_copy(directory)
    suite = [sys.executable, "-m", "pytest_cework.cli", "conformance", *options]
    subprocess.run([*suite, f"--controller-cmd={directory}/ctl"], stdout=sys.stderr)
    cases = json.loads((directory / "cases.json").read_text())
    for case, was_seen in zip(cases, (directory / "notes").read_bytes(), strict=True):
        if not was_seen:
            print(case)


if __name__ == "__main__":
    main(*sys.argv[1:])
