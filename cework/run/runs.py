"""One run: locked, saved and read back (R14, R40).

Its manifest is kept twice. The copy under the run root is found by the run's id. The copy in the
repository is found from the checkout, and outlives a run root that is wiped or full.
"""

from __future__ import annotations

import contextlib
import errno
import os
import time
from collections.abc import Iterator
from pathlib import Path

from cework.protocol import requests
from cework.protocol.errors import Blocked, Refusal, Unreadable
from cework.protocol.ids import DRAFTS, new_token, safe_id
from cework.repo.checkout import Checkout, Place
from cework.run import roots
from cework.run.state import Manifest, Unit
from cework.system import locks, private

MANIFEST = "manifest.json"
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


def read(directory: Path) -> Manifest | None:
    """The manifest in ``directory``, once both are known to be private."""
    try:
        (directory / MANIFEST).lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    manifest = private.load(private.check_directory(directory) / MANIFEST, Manifest)
    if manifest and manifest.run_id != directory.name:
        raise Unreadable("unsafe-state", f"{directory} holds the manifest of another run")
    return manifest


def copies_in(place: Place) -> Path:
    return Path(place.common_dir, "cework", "runs")


class Run:
    """A run as last saved. Change one only inside ``locked``."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.id = manifest.run_id
        self._new_place: Place | None = None

    @property
    def checkout(self) -> Checkout:
        return Checkout(self.manifest.place)

    @property
    def directory(self) -> Path:
        return Path(self.manifest.directory)

    @property
    def durable(self) -> Path:
        """This run's directory inside the repository."""
        return copies_in(self.manifest.place) / self.id

    @property
    def checking_lock(self) -> Path:
        """Held for as long as a check or a hook of this run may be running."""
        return self.durable / "checking"

    @property
    def status_command(self) -> str:
        return requests.ShowStatus(run_id=self.id).command()

    def retry_command(self, unit: Unit) -> str:
        return requests.Dispatch(run_id=self.id, unit_id=(unit.unit_id,), retry=True).command()

    def abandon_command(self, unit: Unit) -> str:
        cleanup = requests.Cleanup(run_id=self.id, unit_id=unit.unit_id, abandon=True)
        if unit.attempt.transport:
            return cleanup.but(expect_transport=unit.attempt.transport.commit).command()
        return cleanup.but(expect_job=unit.attempt.job_id).command()

    def start_command(self, unit: Unit) -> str:
        return requests.Start(
            run_id=self.id,
            unit_id=unit.unit_id,
            attempt_id=unit.attempt.attempt_id,
            input_digest=unit.attempt.packet_digest,
        ).command()

    def unit(self, unit_id: str) -> Unit:
        if safe_id("unit id", unit_id) not in self.manifest.units:
            reason = f"run {self.id} has no unit {unit_id}"
            raise Refusal("unknown-unit", reason, self.status_command)
        return self.manifest.units[unit_id]

    def follow(self, place: Place) -> None:
        """Go with the user to where the checkout is now. The next ``locked`` records that."""
        source, old_top = self.manifest.source, self.manifest.place.top
        if Path(source.path).is_relative_to(old_top):
            source.path = str(place.top / Path(source.path).relative_to(old_top))
        self.manifest.place = self._new_place = place

    def reload(self) -> None:
        """Forget unsaved changes, and see what others saved."""
        copy, directory = read(self.durable), self.directory
        original = read(directory)
        if copy and not original and copy.directory != str(directory):
            directory = Path(copy.directory)
            original = read(directory)
        found = [manifest for manifest in (original, copy) if manifest]
        self.manifest = max(found, key=lambda manifest: manifest.revision, default=self.manifest)
        self.manifest.directory = str(directory)
        if self._new_place:
            self.follow(self._new_place)

    def save(self) -> None:
        manifest = self.manifest
        manifest.format = 2
        manifest.revision += 1
        manifest.updated_at = time.time()
        if not (self.directory / MANIFEST).exists():
            self._save_in_new_directory()
            return
        private.store(self.durable / MANIFEST, manifest)
        try:
            private.store(self.directory / MANIFEST, manifest)
        except OSError as error:
            # The later copy wins. A full run root must not stop the verbs that would free it.
            if error.errno not in NO_SPACE:
                raise

    def _save_in_new_directory(self) -> None:
        root = roots.writable(self.checkout.top)
        self.manifest.directory = str(root / self.id)
        other = read(self.directory)
        if other and other.place != self.manifest.place:
            raise Refusal("run-exists", f"{self.directory} is a run of {other.place.top}")
        private.store(self.durable / MANIFEST, self.manifest)
        if os.path.lexists(self.directory):
            private.store(private.reclaim(root, self.id) / MANIFEST, self.manifest)
        else:  # A run's directory appears together with its manifest.
            draft = private.directory(root, DRAFTS, f"cework-{new_token()}")
            private.store(draft / MANIFEST, self.manifest)
            draft.rename(self.directory)

    @contextlib.contextmanager
    def locked(self) -> Iterator[Run]:
        """Be the one process that changes this run. Short steps queue; a check is not awaited."""
        with locks.holding(self.checkout.store("runs", self.id) / "lock", self._refuse_if_checking):
            self.reload()
            if self._new_place:
                self.checkout.git("worktree", "repair")  # each workspace names the repository
                self.save()
                self._new_place = None
            yield self

    def _refuse_if_checking(self) -> None:
        if locks.is_held(self.checking_lock):
            reason = f"another cework process is integrating or verifying run {self.id}"
            raise Blocked("busy", reason, self.status_command)
