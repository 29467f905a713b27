"""A unit in each kind of repository ends as it does with git alone, or is refused for cause."""

from __future__ import annotations

import contextlib
import random
import re
from collections.abc import Callable, Iterator

import pytest

from pytest_cework import Lab, Labs, Reply, Repo, Script, Unit
from pytest_cework.drivers.runs import FAIL
from pytest_cework.faults.survival import assert_survives
from pytest_cework.harness.snapshot import describe
from pytest_cework.shapes import SHAPES, Shape, oracle
from pytest_cework.shapes.shape import HOOK_LOG

# A default run takes the shapes in which the obvious way to move a change goes wrong, and a few
# more by the seed. It leaves out those that some machines cannot build.
TELLING = {
    "test_passing_unit": [
        "crypt",
        "sparse-cone",
        "submodule-dirty",
        "worker-flags",
        "negated",
        "unignore",
        "assume-unchanged",
        "sha256",
        "no-filemode",
    ],
    "test_failing_unit": ["eol"],
    "test_three_way_fold": ["merge-driver", "dir-rename"],
}
SAMPLED = 1
CONFLICT = "conflict|colli"


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    check = metafunc.function.__name__
    others = [name for name in SHAPES if name not in TELLING[check] and not SHAPES[name].needs]
    chance = random.Random(f"{metafunc.config.option.seed} {check}")
    default = {*TELLING[check], *chance.sample(others, SAMPLED)}
    cases = []
    for name, shape in SHAPES.items():
        marks = [pytest.mark.clause(shape.clause)]
        if name not in default:
            marks.append(pytest.mark.deep)
        cases.append(pytest.param(shape, marks=marks, id=name))
    metafunc.parametrize("shape", cases)


class Refused(Exception):
    """A verb did not go on."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def granted(reply: Reply) -> Reply:
    if not reply.ok:
        raise Refused(reply)
    return reply


class Scene:
    """A checkout of one shape, and a run in it."""

    def __init__(self, lab: Lab, shape: Shape) -> None:
        self.lab, self.shape = lab, shape
        self.repo = shape.build(lab)
        self.before = self.repo.snapshot()
        self.run = lab.controller.run()
        self.causes = [shape.refusal]
        if shape.stranded:
            self.causes += ["submodule", "nested", shape.stranded.partition("/")[0]]
        self.stranded: bytes | None = None

    @contextlib.contextmanager
    def judging_refusal(self) -> Iterator[None]:
        """A refusal within must have one of the ``causes``, name it, and lose nothing."""
        try:
            yield
        except Refused as refused:
            reply, cause = refused.reply, "|".join(filter(None, self.causes))
        else:
            return
        assert cause, f"expected the {self.shape.name} shape to be served; saw {reply}"
        reply.expect_refusal("the unit cannot land")
        said = reply.text.replace(str(self.lab.sandbox.root), "")
        named = re.search(cause, said, re.IGNORECASE)
        assert named, f"expected the refusal to name {cause}; saw {reply}"
        self.repo.assert_unchanged(self.before, modes=False)
        if self.stranded:
            kept = self.workspace.read(self.shape.stranded)
            assert kept == self.stranded, f"expected the worker's file to be kept; saw {kept!r}"

    def author(self, *edits: Callable[[Repo], None]) -> list[Unit]:
        """A pinned unit for each of ``edits``; several make a wave."""
        granted(self.run.init())
        units = [self.run.unit(f"U{n}") for n, _ in enumerate(edits, 1)]
        gates = [self.lab.sandbox.gate() for _ in edits]
        for position, (unit, gate) in enumerate(zip(units, gates, strict=True)):
            wave = {"wave_id": "wave-1", "wave_position": position} if edits[1:] else {}
            granted(unit.prepare(Script().wait(gate), **wave))
        for unit, gate, edit in zip(units, gates, edits, strict=True):
            granted(unit.start())
            gate.wait()
            self.workspace = Repo(self.lab.sandbox, unit.workspace)
            edit(self.workspace)
            gate.open()
        self.stranded = self.workspace.read(self.shape.stranded)
        for unit in units:
            granted(unit.wait())
        return units

    def land(self, unit: Unit, twin: Repo, *, overlap: bool = False) -> None:
        """Integrate the worker's unit, and compare with what git does in ``twin``."""
        shape, repo = self.shape, self.repo
        (self.lab.sandbox.home / HOOK_LOG).unlink(missing_ok=True)
        self.before = repo.snapshot()
        wanted = None
        if not (shape.precious or shape.stranded):
            wanted = oracle.fold(twin, "worker")
            if not wanted:
                self.causes.append(CONFLICT)
        reply = granted(unit.integrate(accept_overlap=overlap))
        commits = repo.commits_since(self.before.head)
        assert len(commits) == 1, f"expected one commit; saw {len(commits)} after {reply}"
        self._judge_commit(reply, twin, wanted)

    def _judge_commit(self, reply: Reply, twin: Repo, wanted: oracle.Landed | None) -> None:
        shape, repo = self.shape, self.repo
        if shape.stranded:
            entry = repo.tree().get(shape.stranded)
            assert entry, f"expected {shape.stranded} in the commit, or a refusal; saw {reply}"
        elif shape.precious:
            assert_survives(self.lab, self.before.files[shape.precious].content.decode())
            lost = repo.changed(self.before.head) ^ twin.changed("HEAD", "worker")
            assert not lost, f"expected a commit of the worker's paths; it differs in {lost}"
        else:
            assert wanted, f"expected a refusal, as git finds a conflict; saw {reply}"
            wrong = wanted.diff(oracle.Landed.of(repo))
            assert not wrong, f"expected what git gives; saw (git -> controller):{describe(wrong)}"


@pytest.fixture
def scene(lab: Lab, shape: Shape) -> Scene:
    return Scene(lab, shape)


@pytest.fixture
def twin(cework_labs: Labs, shape: Shape) -> Iterator[Repo]:
    """The same shape, which only git touches. Its tag ``worker`` is the worker's change."""
    with cework_labs.open() as lab:
        repo = shape.build(lab)
        if not shape.stranded:
            repo.git("tag", "--no-sign", "worker", oracle.change(repo, shape.work))
        yield repo


def test_passing_unit(twin: Repo, scene: Scene, shape: Shape) -> None:
    """Commit and checkout are what git gives, or a refusal names its cause and loses nothing."""
    with scene.judging_refusal():
        [unit] = scene.author(shape.work)
        scene.land(unit, twin)


def test_failing_unit(scene: Scene, shape: Shape) -> None:
    """After a failed check, every byte and index entry is as it was."""
    with scene.judging_refusal():
        [unit] = scene.author(shape.work)
        reply = unit.integrate(FAIL)
        assert not reply.ok, f"expected a failed check to block; saw {reply}"
        if not reply.body.get("verification_exit"):
            raise Refused(reply)
        scene.repo.assert_unchanged(scene.before, modes=False)


def test_three_way_fold(twin: Repo, scene: Scene, shape: Shape) -> None:
    """The second unit of a wave merges as it does with git, or is refused if git has a conflict."""
    # A controller that never merges a shared path is given a sibling that shares none.
    overlap = "--accept-overlap" in scene.lab.controller.call("integrate", "--help").text
    advance = shape.advance if overlap else shape.add_a_file
    with scene.judging_refusal():
        sibling, unit = scene.author(advance, shape.work)
        granted(sibling.integrate())
        oracle.fold(twin, oracle.change(twin, advance))
        scene.land(unit, twin, overlap=overlap)
