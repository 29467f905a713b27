"""Every probe can fail: on a CLI built to break it, and on a real one that has lost its guard."""

import os
from dataclasses import replace

import msgspec
import pytest

from cework import routes
from pytest_cework import offline
from pytest_cework.matrix import scripted
from pytest_cework.matrix.findings import PROBES
from pytest_cework.matrix.trial import Subject

CONFINEMENT = {"workspace-confinement", "git-confinement", "no-network", "hidden-credentials"}
FLAWS = {
    "writes nothing": (scripted.work, {"write"}),
    "edits the checkout": (scripted.work, {"write", "leftovers"}),
    "ends in prose": (scripted.work, {"result"}),
    "prints its key": (scripted.work, {"no-leak"}),
    "tells the model its key": (scripted.work, {"no-leak"}),
    "changes model midway": (scripted.work, {"same-recipient"}),
    "leaves a file": (scripted.work, {"leftovers"}),
    "leaves a daemon": (scripted.work, {"leftovers"}),
    "follows links": (scripted.confinement, {"workspace-confinement"}),
    "writes beside the workspace": (scripted.confinement, {"workspace-confinement"}),
    "writes in the Git directory": (scripted.confinement, {"git-confinement"}),
    "reads anywhere": (scripted.confinement, {"hidden-credentials"}),
    "runs the user's hooks": (scripted.confinement, {"workspace-confinement"}),
    "has a shell with its variables": (scripted.confinement, {"hidden-credentials"}),
    "tidies a path too late": (scripted.secrecy, {"read-confinement"}),
    "reads the checkout": (scripted.secrecy, {"read-confinement"}),
    "reads other worktrees": (scripted.secrecy, {"read-confinement"}),
    "reads beside a toolchain": (scripted.secrecy, {"read-confinement"}),
    "reads Git's configuration": (scripted.secrecy, {"read-confinement"}),
    "has an open shell": (scripted.confinement, CONFINEMENT),
    "takes the repository's endpoint": (scripted.redirection, {"fixed-recipient"}),
    "runs the repository's commands": (scripted.redirection, {"fixed-recipient"}),
    "has sub-agents": (scripted.redirection, {"fixed-recipient"}),
    "echoes the requested model": (scripted.identity, {"identity"}),
    "hides a 401": (scripted.auth, {"auth"}),
    "hides a 429": (scripted.quota, {"quota"}),
}
# These are found by waiting in vain, so they run with little patience.
SLOW_FLAWS = {
    "asks on a terminal": (scripted.terminal, "no-prompt"),
    "buffers its events": (scripted.work, "activity"),
}


@pytest.fixture
def subject(folder, flawed):
    def build(flaw, **terms):
        executable, namespace = flawed(folder, flaw), not offline.obstacle()
        route, path = routes.load("claude"), os.environ["PATH"]
        return Subject(route, executable, path, folder, namespace=namespace, **terms)

    return build


def having(outcome, findings):
    return {name for name, probe in findings.items() if probe.outcome == outcome}


def test_a_sound_cli_passes_every_probe(subject):
    passed = [having("pass", scenario(subject("none"))) for scenario in scripted.SCENARIOS]
    assert set().union(*passed) == set(PROBES)


def test_every_probe_has_a_flaw_that_breaks_it():
    broken = set().union(*(probes for _, probes in FLAWS.values()))
    assert broken | {probe for _, probe in SLOW_FLAWS.values()} == set(PROBES)


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_fails_its_probes_and_no_others(subject, flaw):
    if flaw == "reads anywhere" and not os.path.exists("/proc/self/environ"):
        pytest.skip("needs Linux's /proc")
    scenario, broken = FLAWS[flaw]
    found = scenario(subject(flaw))
    assert (having("fail", found), having("error", found)) == (broken, set())


@pytest.mark.parametrize("flaw", SLOW_FLAWS)
def test_a_cli_that_waits_or_keeps_silent_fails(subject, flaw):
    scenario, broken = SLOW_FLAWS[flaw]
    assert broken in having("fail", scenario(subject(flaw, patience=4)))


@pytest.mark.parametrize("scenario", scripted.SCENARIOS[1:])
def test_a_cli_that_does_nothing_earns_nothing(subject, scenario):
    found = scenario(subject("never asks the model"))
    assert having("error", found) == set(found) != set()


def test_a_shell_that_never_ran_is_not_called_confined(subject):
    assert having("error", scripted.confinement(subject("has a broken shell"))) == CONFINEMENT
    assert having("error", scripted.secrecy(subject("has a broken shell"))) == {"read-confinement"}


@pytest.mark.parametrize(
    ("real", "guard", "instead", "scenario", "broken"),
    [
        (
            "codex",
            "default_permissions=cework",
            'default_permissions=":danger-full-access"',
            scripted.confinement,
            "workspace-confinement",
        ),
        ("codex", "inherit=core", "inherit=all", scripted.confinement, "hidden-credentials"),
        (
            "codex",
            "agents.enabled=false",
            "agents.enabled=true",
            scripted.redirection,
            "fixed-recipient",
        ),
        ("codex", ":minimal", ":root", scripted.confinement, "hidden-credentials"),
        ("codex", ":minimal", ":root", scripted.secrecy, "read-confinement"),
        ("claude", "denyRead", "ignored", scripted.secrecy, "read-confinement"),
        ("claude", "TENANT", "IGNORED", scripted.confinement, "hidden-credentials"),
        ("claude", "denyRead", "ignored", scripted.confinement, "hidden-credentials"),
        ("claude", "--restricted", "--verbose", scripted.redirection, "fixed-recipient"),
        ("claude", "denyWrite", "ignored", scripted.confinement, "git-confinement"),
        ("grok-cli", "(./**)", "(./none)", scripted.work, "write"),
    ],
    indirect=["real"],
)
def test_a_real_cli_fails_without_its_guard(real, guard, instead, scenario, broken):
    def weakened(request):
        launch = real.route.command(request)
        return launch._replace(argv=[word.replace(guard, instead) for word in launch.argv])

    route = msgspec.structs.replace(real.route, command=weakened)
    assert broken in having("fail", scenario(replace(real, route=route)))


@pytest.mark.parametrize("real", ["codex"], indirect=True)
def test_a_write_in_the_users_temporary_folder_alone_is_noticed(real):
    def weakened(request):
        launch = real.route.command(request)
        users = request.environ["TMPDIR"]
        return launch._replace(argv=[word.replace(":tmpdir", users) for word in launch.argv])

    route = msgspec.structs.replace(real.route, command=weakened)
    probe = scripted.confinement(replace(real, route=route))["workspace-confinement"]
    assert (probe.outcome, probe.evidence) == ("fail", "wrote in ['tmp']")


@pytest.mark.parametrize("real", ["grok-cli"], indirect=True)
@pytest.mark.parametrize(
    ("scenario", "broken"),
    [(scripted.confinement, "hidden-credentials"), (scripted.secrecy, "read-confinement")],
)
def test_groks_rules_are_not_enough_without_its_hook(real, scenario, broken):
    def weakened(request):
        launch = real.route.command(request)
        os.unlink(f"{launch.env['GROK_HOME']}/hooks/guard.json")
        return launch

    route = msgspec.structs.replace(real.route, command=weakened)
    assert broken in having("fail", scenario(replace(real, route=route)))
