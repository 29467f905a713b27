"""``.cework/config.toml``, and the driver that it describes."""

import pytest

from pytest_cework.drivers import settings
from pytest_cework.drivers.choice import Choice
from pytest_cework.drivers.features import FEATURES
from pytest_cework.drivers.routes import ROUTES, Route
from pytest_cework.runner.source import Source

LEAST = 'format = 1\ncommand = "sh acme.sh"\n'
BY_FILE = 'format = 1\ndriver = "driver.py"\n'
DRIVER = """\
from pytest_cework import Driver

class Acme(Driver):
    def __init__(self, checkout):
        super().__init__("acme", [str(checkout / "acme.sh")])
"""


@pytest.fixture
def chosen(tmp_path):
    def choose(text, driver=DRIVER):
        (tmp_path / settings.FOLDER).mkdir(exist_ok=True)
        (tmp_path / settings.FILE).write_bytes(text.encode(errors="surrogateescape"))
        (tmp_path / settings.FOLDER / "driver.py").write_text(driver)
        (tmp_path / "acme.sh").touch()
        return Choice(checkout=str(tmp_path)).driver()

    return choose


def test_no_settings(tmp_path):
    assert settings.load(tmp_path) is None
    with pytest.raises(pytest.UsageError, match=r"needs \.cework/config\.toml"):
        Choice(checkout=str(tmp_path)).driver()


def test_defaults(chosen, tmp_path):
    driver, read = chosen(LEAST), settings.load(tmp_path)
    assert driver.command[1:] == [str(tmp_path / "acme.sh")]
    assert (driver.routes, driver.features) == (ROUTES, set(FEATURES))
    assert (read.base, read.code, read.evals) == (None, ["."], {})


def test_a_driver_file_leaves_no_trace(chosen, tmp_path):
    assert chosen(BY_FILE).command == [str(tmp_path / "acme.sh")]
    assert chosen(BY_FILE, DRIVER.replace('"acme"', '"next"')).name == "next"
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_named_controller_comes_first(chosen, tmp_path):
    chosen(LEAST + "features = []")
    assert Choice(command="true", checkout=str(tmp_path)).driver().features == set(FEATURES)


def test_a_bom_and_crlf_read_the_same(chosen, tmp_path):
    text = LEAST + 'base = "origin/trunk"\n[routes.codex]\n[routes.a]\nlike = "claude"\n'
    text += '[evals]\nanswers = "here"\ntrials = 3\n'
    routes, plain = chosen(text).routes, settings.load(tmp_path)
    assert routes == {"codex": ROUTES["codex"], "a": Route("a", "a", "claude", key="A_API_KEY")}
    assert (plain.base, plain.evals) == ("origin/trunk", {"answers": "here", "trials": 3})
    chosen("\ufeff" + text.replace("\n", "\r\n"))
    assert settings.load(tmp_path) == plain


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "`format`"),
        ("format = 2\nnew = 1", "`format`"),
        ("format = true", "`format`"),
        ("format = 1", "`driver`: give it or `command`"),
        ("format = ", "line 1|end of document"),
        ("\udcff", "utf-8"),
        (LEAST + 'driver = "driver.py"', "`driver`: give it or `command`"),
        (LEAST + 'bsae = "main"', "`bsae`: no such key; choose from .*base"),
        (LEAST + "base = 1", "`base`: Expected `str`"),
        (LEAST + "level = 0", "`level`"),
        (LEAST + "code = []", "`code`"),
        (LEAST + 'code = ["a", 1]', r"`code\[1\]`"),
        (LEAST + 'code = ["../a"]', "`code`"),
        (LEAST + 'skill = "gone"', "`skill`: there is no file gone/SKILL.md"),
        (LEAST + 'docs = ["/README.md"]', "`docs`"),
        (LEAST + 'docs = ["gone.md"]', "`docs`: there is no file"),
        (LEAST + 'features = ["wave"]', "`features`: 'wave' is not one of .*waves"),
        (LEAST + "[routes]", "`routes`"),
        (LEAST + 'routes = ["codex"]', "`routes`"),
        (LEAST + "[routes.acme]", "`routes.acme.like`"),
        (LEAST + '[routes."a/b"]', "`routes.a/b`"),
        (LEAST + '[routes.acme]\nlike = "acme"', "`routes.acme.like`"),
        (LEAST + '[routes.acme]\ncli = "codex"\nlike = "grok"', "`routes.acme.like`"),
        (LEAST + '[routes.acme]\ncli = "../x"', "`routes.acme.cli`"),
        (LEAST + '[routes.acme]\ntraget = "x"', "`routes.acme.traget`: no such key"),
        (LEAST + '[routes.composer]\ntarget = "cursor"', "`routes.composer.target`"),
        (LEAST + "[evals]\nanswers = {}", "`evals.answers`"),
        ('format = 1\ncommand = "./acme.sh"', "`command`: .* does not name an executable"),
        ('format = 1\ncommand = " "', "`command`"),
        ('format = 1\ndriver = "gone.py"', "`driver`: there is no file .cework/gone.py"),
    ],
)
def test_a_bad_setting_is_named(chosen, text, said):
    with pytest.raises(pytest.UsageError, match=rf"config\.toml: .*({said})") as raised:
        chosen(text)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("driver", "said"),
    [
        ("from pytest_cework import Driver", "one subclass of Driver, and has 0"),
        (DRIVER + "class Other(Acme): pass", "and has 2"),
        (DRIVER.replace("checkout /", "chekout /"), "line 5: NameError"),
        ("def (", "SyntaxError.*line 1"),
    ],
)
def test_a_bad_driver_is_named(chosen, driver, said):
    with pytest.raises(pytest.UsageError, match=rf"\.cework/driver\.py.*{said}"):
        chosen(BY_FILE, driver)


def test_a_base_needs_a_command_that_differs_between_clones(cework_repo):
    choice = Choice(checkout=str(cework_repo.path))
    for command in ("./run.sh", "sh run.sh"):
        cework_repo.write(settings.FILE, f'format = 1\ncommand = "{command}"')
        assert Source(choice, "--base").root == cework_repo.path
    for command in ("true", f"sh {cework_repo / 'run.sh'}"):
        cework_repo.write(settings.FILE, f'format = 1\ncommand = "{command}"')
        with pytest.raises(pytest.UsageError, match="by a relative path"):
            Source(choice, "--base")
