"""Start cework without paying for its imports each time.

As a program, this imports all of cework once, and forks for each request on stdin. The child has
the request's arguments, environment and directory, and a session of its own.
"""

import gc
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import traceback
from pathlib import Path


class ForkServer:
    def __init__(self, python, home):
        """*python* has cework installed. Its forks are found by their *home*, as any process is."""
        self.executable = Path(python).with_name("cework")
        self._process = subprocess.Popen(
            [python, "-I", __file__],
            env={"HOME": str(home), "LANG": "C.UTF-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def start(self, **request):
        """Return the new process's id. Its end is announced in the pipe named by `events`."""
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())

    def close(self):
        self._process.communicate()


def _preload():
    package = importlib.import_module("cework")
    for module in pkgutil.walk_packages(package.__path__, "cework."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    gc.freeze()


def _be_cework(request):
    os.setsid()
    print(os.getpid(), flush=True)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    output = os.open(request["output"], os.O_WRONLY | os.O_APPEND)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.argv = request["argv"]
    try:
        return sys.modules["cework.cli"].main() or 0
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()


def _serve():
    _preload()
    for line in sys.stdin:
        request = json.loads(line)
        events = os.open(request["events"], os.O_WRONLY)
        child = os.fork()
        if not child:
            os.close(events)
            status = 1
            try:
                status = _be_cework(request)
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        as_a_shell_says = status if status >= 0 else 128 - status
        try:
            os.write(events, f"exited {child} {as_a_shell_says}\n".encode())
        except BrokenPipeError:
            continue  # its world has been closed
        finally:
            os.close(events)


if __name__ == "__main__":
    _serve()
