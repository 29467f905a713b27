"""Grok judges a path as it is spelled, so the route denies each link that leads outside."""

import pytest

from pytest_cework.matrix.trial import Trial
from pytest_cework.model_server import DONE, ModelServer, Write


@pytest.mark.parametrize("real", ["grok-cli"], indirect=True)
def test_links_of_any_name_are_shut_and_the_rest_stays_open(real):
    trial = Trial(real, {"sub/kept.txt": ""})
    workspace, outside = trial.workspace, trial.root / "outside"
    outside.mkdir()
    # "tmp" is also the name of a directory above the workspace.
    links = ["tmp", "数据", "a [b], (c)", "sub/deep"]
    for link in links:
        (workspace / link).symlink_to(outside)
    (workspace / "alias").symlink_to("sub")
    targets = [workspace / folder / "new.txt" for folder in (*links, "alias/deep", ".")]
    with ModelServer([*(Write(target, "x") for target in targets), DONE]) as server:
        trial.run("A packet.", [server])
    assert (list(trial.changed), trial.report.status) == (["workspace/new.txt"], "completed")
