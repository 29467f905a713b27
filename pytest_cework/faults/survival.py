"""Look for the user's bytes wherever a controller may have put them."""

import re
from pathlib import Path

from pytest_cework.harness.repos import Repo
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.harness.snapshot import stored
from pytest_cework.lab import Lab


def assert_survives(lab: Lab, *texts: str) -> None:
    """Fail unless each text is in the checkout, its index, or a ref or path that was reported."""
    __tracebackhide__ = True
    said = "".join(reply.text for reply in lab.controller.replies)
    places = [stored(lab.repo.path), *_in_git(lab.repo, said), *_at_paths(lab.sandbox, said)]
    lost = [text for text in texts if not any(text.encode() in place for place in places)]
    assert not lost, f"expected the user's bytes in place or somewhere reported; lost {lost}"


def _in_git(repo: Repo, said: str) -> list[bytes]:
    """The objects of the index, and of the refs that were reported by name or by target."""
    refs = [name for name, target in repo.refs().items() if name in said or target in said]
    listing = repo.git("rev-list", "--objects", "--no-object-names", "--indexed-objects", *refs)
    return list(repo.objects(listing.split()).values())


def _at_paths(sandbox: Sandbox, said: str) -> list[bytes]:
    """The contents of the reported paths, leaving out the harness's own files."""
    reported = re.findall(re.escape(f"{sandbox.root}/") + r"[\w./%-]*\w", said)
    contents = []
    for path in set(map(Path, reported)):
        if path.exists() and not path.is_relative_to(sandbox.private):
            contents.append(stored(path) if path.is_dir() else path.read_bytes())
    return contents
