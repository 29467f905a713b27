from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cework.plan import scope, waves
from cework.plan.units import PlannedUnit


def unit(name, *files, **fields):
    return PlannedUnit(name, name, 1, "", files=files, **fields)


@pytest.mark.parametrize(
    ("pattern", "path", "covered"),
    [
        ("src", "src/a.py", True),
        ("src/", "src2/a.py", False),
        ("src/**/*.py", "src/a.py", True),
        ("src/*.py", "src/a.md", False),
        ("skills/*/scripts/", "skills/x/scripts/run.sh", True),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("app/[id]/*.tsx", "app/i/page.tsx", False),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("app/[...slug]/*", "app/[...slug]/deep/page.tsx", True),
        ("src/**/test.py", "src/latest.py", False),
        ("src/**/test.py", "src/a/b/test.py", True),
        ("src/*.py", "src/deep/a.py", False),
        ("src/*.py", "lib/src/a.py", False),
        ("src/**.py", "src/deep/a.py", True),
        ("src/*", "src/deep/a.py", True),
        ("src/**", "src/deep/a.py", True),
        ("*.md", "README.md", True),
        ("*.md", "docs/deep/a.md", True),
        ("*", "docs/a.md", True),
        ("**", "docs/a.md", True),
        ("**", "a.md", True),
        ("**/*", "a.md", True),
        ("test_*.py", "tests/test_a.py", False),
        ("a.py", "src/a.py", False),
        ("!a*", "!ab", True),
        ("#a*", "#ab", True),
        ("my docs/*.md", "my docs/é.md", True),
    ],
)
def test_covers(pattern, path, covered):
    assert scope.covers(pattern, path) is covered


@pytest.mark.parametrize(
    ("pattern", "path", "named"),
    [
        ("dist/app.js", "dist/app.js", True),
        ("dist/*.js", "dist/app.js", True),
        ("*.js", "dist/app.js", True),
        ("dist/**/app.js", "dist/a/app.js", True),
        ("dist/*.js", "dist/app.css", False),
        ("dist", "dist/app.js", False),
        ("dist/", "dist/app.js", False),
        ("dist/*", "dist/app.js", False),
        ("dist/**", "dist/app.js", False),
        ("di*", "dist/dial.js", False),
        ("*/dist", "web/dist/dist", False),
    ],
)
def test_an_entry_names_a_file_or_only_its_folder(pattern, path, named):
    assert scope.names_file(pattern, path) is named


def test_a_manifests_lockfiles_lie_beside_it_or_above():
    found = scope.lockfiles_for("crates/cli/Cargo.toml")
    assert found == ["crates/cli/Cargo.lock", "crates/Cargo.lock", "Cargo.lock"]
    assert all(map(scope.is_lockfile, found))
    assert "pnpm-lock.yaml" in scope.lockfiles_for("web/package.json")
    assert scope.lockfiles_for("shop.gemspec") == ["Gemfile.lock"]
    assert scope.lockfiles_for("src/main.rs") == scope.lockfiles_for("Cargo.lock") == []
    assert not any(map(scope.is_lockfile, ["src/file-lock.py", "src/clock", "package.json"]))


@pytest.mark.parametrize(
    ("one", "other", "reason"),
    [
        ("src/a.py", "src/b.py", None),
        ("docs/*.md", "docs/conf.py", None),
        ("src/a.py", "SRC/A.py", "change src/a.py"),
        ("src/", "src/b.py", "change src/"),
        ("src/*.py", "src/b*", "change src/*.py"),
        ("src/*.py", "src/deep/", "change src/*.py"),
        ("package.json", "yarn.lock", "change lockfiles or package manifests"),
        ("src/clock", "src/file-lock.py", None),
        ("db/migrations/01.sql", "db/migrations/02.sql", "change migrations"),
        ("api/user.proto", "web/api.generated.ts", "change generated files"),
    ],
)
def test_conflicts_over_paths(one, other, reason):
    found = waves.conflict(unit("U2", one), unit("U1", other))
    assert found == (reason and f"U1 and U2 both {reason}")


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (unit("U2"), "U2 does not declare its files"),
        (unit("U2", "b", declared=False), "U2 does not declare its dependencies"),
        (unit("U2", "b", shared=("api",)), "U1 and U2 both change the shared surface api"),
    ],
)
def test_the_gate_says_why_it_serialized(second, reason):
    first = unit("U1", "a", shared=("api",))
    assert waves.next_wave([first, second], ()) == ([first], {"U2": reason})


def test_a_unit_never_overtakes_one_that_it_overlaps():
    units = [unit("U1", "a"), unit("U2", "a", "b"), unit("U3", "b"), unit("U4", "c")]
    assert [[u.id for u in w.units] for w in waves.schedule(units)] == [
        ["U1", "U4"],
        ["U2"],
        ["U3"],
    ]
    assert waves.next_wave(units[2:], (), held=[units[1]]).units == [units[3]]


@settings(derandomize=True, database=None, deadline=None)
@given(st.data())
def test_a_schedule_is_complete_ordered_bounded_and_disjoint(data):
    units = []
    for number in range(data.draw(st.integers(1, 14))):
        needs = data.draw(st.sets(st.integers(0, 30), max_size=2))
        files = data.draw(st.sets(st.sampled_from("abcdefghijklmnop"), min_size=1, max_size=2))
        units.append(unit(str(number), *files, dependencies=[str(n) for n in needs if n < number]))
    done = []
    for wave in waves.schedule(data.draw(st.permutations(units))):
        assert 1 <= len(wave.units) <= 5
        assert all(set(each.dependencies) <= set(done) for each in wave.units)
        assert all(set(a.files).isdisjoint(b.files) for a, b in combinations(wave.units, 2))
        done += [each.id for each in wave.units]
    assert sorted(done) == sorted(each.id for each in units)
