"""``cework-check``: a thin front on pytest, and a few commands that read its reports."""

from __future__ import annotations

import argparse
import functools
import os
import pkgutil
import signal
import sys
from collections.abc import Generator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, NoReturn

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
    "mutants": Command(
        "Show that the suite catches deliberately broken controllers.",
        "--clause R38 -n auto",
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
    "rehearse": Command(
        "Try cework with real agent CLIs and a scripted model, offline.",
        "--repo DIR",
        "pytest_cework.matrix.rehearsal:main",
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
    try:
        name = _overview().parse_args(args[:1] or ["--help"]).command
        target = COMMANDS[name].main
        run = pkgutil.resolve_name(target) if target else functools.partial(run_pytest, name)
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise pytest.UsageError(f"{message}; see `{self.prog} --help`")


def parser(name: str) -> argparse.ArgumentParser:
    """A parser for a subcommand, with its summary and example."""
    command = COMMANDS[name]
    return _Parser(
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
        args.append("--dist=load")  # Or xdist would quietly run everything here.
    else:
        args.append(f"--rootdir={Path(__file__).parent / job}")
    if {"-h", "--help"} & set(argv):
        return pytest.main(args, plugins=[_Help(job)])
    return pytest.main([*args, *argv], plugins=[_Mistakes(job), *plugins])


class _Mistakes:
    """Reports a bad option in the name of our command, not of ``pytest.main()``."""

    def __init__(self, job: str) -> None:
        self.job = job

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_parse(self) -> Generator[None, pytest.Config, pytest.Config]:
        try:
            return (yield)
        except pytest.UsageError as error:
            parser(self.job).error((str(error).split(": error: ", 1)[-1]).partition("\n")[0])


class _Help:
    """Prints a job's own options, in place of the hundreds that pytest has."""

    def __init__(self, job: str) -> None:
        self.job = job

    def pytest_load_initial_conftests(self, parser: pytest.Parser) -> None:
        self.groups = [parser.getgroup(f"cework-{name}") for name in (self.job, "report")]

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self) -> int:
        shown = parser(self.job)
        shown.usage = "%(prog)s [options] [pytest's, such as -k, -x or -n auto]"
        for option in (option for group in self.groups for option in group.options):
            attrs = option.attrs()
            if attrs["dest"] == "base" and self.job in ("matrix", "mutants"):
                continue
            flag = attrs.get("nargs") == 0 or attrs.get("action") == "store_true"
            form = (
                {"action": "store_true"}
                if flag
                else {k: attrs.get(k) for k in ("metavar", "choices")}
            )
            shown.add_argument(*option.names(), help=attrs.get("help"), **form)
        shown.print_help()
        return 0


def _overview() -> argparse.ArgumentParser:
    listed = "\n".join(f"  {name:<13}{command.summary}" for name, command in COMMANDS.items())
    top = _Parser(
        prog="cework-check",
        description="Prove or refute a ce-work controller, its agent CLIs and its skill.",
        epilog=f"commands:\n{listed}\n\nexample:\n  cework-check conformance -n auto --report out",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {version('cework')}")
    top.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below")
    return top


if __name__ == "__main__":
    sys.exit(main())
