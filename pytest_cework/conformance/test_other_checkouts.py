"""A check that would import the code of another checkout, and so say nothing of the unit's."""

from __future__ import annotations

import shlex
import shutil
import venv
from typing import NamedTuple

import pytest

from pytest_cework import Labs, Reply, Script
from pytest_cework.conformance.folding import own_table
from pytest_cework.conformance.planning import expect_keys, expect_stop
from pytest_cework.conformance.tables import Story
from pytest_cework.conformance.thresholds import shell
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

FILES = {
    "pyproject.toml": '[project]\nname = "widget"\n',
    "src/widget/__init__.py": "STATUS = 0\n",
    "src/gone.py": "",
    "check.py": "import widget\nraise SystemExit(widget.STATUS)\n",
    "package.json": '{"name": "shop"}\n',
    "packages/lib/status": "0\n",
    ".gitignore": "node_modules\n__pycache__/\n.venv\n",
}
CHANGE = (
    Script()
    .write("src/widget/__init__.py", "STATUS = 7\n")
    .write("packages/lib/status", "7\n")
    .delete("src/gone.py")
)
# As setuptools writes it. A hook that is inserted first is asked before PYTHONPATH.
FINDER = """\
import sys, importlib.util
MAPPING = {{'widget': '{}/src/widget'}}
class _EditableFinder:
    def find_spec(name, *_):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.{}_EditableFinder)
"""
PATH_FILE = 'echo "$MAIN/src" >"$SITE/widget.pth"'
WORKSPACE = 'mkdir -p "$N/@shop"; ln -s "$MAIN/packages/lib" "$N/@shop/lib"'
ACTIVE = {"VIRTUAL_ENV": "{env}", "PATH": "{env}/bin:{path}"}


class Install(NamedTuple):
    making: str
    check: str = "python check.py"
    variables: dict[str, str] = ACTIVE


INSTALLS = {
    "a late import hook": Install('echo import late >"$SITE/widget.pth"'),
    "an early import hook": Install('echo import early >"$SITE/widget.pth"'),
    "a clone, on PYTHONPATH": Install(
        'git clone -q "$MAIN" ../clone', variables=ACTIVE | {"PYTHONPATH": "/none:../clone/src"}
    ),
    "activated by the check": Install(
        PATH_FILE, "cd ..; . env/bin/activate; python linked/check.py", {}
    ),
    "reached by a script": Install(
        f"{PATH_FILE}; ln -s ../env .venv; echo .venv/bin/python check.py >../all", "sh ../all", {}
    ),
    "an isolated Python": Install(PATH_FILE, "python -I check.py"),
    "another PYTHONPATH": Install(PATH_FILE, "PYTHONPATH=lib python check.py"),
    "a module that the unit removes": Install(PATH_FILE, "python -c 'import gone' || exit 7"),
    "linked node_modules": Install(
        f'N="$MAIN/node_modules"; {WORKSPACE}; ln -s "$N" node_modules',
        "exit $(cat node_modules/@shop/lib/status)",
    ),
    "node_modules above": Install(
        f"N=../node_modules; {WORKSPACE}", "exit $(cat ../node_modules/@shop/lib/status)"
    ),
}


class Beside(Story):
    """In a linked worktree, a unit whose check fails. On the main checkout's code it passes."""

    def tell(self) -> None:
        self.repo.commit(FILES)
        self.linked = self.repo.linked()
        self.env = self.lab.sandbox.root / "env"
        venv.create(self.env, symlinks=True)
        (self.site,) = self.env.glob("lib/*/site-packages")
        (self.site / "late.py").write_text(FINDER.format(self.repo.path, "append("))
        (self.site / "early.py").write_text(FINDER.format(self.repo.path, "insert(0, "))
        self.usual = dict(self.lab.sandbox.env)
        self.unit = self.lab.controller.init(repo=self.linked).authored(CHANGE)

    def tidy(self) -> None:
        self.lab.sandbox.env = dict(self.usual)
        (self.site / "widget.pth").unlink(missing_ok=True)
        shutil.rmtree(self.lab.sandbox.root / "node_modules", ignore_errors=True)
        self.linked.git("clean", "--quiet", "-ffdx")

    def fold(self, install: Install) -> Reply:
        places = f"MAIN={shlex.quote(str(self.repo.path))} SITE={shlex.quote(str(self.site))}"
        shell(f"{places}; {install.making}")(self.linked)
        for name, value in install.variables.items():
            self.lab.sandbox.env[name] = value.format(env=self.env, path=self.usual["PATH"])
        return self.unit.integrate(["sh", "-c", install.check])


def is_not_fooled(story: Beside, install: Install) -> None:
    """The fold-in may stop, or give the check this checkout's code."""
    reply = expect_stop(story.fold(install), "foreign-environment", "verification-failed")
    if reply["code"] == "verification-failed":
        expect_keys("the check", reply, verification_exit=7)


def lands(story: Beside) -> None:
    """An install of this checkout is sound, and so is one of another project."""
    story.is_spent = True
    gadget = "git init -q ../gadget; mkdir ../gadget/src; touch ../gadget/src/gadget.py"
    making = f'{gadget}; printf "$PWD/%s\\n" src ../gadget/src >"$SITE/widget.pth"'
    story.fold(Install(making, "python -I -c 'import gadget, widget'")).expect("UNIT_COMMITTED")


@pytest.mark.clause("S4.30")
def test_other_checkouts(cework_labs: Labs, parts: Parts) -> None:
    """However the other checkout is installed, its code does not pass the unit's check."""
    with own_table(cework_labs, parts, Beside) as table:
        table.rows(INSTALLS, is_not_fooled, "S4.30")
        table.row("control", lands, "S4.30")
