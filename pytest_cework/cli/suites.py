"""Run one of our suites through pytest."""

import os
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from pytest_cework import data, jobs, usage
from pytest_cework.harness import memory


def run_pytest(job: str, argv: Sequence[str], plugins: Sequence[object] = ()) -> int:
    """Run a job's suite the same way in any directory, and leave nothing in that directory."""
    cache = data.cache()
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(cache / "hypothesis"))
    if job == "conformance" and (place := memory.for_labs(argv)):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", place)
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
        args.append(f"--rootdir={jobs.folder(job)}")
        if job == "conformance" and any(arg.startswith(("-n", "--numprocesses")) for arg in argv):
            args.append("--dist=worksteal")  # The long tests lie together, and must be shared out.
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
            reason = str(error).split(": error: ", 1)[-1]  # After pytest's own usage line.
            usage.parser(self.job).error(reason.partition("\n")[0])


class _Help:
    """Prints a job's own options, in place of the hundreds that pytest has."""

    def __init__(self, job: str) -> None:
        self.job = job

    def pytest_load_initial_conftests(self, parser: pytest.Parser) -> None:
        self.groups = [parser.getgroup(f"cework-{name}") for name in (self.job, "report")]

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self) -> int:
        shown = usage.parser(self.job)
        shown.usage = "%(prog)s [options] [pytest's, such as -k, -x or -n auto]"
        for option in (option for group in self.groups for option in group.options):
            attrs = option.attrs()
            if attrs["dest"] == "base" and self.job in ("matrix", "mutants"):
                continue
            if attrs.get("nargs") == 0 or attrs.get("action") == "store_true":
                form: dict[str, Any] = {"action": "store_true"}
            else:
                form = {key: attrs[key] for key in ("metavar", "choices") if key in attrs}
            shown.add_argument(*option.names(), help=attrs.get("help"), **form)
        shown.print_help()
        return 0
