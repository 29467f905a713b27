"""``cework-check``: a thin front on pytest, and a few commands that read its reports."""

from __future__ import annotations

import argparse
import functools
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pytest


class Command(NamedTuple):
    """A subcommand. Without ``main`` (``module:function``) it runs the suite of the same name."""

    summary: str
    example: str
    main: str | None = None


COMMANDS = {
    "conformance": Command(
        "Check a controller against the contract, clause by clause.",
        "--controller peer --checkout DIR --report report",
    ),
    "matrix": Command(
        "Find out which agent CLIs may be trusted with a unit.",
        "--report report",
    ),
    "evals": Command(
        "Grade a skill's decisions on the scenarios E1-E41.",
        "--skill DIR --agent claude:haiku",
    ),
    "explain": Command(
        "Show clauses and the checks that judge them.",
        "R38 AE17",
        "pytest_cework.explain:main",
    ),
    "compare": Command(
        "Show two reports side by side, and fail on what newly breaks.",
        "before/report.json after/report.json",
        "pytest_cework.compare:main",
    ),
    "bench": Command(
        "Time controllers side by side, and against bare git.",
        "--checkout DIR --workload small --repeat 5",
        "pytest_cework.bench.command:main",
    ),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. Exit 0 is a pass, 1 a failure and 4 a mistake in the command line."""
    args = list(sys.argv[1:] if argv is None else argv)
    name = _overview().parse_args(args[:1] or ["--help"]).command
    target = COMMANDS[name].main
    run = pkgutil.resolve_name(target) if target else functools.partial(run_pytest, name)
    try:
        return int(run(args[1:]))
    except pytest.UsageError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return pytest.ExitCode.USAGE_ERROR
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes stdout once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def parser(name: str) -> argparse.ArgumentParser:
    """A parser for a subcommand, with its summary and example."""
    command = COMMANDS[name]
    return argparse.ArgumentParser(
        prog=f"cework-check {name}",
        description=command.summary,
        epilog=f"example:\n  cework-check {name} {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def run_pytest(job: str, argv: Sequence[str], plugins: Sequence[object] = ()) -> int:
    """Run a job's suite the same way in any directory, and leave nothing in that directory."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "cework")
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(cache.expanduser() / "hypothesis"))
    args = [
        f"--config-file={os.devnull}",
        f"--override-ini=cache_dir={cache / 'pytest'}",
        "--pythonwarnings=ignore::pytest.PytestAssertRewriteWarning",  # We are already imported.
        "--strict-markers",
        "--pyargs",
        f"pytest_cework.{job}",
    ]
    if not any(arg.startswith(("-v", "--verbose")) for arg in argv):
        args += ["-qq", "--tb=no", "-rN"]  # The summary says it all, by clause.
    if any(arg.startswith("--tx") for arg in argv):
        argv = _attach_paths(argv)
    else:
        args.append(f"--rootdir={Path(__file__).parent / job}")
    if {"-h", "--help"} & set(argv):
        return pytest.main(args, plugins=[_Help(job)])
    return pytest.main([*args, *argv], plugins=list(plugins))


def _attach_paths(argv: Sequence[str]) -> list[str]:
    """Write ``--report DIR`` as one word: xdist refuses a lone path that it has not copied over."""
    joined: list[str] = []
    for arg in argv:
        if joined and joined[-1].startswith("--") and "=" not in joined[-1] and os.path.exists(arg):
            joined[-1] += f"={arg}"
        else:
            joined.append(arg)
    return joined


class _Help:
    """Prints a job's own options, in place of the hundreds that pytest has."""

    def __init__(self, job: str) -> None:
        self.job = job

    def pytest_load_initial_conftests(self, parser: pytest.Parser) -> None:
        self.groups = [parser.getgroup(f"cework-{name}") for name in (self.job, "report")]

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self) -> int:
        shown = parser(self.job)
        shown.usage = "%(prog)s [options] [pytest options, such as -k, -x or -n auto]"
        for option in (option for group in self.groups for option in group.options):
            attrs = option.attrs()
            metavar = attrs.get("metavar") or attrs["dest"].upper()
            flag = attrs.get("nargs") == 0 or attrs.get("action") == "store_true"
            form = {"action": "store_true"} if flag else {"metavar": metavar}
            shown.add_argument(*option.names(), help=attrs.get("help"), **form)
        shown.print_help()
        return 0


def _overview() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="cework-check",
        description="Prove or refute a ce-work controller, its agent CLIs and its skill.",
        epilog="example: cework-check conformance -n auto --report report",
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {version('cework')}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    return top


if __name__ == "__main__":
    sys.exit(main())
