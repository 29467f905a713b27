import os
import shutil
import subprocess
import sys
import venv

import pytest

from cework.foldin.imports import Redirect, redirect
from cework.protocol.errors import Blocked

NOTHING = Redirect({}, [])
SITE = f"lib/python3.{sys.version_info.minor}/site-packages"
WHERE = ["python", "-c", "import widget; print(widget.__file__)"]
# What the backends write, cut down to the lines that say where the code is.
SETUPTOOLS = """
import sys, importlib.util
MAPPING: dict[str, str] = {{{name!r}: {path!r}}}
class _EditableFinder:
    def find_spec(name, *_):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(_EditableFinder)
"""
HATCH = """from editables.redirector import RedirectingFinder as F
F.install()
F.map_module('widget', '{path}/__init__.py')"""
MESON = "finder = Finder('widget', {path!r})\nsys.meta_path.insert(0, finder)\n"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def git(cwd, *args):
    settings = ["user.name=Pat", "user.email=pat@example.test", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    environ = {"PATH": os.environ["PATH"]}
    subprocess.run(["git", *options, *map(str, args)], cwd=cwd, env=environ, check=True)


def project(top, name, manifest=True):
    write(top / f"src/{name}/__init__.py")
    write(top / f"src/{name}/parts.py")
    write(top / "src/tests/__init__.py")
    if manifest:
        write(top / "pyproject.toml", f'[project]\nversion = "1"\nname = "{name}"\n')
    git(top, "init", "-q")
    git(top, "add", ".")
    git(top, "commit", "-qm", "Start")
    return top


@pytest.fixture
def main(tmp_path):
    return project(tmp_path / "the main", "widget")


@pytest.fixture
def side(main, tmp_path):
    git(main, "worktree", "add", "-q", tmp_path / "side")
    return tmp_path / "side"


@pytest.fixture
def env(main):
    """The main checkout's virtual environment, with nothing installed."""
    venv.create(main / ".venv", symlinks=True)
    return main / ".venv"


def install(env, folder):
    write(env / SITE / "widget.pth", f"# A remark\n{folder}\n")


def hook(env, code, path, name="widget"):
    write(env / SITE / "widget.pth", "import _widget_hook\n")
    write(env / SITE / "_widget_hook.py", code.format(name=name, path=str(path)))


def activated(env):
    return {"VIRTUAL_ENV": str(env), "PATH": f"{env}/bin"}


def imported(top, environ):
    variables = environ | redirect(top, WHERE, top, environ).variables
    return subprocess.check_output(WHERE, cwd=top, env=variables, text=True).strip()


def blocked(top, argv, environ, reason):
    with pytest.raises(Blocked, match=reason) as caught:
        redirect(top, argv, top, environ)
    assert caught.value.code == "foreign-environment"


@pytest.mark.parametrize("way", ["pth", "relative", "finder", "link"])
def test_the_check_imports_this_checkout(main, side, env, way):
    if way == "finder":
        hook(env, SETUPTOOLS, main / "src/widget")
    elif way == "link":
        link(env / SITE / "widget", main / "src/widget")
    else:
        install(env, main / "src" if way == "pth" else "../../../../src")
    assert imported(side, activated(env)) == f"{side}/src/widget/__init__.py"
    [note] = redirect(side, WHERE, side, activated(env)).notes
    assert f"{env} has an editable" in note
    assert redirect(main, WHERE, main, activated(env)) == NOTHING


def test_an_egg_link_and_hatchs_hook_are_read(main, side, env):
    hook(env, HATCH, main / "src/widget")
    write(env / SITE / "more.egg-link", f"{main}\n.")
    found = redirect(side, ["true"], side, activated(env))
    assert found.variables == {"PYTHONPATH": f"{side}:{side}/src"}


@pytest.mark.parametrize("manifest", [True, False])
@pytest.mark.parametrize("kind", ["inside", "around", "clone", "copy"])
def test_every_kind_of_other_checkout(tmp_path, kind, manifest):
    ours = theirs = project(tmp_path / "first", "widget", manifest)
    if kind in ("inside", "around"):
        git(ours, "worktree", "add", "-q", "trees/second")
        ours, theirs = (ours, ours / "trees/second")[:: 1 if kind == "inside" else -1]
    elif kind == "clone":
        git(tmp_path, "clone", "-q", "first", "second")
        theirs = tmp_path / "second"
    else:
        theirs = shutil.copytree(ours, tmp_path / "second", ignore=shutil.ignore_patterns(".git"))
    found = redirect(ours, ["true"], ours, {"PYTHONPATH": f"/opt/lib:{theirs}/src:src"})
    assert found.variables == {"PYTHONPATH": f"/opt/lib:{ours}/src:src"}


@pytest.mark.parametrize("manifest", [True, False])
def test_other_code_is_left_alone(main, side, env, tmp_path, manifest):
    sibling = project(tmp_path / "sibling", "gadget", manifest)
    git(main, "submodule", "add", "-q", sibling, "vendor/gadget")
    folders = [sibling, sibling / "src", main / "vendor/gadget/src", env / SITE, main / "gone"]
    write(main / "deps/pad-1.dist-info/METADATA")
    folders += [main / "deps", env / "bin"]
    install(env, "\n".join(map(str, folders)))
    environ = activated(env) | {"PYTHONPATH": ":".join(map(str, folders))}
    assert redirect(side, ["true"], side, environ) == NOTHING


@pytest.mark.parametrize(
    ("argv", "environ"),
    [
        (["make"], {"CONDA_PREFIX": "{env}"}),
        (["make"], {"PATH": "/nowhere:{env}/bin"}),
        (["make"], {"PATH": "{tmp}/pyenv/shims"}),
        (["make"], {"HOME": "{tmp}/home"}),
        (["pytest"], {"PATH": "{tmp}/tools"}),
        (["{env}/bin/python", "-m", "pytest"], {}),
        (["bash", "-o", "pipefail", "-c", "true;'{env}/bin/python' -V|cat"], {}),
        (["bash", "-ec", 'cd "../the main" && . .venv/bin/activate'], {}),
        (["sh", "-c", "bash -c 'PATH=\"$MAIN/bin:$PATH\" make'"], {"MAIN": "{env}"}),
    ],
)
def test_every_way_to_an_environment(main, side, env, tmp_path, argv, environ):
    install(env, main / "src")
    link(tmp_path / "pyenv/versions/3.11", env)
    link(tmp_path / "home/.local", env)
    write(tmp_path / "tools/pytest", f"#!/bin/sh\n'''exec' \"{env}/bin/python\" \"$0\"\n")
    (tmp_path / "tools/pytest").chmod(0o755)
    argv = [word.format(env=env) for word in argv]
    environ = {name: value.format(env=env, tmp=tmp_path) for name, value in environ.items()}
    assert redirect(side, argv, side, environ).variables == {"PYTHONPATH": f"{side}/src"}


def test_a_linked_environment_in_the_checkout(main, side, env):
    install(env, main / "src")
    link(side / ".venv", env)
    assert redirect(side, ["make"], side / "src", {}).variables == {"PYTHONPATH": f"{side}/src"}


@pytest.mark.parametrize(
    ("code", "name", "reason"),
    [(MESON, "widget", "hook comes before"), (SETUPTOOLS, "alias", "another name")],
)
def test_a_hook_that_pythonpath_cannot_replace_blocks(main, side, env, code, name, reason):
    hook(env, code, main / "src/widget", name)
    blocked(side, WHERE, activated(env), f"{reason}.*python3 -m venv")
    assert redirect(main, WHERE, main, activated(env)) == NOTHING


def test_an_environment_of_its_own_mends_that(main, side, env):
    hook(env, MESON, main / "src/widget")
    venv.create(side / ".venv", symlinks=True)
    install(side / ".venv", side / "src")
    environ = activated(side / ".venv") | {"PATH": f"{side}/.venv/bin:{env}/bin"}
    assert redirect(side, WHERE, side, environ) == NOTHING


@pytest.mark.parametrize(
    "script", ["python -I -m a", "python3 -X dev -sE a.py", "PYTHONPATH=lib pytest", "env -i make"]
)
def test_a_command_that_drops_pythonpath_blocks(main, side, env, script):
    install(env, main / "src")
    blocked(side, ["bash", "-c", script], activated(env), "ignores or replaces")


@pytest.mark.parametrize(
    "script",
    ["PYTHONPATH=src pytest", "PYTHONPATH=lib:$PYTHONPATH make", "python -m a -I", "echo it's"],
)
def test_a_command_that_keeps_it_does_not(main, side, env, script):
    install(env, main / "src")
    assert redirect(side, ["bash", "-c", script], side, activated(env)).variables


def test_a_command_that_names_the_other_checkout_blocks(main, side):
    blocked(side, ["env", f"PYTHONPATH={main}/src", "make"], {}, "puts .* on PYTHONPATH")


def test_a_removed_package_is_not_found_in_the_other_checkout(main, side, env):
    install(env, main / "src")
    shutil.rmtree(side / "src/widget")
    assert redirect(side, ["pytest"], side, activated(env)).variables
    blocked(side, WHERE, activated(env), "only that checkout has the module widget")


@pytest.mark.parametrize("line", ["import widget.parts", "from . import a, parts as p"])
def test_nor_is_a_removed_module_that_is_still_imported(main, side, env, line):
    hook(env, SETUPTOOLS, main / "src/widget")
    (side / "src/widget/parts.py").unlink()
    write(side / "src/widget/new.py", "from . import spare_parts\n")
    assert redirect(side, ["pytest"], side, activated(env)).variables
    write(side / "src/widget/new.py", line + "\n")
    blocked(side, ["pytest"], activated(env), "widget.parts")


@pytest.fixture
def workspaces(main):
    write(main / "packages/lib/package.json", '{"name": "@shop/lib"}')
    write(main / "node_modules/.pnpm/pad@1/node_modules/pad/index.js")
    link(main / "node_modules/pad", ".pnpm/pad@1/node_modules/pad")
    link(main / "node_modules/@shop/lib", "../../packages/lib")


@pytest.mark.parametrize("place", [".", "packages/app"])
def test_a_linked_node_modules_blocks_only_with_workspaces(main, side, workspaces, place):
    write(side / "package.json", "{}")
    link(side / place / "node_modules", main / "node_modules")
    blocked(side, ["npm", "test"], {}, "@shop/lib from another checkout.*npm install")
    assert redirect(main, ["npm", "test"], main, {}) == NOTHING
    (main / "node_modules/@shop/lib").unlink()
    assert redirect(side, ["npm", "test"], side, {}) == NOTHING


def test_an_inherited_node_modules_blocks_until_ours_has_the_package(main, workspaces):
    git(main, "worktree", "add", "-q", "trees/side")
    side = main / "trees/side"
    blocked(side, ["npm", "test"], {}, "@shop/lib from another checkout")
    write(side / "packages/lib/package.json", '{"name": "@shop/lib"}')
    link(side / "node_modules/@shop/lib", "../../packages/lib")
    assert redirect(side, ["npm", "test"], side, {}) == NOTHING
