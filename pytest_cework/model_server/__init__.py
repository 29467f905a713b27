"""A scripted model on loopback, so that a real agent CLI runs with no account and no network."""

from pytest_cework.model_server.script import (
    DONE,
    Answer,
    Fail,
    Read,
    Refuse,
    Request,
    Script,
    Shell,
    Step,
    Write,
)
from pytest_cework.model_server.server import ModelServer

__all__ = [
    "DONE",
    "Answer",
    "Fail",
    "ModelServer",
    "Read",
    "Refuse",
    "Request",
    "Script",
    "Shell",
    "Step",
    "Write",
]
