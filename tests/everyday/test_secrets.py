"""A secret stays out of commits and prompts, and an ordinary value is no secret."""

import json
import shlex

import pytest

from .scenes import WORK, assert_finished, assert_stopped, everything_stored, seed
from .world import unit

SECRET = "made-up-7f3a9c1e5b2d8046"


@pytest.mark.parametrize(
    ("file", "line"),
    [
        (".env", f"SHOP_SECRET_KEY={SECRET}"),
        (".env.local", f"export SHOP_TOKEN='{SECRET}'  # mine"),
        ("api/.env", f"SHOP_DATABASE=postgres://shop:{SECRET}@db.invalid/shop"),
    ],
)
def test_a_secret_from_a_dotenv_file_is_not_committed(world, file, line):
    seed(world, **{".gitignore": ".env*\n", "api/main.py": ""})
    world.write(file, f"{line}\n")
    world.worker = f"echo {SECRET} >> U1.txt"
    result = world.run()
    assert_stopped(world, result)
    assert "SHOP_" in result.under("stopped")
    assert SECRET not in result.text
    assert SECRET not in world.sh("git cat-file --batch --batch-all-objects")


def test_nor_is_one_that_json_has_escaped(world):
    seed(world)
    world.env["SHOP_PASSWORD"] = f'{SECRET}"\\é'
    escaped = shlex.quote(json.dumps(world.env["SHOP_PASSWORD"]))
    world.worker = f"printf %s {escaped} >> U1.txt"
    result = world.run()
    assert_stopped(world, result)
    assert "SHOP_PASSWORD" in result.under("stopped")


@pytest.mark.parametrize("verb", ["mv", "cp"])
def test_a_value_that_the_repository_holds_already_may_move(world, verb):
    seed(world, unit("U1", "compose.yml", "dev/"), **{"compose.yml": "password: password123\n"})
    world.env["POSTGRES_PASSWORD"] = "password123"
    world.worker = f"mkdir dev; {verb} compose.yml dev/"
    assert_finished(world, world.run())
    assert world.committed("dev/compose.yml") == "password: password123\n"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PARTITION_KEY", "customer_id"),
        ("TOKENIZER_MODEL", "wren-small-v2"),
        ("SORT_KEY", "created_at_utc"),
    ],
)
def test_an_ordinary_value_reaches_the_worker_and_the_commit(world, name, value):
    seed(world, unit("U1", "U1.txt", goal=f"Default to {value}."))
    world.env[name] = value
    world.worker = f"echo {value} >> U1.txt; {WORK}"
    assert_finished(world, world.run(), "U1")
    assert f"Default to {value}." in world.calls[0].prompt


def test_a_packet_is_not_altered_without_a_word(world):
    seed(world)
    world.env["SHOP_API_TOKEN"] = SECRET
    result = world.run(verify=f"true {SECRET}")
    assert [call.name for call in world.calls if SECRET in call.prompt] == []
    assert "SHOP_API_TOKEN" in result.notices


@pytest.mark.parametrize("source", ["shell", "dotenv"])
def test_a_secret_that_a_failed_check_prints_goes_nowhere(world, source):
    seed(world, **{".gitignore": ".env\n"})
    if source == "shell":
        world.env["SHOP_API_TOKEN"] = SECRET
    else:
        world.write(".env", f"SHOP_API_TOKEN={SECRET}\n")
    check = "grep -q U1 U1.txt || exit 0; printenv SHOP_API_TOKEN; cat .env; exit 1"
    printed = world.run(verify=check).text + world.run("--retry", verify=check).text
    assert len(world.calls) >= 2
    assert [call.name for call in world.calls if SECRET in call.prompt] == []
    assert SECRET not in printed
    assert SECRET not in everything_stored(world)
