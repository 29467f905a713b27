"""A patch follows its code through a refactor, and says why when it cannot."""

import ast
import re
import runpy
import shutil
import subprocess
import sys

import pytest

from pytest_cework.mutants import catalogue, hunt
from pytest_cework.mutants.patch import BadMutant, hunks
from pytest_cework.mutants.specimen import Specimen

PLAIN = """\
CAP = 0o10

class Till:
    def total(self, prices, coupon="none"):
        kept = [price for price in prices if price > 0 and price < CAP]
        if coupon == "half":
            return sum(kept) / 2
        elif coupon != "none":
            raise ValueError("unknown " + coupon)
        return round(sum(kept, 0.25), ndigits=1)
"""
REFORMATTED = """\
import sys

CAP: int = 8

if sys.version_info >= (3,):
  class Till:
    def total(
        self,
        prices,
        coupon='none',
    ):
      '''if coupon == "half":'''
      kept = [
          price  # price > 0
          for price in prices
          if (price > 0)
          and (price < CAP)
      ]
      if (coupon == 'ha' 'lf'): return sum(kept) \\
          / 2
      else:
        if coupon != 'none':
          raise ValueError('unknown ' + coupon,)
      return round(
          sum(kept, .25),
          ndigits = 1,
      )
"""
# Each with the coupon that shows it, and the total of [-1, 2, 4, 9] that it leads to.
BUGS = {
    "expression": ("@ Till.total\n- price > 0\n+ True\n", "none", 5.2),
    "variable": ("@ CAP\n- 8\n+ 10\n", "none", 15.2),
    "statement": ("@ total\n- return sum(kept) / 2\n+ kept.pop()\n+ return kept\n", "half", [2]),
    "deletion": ('@ Till\n- raise ValueError("unknown " + coupon)\n', "other", 6.2),
    "header": ('@ total\n- if coupon == "half":\n+ if coupon:\n', "none", 3),
    "elif": ('@ total\n- elif coupon != "none":\n+ elif False:\n', "other", 6.2),
    "block-start": (
        '@ total\n- if coupon == "half":\n+ if coupon == "half":\n+     kept += [10]\n',
        "half",
        8,
    ),
    "keyword": ("@ total\n- ndigits=1,\n+ ndigits=2,\n", "none", 6.25),
    "argument": ("@ total\n- 0.25,\n", "none", 6),
    "two-hunks": ("@ total\n- price > 0\n+ True\n- price < CAP\n+ True\n", "half", 7),
}


@pytest.fixture
def toy(tmp_path):
    """A specimen whose package holds only what the test writes."""
    specimen = Specimen(tmp_path)
    shutil.rmtree(specimen.package)
    (specimen.package / "moved").mkdir(parents=True)
    (specimen.package / "shop.py").write_text(PLAIN)
    return specimen


def total(file, coupon):
    return runpy.run_path(str(file))["Till"]().total([-1, 2, 4, 9], coupon)


@pytest.mark.parametrize(("patch", "coupon", "wrong"), BUGS.values(), ids=BUGS)
@pytest.mark.parametrize("refactored", [False, True], ids=["plain", "refactored"])
def test_a_bug_goes_in_wherever_and_however_the_code_is_written(
    toy, patch, coupon, wrong, refactored
):
    file = toy.package / "shop.py"
    if refactored:
        file = file.rename(toy.package / "moved/till.py")
        file.write_text(REFORMATTED)
    assert (total(file, "none"), total(file, "half")) == (6.2, 3)
    toy.apply(patch)
    assert total(file, coupon) == wrong


def test_a_real_mutant_is_killed_after_its_code_has_moved_and_been_reformatted(tmp_path):
    mutant, specimen = catalogue.load()["trusts-0644-manifest"], Specimen(tmp_path / "moved")
    [patched] = Specimen(tmp_path / "scout").apply(mutant.patch)
    module = specimen.root / patched.relative_to(tmp_path / "scout")
    source = ast.unparse(ast.parse(module.read_text()))
    module.unlink()
    module.with_suffix("").mkdir()
    moved = module.with_suffix("") / "__init__.py"
    moved.write_text(source)
    layout = ["--line-length=30", "--config=format.indent-style='tab'"]
    subprocess.run([sys.executable, "-m", "ruff", "format", "-n", *layout, moved], check=True)

    assert hunt.kill(specimen, mutant).check.startswith(mutant.first)


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        (
            "@ Desk.total\n- price > 0\n+ 1\n",
            "Desk.total is gone; that code is in Till.total",
        ),
        ("@ otal\n- nothing\n+ 1\n", "its anchor otal is gone"),
        ("@ total\n- return sum(kept) / 3\n", "the nearest is 'return sum(kept) / 2'"),
        ("@ CAP\n- price > 0\n+ 1\n", "CAP has no 'price > 0'; that code is in Till.total"),
        ("@ total\n- CAP\n+ 1\n- kept\n+ []\n", "ambiguous: 'kept' is at shop.py:"),
        ("@ total\n- price > 0\n+ (price >  0)\n", "it changes nothing"),
        ("@ total\n- price > 0\n+ os.getpid()\n", "it uses os, which shop.py does not have"),
        ("@ total\n- return sum(kept) / 2\n+ break\n", "it does not compile"),
        ("@ total\n- round(sum(\n+ abs(sum(\n", "is not whole Python"),
        ('@ total\n- if coupon == "half":\n+ pass\n', "needs a new header"),
        ("@ cework/shop.py\n- no such text\n+ x\n", "0 times"),
        ("@ cework/shop.py\n- kept\n+ x\n", "3 times, not once"),
        ("@ cework/renamed.py\n- kept\n+ x\n", "there is no file cework/renamed.py"),
        ("- no anchor\n+ x\n", "cannot read the patch"),
        ("@ total\n-no space\n", "cannot read the patch"),
    ],
)
def test_a_patch_that_does_not_fit_says_why_and_changes_nothing(toy, patch, said):
    with pytest.raises(BadMutant, match=re.escape(said)):
        toy.apply(patch)
    assert (toy.package / "shop.py").read_text() == PLAIN


def test_a_shared_name_is_ambiguous_only_if_the_code_is_shared_too(toy):
    other = toy.package / "moved/other.py"
    other.write_text("def total(price):\n    return price > 0\n")
    with pytest.raises(BadMutant, match=r"moved/other\.py:2 in total, shop\.py:5 in Till\.total"):
        toy.apply("@ total\n- price > 0\n+ True\n")
    assert list(toy.apply("@ total\n- return price > 0\n+ return True\n")) == [other]


def test_a_traced_bug_tells_whether_it_ran(toy):
    toy.apply("@ CAP\n- 8\n+ 9\n@ total\n- sum(kept) / 2\n+ 0\n", traced=True)
    total(toy.package / "shop.py", "none")
    assert toy.unreached() == ["total"]
    assert total(toy.package / "shop.py", "half") == 0
    assert toy.unreached() == []


def test_prose_may_be_wrapped_anew(toy):
    (toy.root / "README.md").write_text("A worktree is\nno sandbox.\n")
    toy.apply("@ README.md\n- is no sandbox\n+ is a sandbox\n")
    assert (toy.root / "README.md").read_text() == "A worktree is a sandbox.\n"


def test_a_catalogue_of_format_1_still_applies(toy):
    (toy.root / "old.yaml").write_text(
        "format: 1\nmutants:\n  old:\n    clause: R1\n    bug: No cap.\n    patch: |\n"
        "      @ cework/shop.py\n      - and price < CAP]\n      + ]\n"
    )
    toy.apply(catalogue.read(toy.root / "old.yaml")["old"].patch)
    assert total(toy.package / "shop.py", "half") == 7.5


def test_a_patch_has_hunks_under_several_anchors():
    patch = "@ a\n- one\n-     two\n+ three\n+\n+ four\n- gone\n@ b.md\n- - item\n+ + item\n"
    assert list(hunks(patch)) == [
        ("a", "one\n    two", "three\n\nfour"),
        ("a", "gone", ""),
        ("b.md", "- item", "+ item"),
    ]
