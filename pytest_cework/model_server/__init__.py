"""A scripted model on loopback, so that a real agent CLI runs with no account and no network."""

from pytest_cework.model_server.script import (
    Answer,
    Fail,
    Read,
    Request,
    Script,
    Shell,
    Step,
    Write,
)
from pytest_cework.model_server.server import ModelServer

__all__ = ["Answer", "Fail", "ModelServer", "Read", "Request", "Script", "Shell", "Step", "Write"]
