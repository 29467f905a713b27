"""Where runs live, and how one is found, locked and saved (R14, R40, KTD7).

The manifest under the run root is the authority. Each save also goes to the repository, so that a
run can be discovered from its checkout and rebuilt after the run root is lost.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from cework.protocol.errors import Ambiguous, Blocked, NotFound, Refusal, Unreadable, command
from cework.repo.checkout import Checkout, locate, new_token
from cework.run.state import Manifest, Place, Unit
from cework.system import private

MANIFEST = "manifest.json"
# The one name in a run root that the peer's discovery passes over.
DRAFTS = ".locks"


def safe_id(kind: str, value: str) -> str:
    # A dot takes three characters in a ref name, and a ref's file name is limited too.
    usable = value.strip(".") and len(value) + 2 * value.count(".") <= 250 and value != DRAFTS
    if usable and re.fullmatch(r"[A-Za-z0-9._-]{1,128}", value):
        return value
    reason = f"{kind} {value[:140]!r} is unsafe: use up to 128 letters, digits, dots, _ and -"
    raise Refusal("unsafe-id", reason)


def _roots() -> list[Path]:
    if chosen := os.environ.get("CE_WORK_RUNS_ROOT"):
        return [Path(os.path.abspath(chosen))]
    owner = f"compound-engineering-{os.geteuid()}"
    bases = dict.fromkeys(["/tmp", os.environ.get("TMPDIR") or "/tmp"])
    return [Path(base).resolve() / owner / "ce-work" for base in bases]


def _check_root(root: Path) -> None:
    if not os.environ.get("CE_WORK_RUNS_ROOT"):
        private.check_directory(root.parent)
        private.check_directory(root)
        return
    found = root.lstat()
    if root.is_symlink() or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        reason = f"the run root {root} must be a directory of yours that others cannot write to"
        raise Unreadable("unsafe-state", reason)


def writable_root(checkout: Checkout) -> Path:
    problems = []
    for root in _roots():
        if root.resolve().is_relative_to(checkout.top):
            raise Refusal("bad-run-root", f"the run root {root} is inside the checkout")
        try:
            for directory in [*reversed(root.parents), root]:
                if not os.path.lexists(directory):
                    directory.mkdir(0o700, exist_ok=True)
            _check_root(root)
            if os.access(private.directory(root, DRAFTS), os.W_OK):
                return root.resolve()
            problems.append(f"{root} is not writable")
        except (OSError, Unreadable) as error:
            problems.append(str(error))
    raise Unreadable("unsafe-state", "no private run root: " + "; ".join(problems))


def _read(directory: Path) -> Manifest | None:
    if not os.path.lexists(directory):
        return None
    manifest = private.load(private.check_directory(directory) / MANIFEST, Manifest)
    if manifest and manifest.run_id != directory.name:
        raise Unreadable("unsafe-state", f"{directory} holds the manifest of another run")
    return manifest


def _copies(place: Place) -> Path:
    return Path(place.common_dir, "cework", "runs")


class Run:
    """A run as last saved. Change one only inside ``locked``."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.id = manifest.run_id
        self.checkout = Checkout(manifest.place)

    @property
    def directory(self) -> Path:
        return Path(self.manifest.directory)

    @property
    def durable(self) -> Path:
        """This run's directory inside the repository."""
        return _copies(self.manifest.place) / self.id

    def command(self, verb: str, *flags: str, **options: object) -> str:
        return command(verb, *flags, run_id=self.id, **options)

    def unit(self, unit_id: str) -> Unit:
        if safe_id("unit id", unit_id) not in self.manifest.units:
            reason = f"run {self.id} has no unit {unit_id}"
            raise Refusal("unknown-unit", reason, self.command("status"))
        return self.manifest.units[unit_id]

    def save(self) -> None:
        manifest = self.manifest
        manifest.revision += 1
        manifest.updated_at = time.time()
        if (self.directory / MANIFEST).exists():
            private.store(self.durable / MANIFEST, manifest)
            private.store(self.directory / MANIFEST, manifest)
            return
        root = writable_root(self.checkout)
        manifest.directory = str(root / self.id)
        if (other := _read(self.directory)) and other.place != manifest.place:
            raise Refusal("run-exists", f"{self.directory} is a run of {other.place.top}")
        private.store(self.durable / MANIFEST, manifest)
        if self.directory.exists():
            private.store(self.directory / MANIFEST, manifest)
        else:  # A run's directory appears together with its manifest.
            draft = private.directory(root, DRAFTS, f"cework-{new_token()}")
            private.store(draft / MANIFEST, manifest)
            draft.rename(self.directory)

    def reload(self) -> None:
        """Forget unsaved changes, and see what others saved."""
        self.manifest = _read(self.directory) or _read(self.durable) or self.manifest

    @contextlib.contextmanager
    def locked(self) -> Iterator[Run]:
        """Be the one process that changes this run. Short steps queue; a check is not awaited."""
        with private.Lock(self.checkout.store("runs", self.id) / "lock") as lock:
            while not lock.acquire(within=0.25):
                if private.is_held(self.durable / "checking"):
                    reason = f"another cework process is integrating or verifying run {self.id}"
                    raise Blocked("busy", reason, self.command("status"))
            self.reload()
            yield self


def look_up(run_id: str, place: Place | None = None) -> Run | None:
    """The run with this id: in a run root, or else in the repository at ``place`` or here."""
    safe_id("run id", run_id)
    for root in _roots():
        if os.path.lexists(root / run_id):
            _check_root(root)
            if manifest := _read(root / run_id):
                manifest.directory = str(root.resolve() / run_id)
                return Run(manifest)
    if place is None:
        try:
            place = locate(Path.cwd())
        except Refusal:
            return None
    if manifest := _read(_copies(place) / run_id):
        run = Run(manifest)
        run.reload()
        return run
    return None


def load(run_id: str, repo: Path | None = None) -> Run:
    """A run, for reading."""
    if run := look_up(run_id, locate(repo) if repo else None):
        return run
    reason = f"there is no run {run_id} in {_roots()[0]}; if that was wiped, ask from its checkout"
    raise Unreadable("unknown-run", reason, command("status"))


@contextlib.contextmanager
def editing(run_id: str, repo: Path | None = None) -> Iterator[Run]:
    """A run, locked, once its repository is known to be the one it began in (R17)."""
    run = load(run_id, repo)
    if not (run.checkout.git_dir.is_dir() and _read(run.durable) and run.checkout.top.is_dir()):
        reason = f"{run.checkout.top} is no longer the repository that run {run.id} began in"
        raise Blocked("repository-changed", reason, run.command("status"))
    with run.locked():
        if not (run.directory / MANIFEST).exists():
            run.save()
        yield run


def survey(place: Place) -> tuple[list[Manifest], list[Unreadable]]:
    """The runs of a repository as it last heard of them, oldest first, and any it cannot read."""
    manifests, damaged = [], []
    for directory in _copies(place).iterdir() if _copies(place).is_dir() else ():
        try:
            if directory.is_dir() and (manifest := _read(directory)):
                manifests.append(manifest)
        except Unreadable as refusal:
            aside = _copies(place).with_name(f"unreadable-{directory.name}")
            refusal.next = shlex.join(["mv", str(directory), str(aside)])
            damaged.append(refusal)
    return sorted(manifests, key=lambda manifest: manifest.updated_at), damaged


def of_repository(place: Place) -> list[Manifest]:
    """Every run, for choosing among them: one that cannot be read may be the very one."""
    manifests, damaged = survey(place)
    if damaged:
        raise damaged[0]
    return manifests


def discover(place: Place, plan_digest: str) -> str:
    """The id of this checkout's one unfinished run of a plan. Never a guess (KTD7)."""
    matches = [
        manifest
        for manifest in of_repository(place)
        if manifest.place == place
        and (manifest.source.kind, manifest.source.digest) == ("plan", plan_digest)
        and not manifest.complete
    ]
    if not matches:
        reason = "this checkout and branch have no unfinished run of that plan"
        raise NotFound("no-run", reason, command("status", repo=place.top), candidates=[])
    if len(matches) > 1:
        raise Ambiguous(
            "several-runs",
            f"{len(matches)} unfinished runs match; choose one by its id",
            command("status", repo=place.top),
            candidates=[outline(manifest) for manifest in matches],
        )
    return matches[0].run_id


def outline(manifest: Manifest) -> dict[str, object]:
    return {
        "run_id": manifest.run_id,
        "branch": manifest.place.branch,
        "source": manifest.source.path,
        "complete": manifest.complete,
        "updated_at": manifest.updated_at,
        "recovery_path": manifest.directory,
        "unit_states": {name: unit.state for name, unit in manifest.units.items()},
    }
