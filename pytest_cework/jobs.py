"""The jobs that are pytest suites, and which of them a run's targets name."""

import os
from collections.abc import Iterable
from pathlib import Path

JOBS = ("conformance", "matrix", "evals", "mutants")


def folder(job: str) -> Path:
    """Where the job's suite is installed."""
    return Path(__file__).resolve().with_name(job)


def named(targets: Iterable[str]) -> str | None:
    """The job of the first target that lies in one of our suites.

    A target is what pytest takes as one: a path, or a module as with ``--pyargs``.
    """
    for target in targets:
        place = target.partition("::")[0]
        path = Path(os.path.realpath(place))
        for job in JOBS:
            if place.split(".")[:2] == ["pytest_cework", job] or path.is_relative_to(folder(job)):
                return job
    return None
