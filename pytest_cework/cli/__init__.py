"""``cework-check``: a thin front on pytest, and a few commands that read its reports."""

import os
import signal
import sys
from collections.abc import Sequence

import pytest

from pytest_cework import usage
from pytest_cework.harness import signals


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. Exit 0 is a pass, 1 a failure and 4 a mistake in the command line."""
    if sys.platform == "win32":
        sys.exit("cework-check needs Linux or macOS; on Windows, run it inside WSL")
    args = list(sys.argv[1:] if argv is None else argv)
    try:
        with signals.as_ctrl_c():
            return _dispatch(args)
    except pytest.UsageError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return pytest.ExitCode.USAGE_ERROR
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes stdout once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def _dispatch(args: list[str]) -> int:
    if _has_no_command(args):
        from pytest_cework.cli import gate

        if args or gate.find_top():
            return gate.main(args)
    name = usage.overview().parse_args(args[:1] or ["--help"]).command
    return _run(name, args[1:])


def _has_no_command(args: list[str]) -> bool:
    return not args or (args[0].startswith("-") and args[0] not in ("-h", "--help", "--version"))


def _run(name: str, argv: list[str]) -> int:
    """Load only the subcommand that was called."""
    match name:
        case "explain":
            from pytest_cework.cli.explain import main as command
        case "init":
            from pytest_cework.cli.init import main as command
        case "schema":
            from pytest_cework.cli.schema import main as command
        case "expect":
            from pytest_cework.cli.expect import main as command
        case "compare":
            from pytest_cework.cli.compare import main as command
        case "merge":
            from pytest_cework.cli.merge import main as command
        case "bench":
            from pytest_cework.cli.bench import main as command
        case "fixes":
            from pytest_cework.cli.fixes import main as command
        case "rehearse":
            from pytest_cework.matrix.rehearsal import main as command
        case _:
            from pytest_cework.cli.suites import run_pytest

            return run_pytest(name, argv)
    return command(argv)
