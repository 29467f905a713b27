"""A Python that has imported a controller, and forks to run each of its scripts.

Its arguments are a socket's descriptor, the scripts' directory, and the modules to import. It is
run by its path and imports nothing of ours, so a fork has only what the controller would have.
"""

import contextlib
import functools
import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys
import types
from typing import Any


def preload(name: str) -> None:
    """A module that cannot be imported is left to fail in the call that needs it."""
    with contextlib.suppress(Exception):
        module = importlib.import_module(name)
        for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
            if inner.name != "__main__":
                preload(f"{name}.{inner.name}")


@functools.cache
def compiled(script: str) -> types.CodeType:
    with open(script, "rb") as file:
        return compile(file.read(), script, "exec", dont_inherit=True)


def serve(requests: socket.socket) -> dict[str, Any]:
    """Returns only in a fork, with its request. Ends when the harness hangs up."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        *streams, line = descriptors
        with socket.socket(fileno=line) as caller, caller.makefile("rb") as asked:
            request: dict[str, Any] = json.loads(asked.readline())
            with contextlib.suppress(Exception):
                compiled(request["argv"][0])
            if not os.fork():
                requests.close()
                fork_and_report(caller, streams)
                return request
        for descriptor in streams:
            os.close(descriptor)
    sys.exit()


def fork_and_report(caller: socket.socket, streams: list[int]) -> None:
    """Returns only in a new session that has the streams. Its parent says when that has ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    pid = os.fork()
    if not pid:
        os.setsid()
        caller.sendall(b"%d\n" % os.getpid())
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
    for descriptor in streams:
        os.close(descriptor)
    if pid:
        with contextlib.suppress(OSError):
            caller.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)


def run(request: dict[str, Any]) -> None:
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    sys.argv = request["argv"]
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    script.__file__ = sys.argv[0]
    exec(compiled(sys.argv[0]), vars(script))


def main(descriptor: str, directory: str, *modules: str) -> None:
    sys.path[0] = directory
    gc.disable()
    for name in modules:
        preload(name)
    gc.freeze()
    gc.enable()
    run(serve(socket.socket(fileno=int(descriptor))))


if __name__ == "__main__":
    main(*sys.argv[1:])
