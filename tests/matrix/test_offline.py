"""The scripted server and the loopback-only launcher, with no agent CLI."""

import http.client
import json
import subprocess
import sys

import pytest

from pytest_cework import offline
from pytest_cework.model_server import Answer, Fail, ModelServer, Write


def post(server, path, **body):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", path, json.dumps({"model": "asked", **body}))
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode()


@pytest.mark.parametrize(
    ("path", "history"),
    [
        ("/v1/messages", {"messages": [{"role": "user", "content": [{"type": "tool_result"}]}]}),
        ("/v1/responses", {"input": [{"type": "function_call_output"}]}),
        ("/v1/chat/completions", {"messages": [{"role": "tool", "content": ""}]}),
    ],
)
def test_a_conversation_gets_the_step_that_it_has_reached(path, history):
    with ModelServer([Write("first.txt", "x"), Answer("second")], served="other") as server:
        later, first = post(server, path, **history)[1], post(server, path)[1]
    assert ("first.txt" in first, "first.txt" in later, "second" in later) == (True, False, True)
    assert '"model": "other"' in first
    assert [request.model for request in server.requests] == ["asked", "asked"]


def test_a_scripted_failure_is_an_http_status(cework_model_server):
    cework_model_server.script = [Fail(429)]
    assert post(cework_model_server, "/v1/messages")[0] == 429


def test_a_script_that_raises_fails_the_test():
    with pytest.raises(ZeroDivisionError), ModelServer(lambda request: 1 / 0) as server:
        post(server, "/v1/messages")


def test_a_command_has_loopback_and_its_own_server_only():
    if obstacle := offline.obstacle():
        pytest.skip(obstacle)
    code = """if True:
        import socket, sys
        print([socket.socket().connect_ex(("127.0.0.1", int(port))) == 0 for port in sys.argv[1:]])
        print(open("/proc/net/route").read().splitlines()[1:])
    """
    with ModelServer() as given, ModelServer() as other:
        argv = [sys.executable, "-c", code, str(given.port), str(other.port)]
        said = subprocess.check_output(offline.command(argv, given.port), text=True)
    assert said.splitlines() == ["[True, False]", "[]"]
