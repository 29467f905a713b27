"""Where a file with a secret goes if it cannot stay: a folder that no worker may read."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path

from cework.protocol import shell

_FOLDER = "cework-shelf"


def command(common_dir: Path, top: Path, path: str, *, copy: bool) -> str:
    """Each gets a new suffix, so that none is written over."""
    place = common_dir / _FOLDER / path
    program = ["cp", "-pP"] if copy else ["mv"]
    target = f'"$({shell.line("mktemp", f"{place}.XXXXXX")})"'
    put = f"{shell.line(*program, top / path)} {target}"
    return shell.chain(shell.line("mkdir", "-p", place.parent), put)


def put(common_dir: Path, path: str, data: bytes) -> None:
    """The suffix is from the bytes, so that to repeat this adds nothing."""
    place = common_dir / _FOLDER / f"{path}.{sha256(data).hexdigest()[:8]}"
    place.parent.mkdir(parents=True, exist_ok=True)
    place.touch(0o600)
    place.write_bytes(data)


def contents(common_dir: Path) -> list[tuple[str, Path]]:
    """The path that each file had in the checkout, and where it is now."""
    folder = common_dir / _FOLDER
    files = sorted(file for file in folder.rglob("*") if not file.is_dir())
    return [(str(file.relative_to(folder).with_suffix("")), file) for file in files]
