"""From how tests end to what the report says."""

import pytest

EVERY_ENDING = """
    @clause("R2", "R44")
    def test_pass(): pass

    @clause("R2", "R3")
    def test_pass_too(): pass

    @clause("R4", "E2")
    def test_fail(record_property):
        '''Two is three.

        More words.
        '''
        record_property("kept at", "/somewhere")
        assert 2 == 3

    @clause("R5")
    def test_error(): raise KeyError("oops")

    @clause("R7")
    def test_skip(): pytest.skip("install git-lfs")

    @clause("R8", "E1")
    def test_unsupported(): raise Unsupported("no routing")

    @pytest.fixture
    def leaky():
        yield
        assert [] == [7], "expected no process; saw one"

    @clause("S7")
    def test_leak(leaky): pass
"""


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_each_ending_has_its_own_outcome(toy, workers):
    toy.write(EVERY_ENDING)
    report = toy.run(workers)
    expected = {
        "R2": "pass",
        "R4": "fail",
        "R5": "error",
        "R7": "skip",
        "R8": "unsupported",
        "R9": "unchecked",
        "R44": "judged-elsewhere",
        "E2": "fail",
        "E1": "judged-elsewhere",
        "E5": "judged-elsewhere",
        "S7": "fail",
    }
    assert {name: report.clauses[name].outcome for name in expected} == expected
    assert (toy.result.ret, report.verdict, report.partial) == (1, "fail", "")
    failure = report.checks["test_toy.py::test_fail"]
    assert (failure.demand, failure.seen) == ("Two is three.", "assert 2 == 3")
    assert report.checks["test_toy.py::test_leak"].seen == "expected no process; saw one"
    assert failure.facts == {"kept at": "/somewhere"}
    toy.result.stdout.fnmatch_lines(
        [
            "FAIL R4 E2",
            "  rerun * cework-check conformance --check test_toy.py::test_fail",
            "FAIL S7",
            "  expected  no process",
            "  seen      one",
            "Contract",
            "Safety",
        ]
    )


@pytest.mark.parametrize("ending", ["pytest.skip('install x')", "raise Unsupported('none')"])
@pytest.mark.parametrize(("clause", "status"), [("R38", 1), ("R2", 0)])
def test_not_running_fails_only_the_core(toy, ending, clause, status):
    toy.write(f"@clause('{clause}')\ndef test_it(): {ending}")
    assert toy.run().clauses[clause].outcome in ("skip", "unsupported")
    assert toy.result.ret == status


@pytest.mark.parametrize(
    "selection",
    [
        ["--clause", "r3"],
        ["-k", "too"],
        ["--check", "test_toy.py::test_pass_too"],
        ["test_toy.py::test_pass_too"],
        ["--clause=R3", "-n1"],
    ],
)
def test_a_selection_is_never_a_full_pass(toy, selection):
    toy.write(EVERY_ENDING)
    report = toy.run(*selection)
    assert list(report.checks) == ["test_toy.py::test_pass_too"]
    assert (toy.result.ret, report.verdict) == (0, "partial")
    assert report.clauses["R2"].outcome == "unchecked"
    assert "Conformance: passed" not in toy.result.stdout.str()


def test_leaving_out_deep_checks_is_a_whole_run(toy):
    toy.pytester.makeconftest("""
        def pytest_configure(config):
            config.addinivalue_line("markers", "deep: slow")
        def pytest_collection_modifyitems(items):
            items[:] = [item for item in items if not item.get_closest_marker("deep")]
    """)
    toy.write("""
        @clause("R2")
        def test_quick(): pass
        @clause("R2")
        @pytest.mark.deep
        def test_slow(): assert False
    """)
    report = toy.run()
    assert (report.verdict, report.clauses["R2"].outcome) == ("pass", "pass")


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_stopping_at_the_first_failure_says_how_much_ran(toy, workers):
    toy.write(EVERY_ENDING)
    report = toy.run("-x", workers)
    assert (toy.result.ret, report.partial) == (1, "3 of 7 tests ran.")
    assert report.problems == ["1 check failed."]


def test_selecting_nothing_fails(toy):
    toy.write(EVERY_ENDING)
    assert toy.run("--clause=S1").problems == ["Nothing was selected."]


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
@pytest.mark.parametrize("stop", ["pytest.exit", "raise pytest.UsageError"])
def test_a_hopeless_controller_gets_one_message(toy, workers, stop):
    toy.write(f"""
        @pytest.fixture(scope="session")
        def smoke(): {stop}("it prints nothing")
        @clause("R2")
        @pytest.mark.parametrize("n", range(9))
        def test_it(smoke, n): pass
    """)
    report = toy.run(workers)
    assert (toy.result.ret, report.problems, report.checks) == (1, ["it prints nothing"], {})
    assert toy.result.stdout.str().count("it prints nothing") == 1


def test_an_interrupted_run_keeps_what_it_found(toy):
    toy.write("""
        @clause("R2")
        def test_first(): pass
        @clause("R3")
        def test_second(): raise KeyboardInterrupt
    """)
    report = toy.run()
    assert report.problems == ["Interrupted."]
    assert [report.clauses[name].outcome for name in ("R2", "R3")] == ["pass", "unchecked"]


def test_a_check_that_kills_its_worker_is_an_error(toy):
    toy.write("@clause('R2')\ndef test_it(): __import__('os')._exit(1)")
    assert toy.run("-n1").clauses["R2"].outcome == "error"
    assert toy.result.ret == 1


def test_a_suite_that_cannot_be_imported_is_an_error(toy):
    toy.write("import no_such_module")
    assert toy.run().checks["test_toy.py"].outcome == "error"
    toy.result.stdout.fnmatch_lines(["*No module named 'no_such_module'*"])


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_job_judges_its_own_records(toy, workers):
    toy.pytester.makeconftest("""
        def pytest_cework_report(report, records):
            report.notes = records
    """)
    toy.write("""
        @pytest.mark.parametrize("n", "ab")
        def test_it(record_property, n):
            record_property("cework", n)
            assert n == "a"
    """)
    assert toy.run(workers).notes == ["a", "b"]
    assert toy.result.ret == 0


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_any_value_and_any_file_name_reach_the_report(toy, workers):
    toy.write(r"""
        import os, pathlib, signal
        @clause("R2")
        def test_it(record_property):
            record_property("cework", {"signal": signal.SIGINT})
            record_property("kept at", pathlib.Path("/somewhere"))
            raise AssertionError(os.fsdecode(b"caf\xe9"))
    """)
    check = toy.run(workers).checks["test_toy.py::test_it"]
    assert (check.seen, check.facts) == (r"caf\udce9", {"kept at": "/somewhere"})


def test_the_seed_alone_decides_the_order_and_a_class_stays_whole(toy):
    toy.write("""
        @pytest.mark.parametrize("n", range(6))
        def test_alone(n): pass
        class TestShared:
            @pytest.mark.parametrize("n", range(6))
            def test_it(self, n): pass
    """)

    def order(*options):
        toy.run("--collect-only", "--verbosity=-1", *options)
        return [line for line in toy.result.outlines if "::" in line]

    shuffled = order("--shuffle=0")
    assert order() != shuffled == order("--shuffle=0") != order("--shuffle=1")
    assert sorted(shuffled) == sorted(order())
    assert "111111" in "".join(str(int("TestShared" in name)) for name in shuffled)


def test_a_failure_that_recorded_nothing_fails_the_job(toy):
    toy.write("def test_it(): raise OSError('no server')")
    assert toy.run().problems == ["1 check ended in an error of the harness."]


@pytest.mark.parametrize(
    ("source", "option", "message"),
    [
        (
            "",
            "--clause=R46",
            "*no clause 'R46'; choose from R1-R45, AE1-AE22, KTD1-KTD19, E1-E41, S1-S12*",
        ),
        ("", "--clause=R9-R3", "*no clause 'R9-R3'*"),
        ("", "--report=test_toy.py/out", "*cannot write a report in test_toy.py/out*"),
        ("", "--known-failures=absent", "*cannot read the known failures in absent*"),
        ("", "--known-failures=test_toy.py", "*cannot read the known failures*"),
        ("@clause('R0')\ndef test_it(): pass", "-q", "*names 'R0', which is no clause"),
    ],
)
def test_bad_input_gets_one_message(toy, source, option, message):
    toy.write(source)
    assert toy.run(option) is None
    assert toy.result.ret == pytest.ExitCode.USAGE_ERROR
    toy.result.stderr.fnmatch_lines([message])
