import shlex


def test_status_lists_a_damaged_run_and_discovery_says_how_to_set_it_aside(cework_lab):
    run = cework_lab.controller.init("good")
    cework_lab.controller.init("bad")
    runs = cework_lab.repo.common_dir / "cework/runs"
    (runs / "bad/manifest.json").write_text("{")
    (runs / ".DS_Store").touch()

    status = cework_lab.controller.call("status").expect("STATUS")
    assert [each["run_id"] for each in status["runs"]] == ["good"]
    assert len(status["unreadable"]) == 1

    refusal = run.discover().expect("UNREADABLE")
    cework_lab.sandbox.run(shlex.split(refusal["next"])).check_returncode()
    assert run.discover().expect("RESUMED")["run_id"] == "good"
