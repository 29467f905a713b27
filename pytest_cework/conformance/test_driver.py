"""Whether the driver and the controller still speak of the same verbs and flags."""

from __future__ import annotations

from pytest_cework import Labs
from pytest_cework.conformance import fit
from pytest_cework.runner.parts import Parts


def test_driver_fits(cework_labs: Labs, parts: Parts) -> None:
    """No common verb answers its plainest call with a usage error."""
    for name, rejection in fit.rejections(cework_labs).items():
        with parts.judge(name):
            if rejection:
                raise rejection.error
