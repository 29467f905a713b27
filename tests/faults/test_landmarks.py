"""Crash points are named by effects, and not by the ids and counts of one run."""

import pytest

from pytest_cework.faults import landmarks
from pytest_cework.faults.injection import Point

EFFECT_OF = landmarks.Effects("/lab", ["src/app.py", "README.md"])
SAVE = 'rename("/lab/runs/r/.draft-{0}", "/lab/runs/r/manifest.json")'
CALLS = [
    'openat("/lab/runs/.locks/fold-{0}.json", O_WRONLY|O_CREAT|O_EXCL, 0600)',
    'write(3</lab/runs/.locks/fold-{0}.json>, ""..., 9)',
    'openat("/lab/runs/r/.draft-{0}", O_WRONLY|O_CREAT|O_EXCL, 0600)',
    SAVE,
    'openat("/lab/repo/.git/index.lock", O_RDWR|O_CREAT|O_EXCL, 0666)',
    'unlink("src/app.py")',
    'openat("src/app.py", O_WRONLY|O_CREAT|O_EXCL, 0666)',
    'unlinkat(4</lab/repo>, "README.md", 0)',
    'rename("/lab/repo/.git/index.lock", "/lab/repo/.git/index")',
    SAVE,
    SAVE,
    'rename("/lab/repo/.git/refs/heads/main.lock", "/lab/repo/.git/refs/heads/main")',
]
NOISE = ['mkdir("/lab/repo/.git/objects/ab", 0777)', 'write(3</lab/runs/r/x.log>, "", 9)']


def points(calls, token="0123456789abcdef"):
    return [Point(number, call.format(token)) for number, call in enumerate(calls, 1)]


def names(found):
    return [point.name for point in landmarks.choose(found, EFFECT_OF)]


def test_there_is_a_point_between_each_two_effects():
    assert names(points(CALLS)) == [
        "after it creates fold-N.json",
        "after it fills fold-N.json",
        "after it saves manifest.json, since it fills fold-N.json",
        "after it has git lock index",
        "after it first changes working files",
        "after it last changes working files",
        "after it saves index",
        "after it saves manifest.json, since it changes working files",
        "after it saves manifest.json, since it changes working files (2)",
        "after it saves the branch",
    ]


def test_the_names_outlast_other_ids_and_calls():
    noisy = [call for each in CALLS for call in (*NOISE, each)]
    assert names(points(noisy, "fedcba9876543210")) == names(points(CALLS))


def test_every_call_gets_a_name_of_its_own():
    found = points([*NOISE, *CALLS])
    named = landmarks.with_every_call(found, landmarks.choose(found, EFFECT_OF))
    assert len({point.name for point in named}) == len(found)


@pytest.mark.parametrize(
    ("what", "effect"),
    [
        ("/x/real/git --no-optional-locks -c a=b -C /lab/repo merge --quiet", "runs git merge"),
        ("os.rename /lab/runs/r/manifest.json.new", "saves manifest.json"),
        ("os.mkdir /lab/runs/r", None),
    ],
)
def test_the_portable_injectors_points(what, effect):
    assert EFFECT_OF(what) == effect


def test_a_refresh_of_the_index_renames_no_save():
    def saves(calls):
        return [name for name in names(points(calls)) if "manifest" in name]

    assert saves(CALLS) == saves([call for call in CALLS if "index" not in call])
