"""The subcommands of ``cework-check``, as its help and its usage errors present them."""

import argparse
from importlib.metadata import version
from typing import NamedTuple, NoReturn

import pytest


class Command(NamedTuple):
    """What ``--help`` says of a subcommand."""

    summary: str
    example: str


COMMANDS = {
    "init": Command(
        "Make cework the check on this repository's pull requests.",
        "--controller-cmd 'node bin/acme.js'",
    ),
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
    "fixes": Command(
        "Find out which of a controller's past bugs the suite catches.",
        "--controller peer --checkout DIR --report out fixes.txt",
    ),
    "expect": Command(
        "Bring the list of known failures up to date with a report.",
        "--reason 'Hooks are skipped on purpose.'",
    ),
    "explain": Command(
        "Show clauses and the checks that judge them.",
        "R38 AE17",
    ),
    "schema": Command(
        "Print the JSON Schema of a reply, a result or the settings.",
        "INTEGRATION_PENDING",
    ),
    "compare": Command(
        "Show reports side by side, and fail where the first is better.",
        "before/report.json after/report.json",
    ),
    "merge": Command(
        "Make one report of a conformance, a matrix and an evals report.",
        "out/conformance out/matrix out/evals --report out",
    ),
    "rehearse": Command(
        "Try cework with real agent CLIs and a scripted model, offline.",
        "--repo DIR",
    ),
    "bench": Command(
        "Time controllers side by side, and against bare git.",
        "--checkout DIR --workload small --repeat 5",
    ),
}


_DESCRIPTION = """\
Prove or refute a ce-work controller, its agent CLIs and its skill.

With no command, in a repository that `cework-check init` has set up, check the
branch against its base, with --base REF, --report DIR, --no-agent or -n N.
"""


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


def alone() -> argparse.ArgumentParser:
    """A parser for ``cework-check`` with no command."""
    return _Parser(prog="cework-check", allow_abbrev=False)


def overview() -> argparse.ArgumentParser:
    """A parser for the first word, which lists the subcommands."""
    listed = "\n".join(f"  {name:<13}{command.summary}" for name, command in COMMANDS.items())
    top = _Parser(
        prog="cework-check",
        description=_DESCRIPTION,
        epilog=f"commands:\n{listed}\n\nexample:\n  cework-check conformance -n auto --report out",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {version('cework')}")
    top.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below")
    return top
