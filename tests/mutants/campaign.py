"""Mutate the fold-in and recovery code, and see what the tests miss.

    pip install cosmic-ray
    python tests/mutants/campaign.py WORKDIR [--count N] [--most N] [--only ID ...] [--check ...]

`--check` names conformance checks or files of tests/controller.
The first run notes which checks reach each line. Each result is a line of WORKDIR/results.jsonl,
and later runs share out the rest.
"""

import argparse
import ast
import difflib
import hashlib
import json
import os
import py_compile
import random
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest
from _pytest.runner import runtestprotocol
from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

from pytest_cework.cli.suites import run_pytest
from pytest_cework.mutants.specimen import Specimen

FOLDER = "cework/foldin"
CHECKS = [
    "test_unit.py",
    "test_checkpoint.py",
    "test_fold_in.py",
    "test_user_files.py",
    "test_user_policy.py",
    "test_locks.py",
    "test_recovery.py",
    "test_fallback.py",
    "test_retention.py",
    "test_supervision.py",
    "test_waves.py",
    "test_workspace.py",
    "test_discovery.py",
    "test_bad_input.py",
    "test_shapes.py::test_failing_unit[swaps]",
    # These are in tests/controller.
    "test_damaged_runs.py",
    "test_interrupt.py",
    "test_refusals.py",
    "test_resume.py",
    "test_rollback.py",
]
# cosmic-ray swaps an operator for each of eleven others. On sets and paths most only raise.
SWAPS = ("Sub_BitOr", "BitAnd_BitOr", "BitOr_BitAnd", "BitXor_BitAnd", "Add_Sub")
SWAPS += ("Eq_NotEq", "NotEq_Eq", "Is_IsNot", "IsNot_Is", "Lt_GtE", "Lt_LtE")

TRACER = f"""\
import os, sys
seen = set()
def trace(frame, event, _):
    folder, name = os.path.split(frame.f_code.co_filename)
    if folder.endswith({FOLDER!r}):
        if event == "line" and (line := f"{{name}}:{{frame.f_lineno}}") not in seen:
            seen.add(line)
            with open(__file__ + ".lines", "a") as file:
                print(line, file=file)
        return trace
sys.settrace(trace)
"""


class Mutation(NamedTuple):
    file: str
    line: int
    operator: str
    occurrence: int

    @property
    def id(self):
        return hashlib.sha256(repr(self).encode()).hexdigest()[:6]

    def applied_to(self, source):
        if self.operator != "delete":
            return mutate_code(source, plugins.get_operator(self.operator)(), self.occurrence)
        node, lines = deletable(source)[self.occurrence], source.splitlines(keepends=True)
        lines[node.lineno - 1 : node.end_lineno] = [" " * node.col_offset + "pass\n"]
        return "".join(lines)


def deletable(source):
    """Calls, raises and stores to attributes: cosmic-ray has no operator that drops a statement."""
    return [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Raise | ast.AugAssign)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
        or (isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Name | ast.Tuple))
    ]


def mutations(file, source):
    """Every mutation inside the body of a function."""
    functions = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef)]
    bodies = {line for n in functions for line in range(n.body[0].lineno, n.end_lineno + 1)}
    found = [Mutation(file, node.lineno, "delete", n) for n, node in enumerate(deletable(source))]
    nodes = list(ast_nodes(get_ast(source)))
    for name in sorted(plugins.operator_names()):
        kind = plugins.get_operator(name)
        swap = "BinaryOperator" in name or "ComparisonOperator" in name
        if not (kind.arguments() or "NoOp" in name or (swap and not name.endswith(SWAPS))):
            places = [start for node in nodes for start, _ in kind().mutation_positions(node)]
            found += [Mutation(file, line, name, n) for n, (line, _) in enumerate(places)]
    return [mutation for mutation in found if mutation.line in bodies]


class Campaign:
    """Takes over pytest's loop, so that the suite is collected once for all mutations."""

    def __init__(self, args, specimen):
        self.args, self.specimen = args, specimen
        self.sources = {
            file.name: file.read_text() for file in sorted(specimen.root.glob(f"{FOLDER}/*.py"))
        }
        self.results = args.workdir / "results.jsonl"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        self.scenarios = defaultdict(list)
        for item in session.items:
            self.scenarios[f"{item.path.name}::{(item.parent if item.cls else item).name}"] += [
                item
            ]
        self.elsewhere = pytest.Function.from_parent(session, name="end", callobj=lambda: None)
        everything = [m for name, source in self.sources.items() for m in mutations(name, source)]
        random.Random(0).shuffle(everything)
        print(len(everything), "mutations", flush=True)
        for mutation in everything[: self.args.count]:
            if mutation.id in (self.args.only or [mutation.id]) and self.claim(mutation):
                self.judge(mutation, self.choose(mutation))
        pytest.exit("done", 0)

    def claim(self, mutation):
        """Whether no other run, before or beside this one, has taken the mutation."""
        try:
            (self.args.workdir / "taken" / mutation.id).mkdir(parents=True)
        except FileExistsError:
            return False
        return True

    def earlier(self):
        self.results.touch()
        return list(map(json.loads, self.results.read_text().splitlines()))

    def passes(self, scenario):
        items = self.scenarios[scenario]
        for item, following in zip(items, [*items[1:], self.elsewhere], strict=True):
            reports = runtestprotocol(item, log=False, nextitem=following)
            if any(report.failed for report in reports):
                item.session._setupstate.teardown_exact(self.elsewhere)
                return False
        return True

    def coverage(self):
        """The lines that each scenario reaches. One that fails with no mutation is left out."""
        stored, launcher = self.args.workdir / "coverage.json", self.specimen.root / "launch.py"
        if not stored.exists():
            plain, lines, found = launcher.read_text(), launcher.with_suffix(".py.lines"), {}
            launcher.write_text(TRACER + plain)
            for scenario in self.scenarios:
                lines.write_text("")
                if self.passes(scenario):
                    found[scenario] = sorted(set(lines.read_text().split()))
                print(scenario, len(found.get(scenario, ())), flush=True)
            launcher.write_text(plain)
            stored.write_text(json.dumps(found))
            print("CPU seconds:", round(sum(os.times()[:4])), flush=True)
        return {name: set(lines) for name, lines in json.loads(stored.read_text()).items()}

    def choose(self, mutation):
        """Scenarios that reach the line: those that killed nearby, then the most varied."""
        place = f"{mutation.file}:{mutation.line}"
        left = {name: lines for name, lines in self.coverage().items() if place in lines}
        left = {name: left[name] for name in left if name in self.scenarios}
        near = {f"{mutation.file}:{mutation.line + step}" for step in range(-8, 9)}
        kills = Counter(r["killer"] for r in self.earlier() if r["place"] in near)
        chosen = [name for name, _ in kills.most_common() if name in left][:2]
        while len(chosen) < min(self.args.most, len(left)):
            reached = set().union(*(left[name] for name in chosen))
            ways = [left[name] & near for name in chosen]
            gain = {
                name: (lines & near not in ways, len(lines - reached))
                for name, lines in left.items()
                if name not in chosen
            }
            chosen.append(max(gain, key=gain.get))
        return chosen

    def judge(self, mutation, scenarios):
        began, source = sum(os.times()[:4]), self.sources[mutation.file]
        try:
            ast.parse(mutated := mutation.applied_to(source))
        except SyntaxError:  # `not` before an assignment expression
            return
        self.write(mutation.file, mutated)
        killer = next((name for name in scenarios if not self.passes(name)), None)
        self.write(mutation.file, source)
        diff = difflib.unified_diff(source.splitlines(), mutated.splitlines(), n=0, lineterm="")
        result = {
            "id": mutation.id,
            "place": f"{mutation.file}:{mutation.line}",
            "killer": killer,
            "tried": scenarios.index(killer) + 1 if killer else len(scenarios),
            "cpu": round(sum(os.times()[:4]) - began, 1),
            "diff": list(diff)[3:],
        }
        with self.results.open("a") as file:
            print(json.dumps(result), file=file)
        for lab in self.specimen.root.glob("labs/*/lab-*"):
            shutil.rmtree(lab, ignore_errors=True)

    def write(self, name, source):
        (file := self.specimen.root / FOLDER / name).write_text(source)
        py_compile.compile(file)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("workdir", type=Path)
    parser.add_argument("--count", type=int, help="how many, in an order that is seeded")
    parser.add_argument("--most", type=int, default=8, help="scenarios to try on each")
    parser.add_argument("--only", nargs="+", default=[])
    parser.add_argument("--check", nargs="+", default=CHECKS)
    args = parser.parse_args()
    args.workdir.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as root:
        specimen = Specimen(Path(root))
        options = [
            "--deep",
            "-s",
            f"--controller-cmd={specimen.command}",
            f"--basetemp={root}/labs",
        ]
        options += [f"--check={name}" for name in args.check]
        options.append(str(Path(__file__).parents[1] / "controller"))
        run_pytest("conformance", options, [Campaign(args, specimen)])


if __name__ == "__main__":
    main()
