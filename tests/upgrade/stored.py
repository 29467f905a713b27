"""A repository and a run root as one text file, which can be put back in any directory.

Git's objects and indexes are binary, so they are kept as the listings that git prints of them.
"""

import os
import re
import subprocess
from pathlib import Path

import yaml

PLACES = ("repo", "runs")
ROOT = "@ROOT@"
_OBJECTS = Path("repo/.git/objects")


class _Dumper(yaml.SafeDumper):
    """Writes a text of several lines as a block."""


def _represent_text(dumper, text):
    style = "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def _git(world, *args, stdin="", **env):
    done = subprocess.run(
        ["git", *args],
        cwd=world.repo,
        env=world.env | env,
        input=stdin,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return done.stdout


def _entry(world, path):
    mode = f"{path.stat().st_mode & 0o777:o}"
    if path.is_dir():
        return {"directory": mode}
    if path.read_bytes().startswith(b"DIRC"):
        listing = _git(world, "ls-files", "--stage", GIT_INDEX_FILE=str(path))
        return {"mode": mode, "index": listing.splitlines()}
    return {"mode": mode, "text": path.read_text().replace(str(world.sandbox.root), ROOT)}


def _objects(world):
    objects = {}
    for line in _git(world, "cat-file", "--batch-check", "--batch-all-objects").splitlines():
        name, kind, _ = line.split()
        content = _git(world, "cat-file", "-p", name)
        objects[name] = {kind: content.splitlines() if kind == "tree" else content}
    return objects


def save(world, file):
    root = world.sandbox.root
    paths = {}
    for place in PLACES:
        for path in sorted([root / place, *(root / place).rglob("*")]):
            if _OBJECTS not in path.relative_to(root).parents:
                paths[str(path.relative_to(root))] = _entry(world, path)
    stored = {"format": 1, "paths": paths, "objects": _objects(world)}
    text = yaml.dump(stored, Dumper=_Dumper, sort_keys=False, width=100)
    outside = re.findall(r"""(?<=[\s"'])/[a-z]+/\S+""", text)
    assert not outside, f"{file.name} would hold a path of this machine: {outside}"
    file.write_text(text)


def restore(world, file):
    stored = yaml.safe_load(file.read_text())
    root = world.sandbox.root
    for name, entry in stored["paths"].items():
        if "directory" in entry:
            (root / name).mkdir()
        elif "text" in entry:
            (root / name).write_text(entry["text"].replace(ROOT, str(root)))
    _restore_objects(world, stored["objects"])
    for name, entry in stored["paths"].items():
        if "index" in entry:
            _restore_index(world, root / name, entry["index"])
        (root / name).chmod(int(entry.get("directory") or entry["mode"], 8))
    # The files have new times and inodes, as after any restore from a backup.
    _git(world, "update-index", "-q", "--refresh")


def _restore_objects(world, objects):
    for name, entry in objects.items():
        [(kind, content)] = entry.items()
        if kind == "tree":
            made = _git(world, "mktree", "--missing", stdin="\n".join(content))
        else:
            made = _git(world, "hash-object", "-w", "--stdin", "-t", kind, stdin=content)
        assert made.strip() == name, f"object {name} has been edited"


def _restore_index(world, path, lines):
    listing = "\n".join(lines)
    _git(world, "update-index", "--index-info", stdin=listing, GIT_INDEX_FILE=os.fspath(path))
