"""Each numbered folder holds files as a release stored them. Add to them; never edit one."""

import json
from pathlib import Path

import msgspec
import pytest

from cework.foldin import journal
from cework.protocol import replies
from cework.repo import refused
from cework.routes import capability
from cework.run import state
from cework.worker import gitstate, spare
from pytest_cework.evals import store

KINDS = {
    "answer": store.AnswerRecord,
    "capability": capability.Receipt,
    "envelope": replies.Envelope,
    "gitstate": gitstate.GitState,
    "job": state.Job,
    "journal": journal.Record,
    "manifest": state.Manifest,
    "refused": refused.RefusedLine,
    "seal": spare.Seal,
}
SAMPLES = sorted(Path(__file__).parent.glob("*/*.json"))


def facts(node, path=()):
    """Every leaf of a JSON document, with the way to it."""
    if not isinstance(node, dict | list):
        return {(path, node)}
    children = node.items() if isinstance(node, dict) else enumerate(node)
    return {fact for key, child in children for fact in facts(child, (*path, key))}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_file_opens_whole(sample):
    opened = msgspec.json.decode(sample.read_bytes(), type=KINDS[sample.stem])
    assert facts(json.loads(sample.read_bytes())) <= facts(json.loads(msgspec.json.encode(opened)))


@pytest.mark.parametrize("name", KINDS)
def test_the_current_format_has_a_sample_and_a_later_one_is_refused(name):
    sample = max(path for path in SAMPLES if path.stem == name)
    later = json.loads(sample.read_bytes()) | {"format": int(sample.parent.name) + 1}
    with pytest.raises(msgspec.ValidationError, match="format"):
        msgspec.json.decode(json.dumps(later), type=KINDS[name])
