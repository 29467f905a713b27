"""Hand a request to its verb, loading no other, and print the reply."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

from cework.cli import output
from cework.protocol import requests
from cework.protocol.replies import Reply

if TYPE_CHECKING:
    from cework.cli.terminal import Terminal

_FUNCTIONS = {
    "carrier": "routing:carry",
    "checkpoint-plan": "steps:checkpoint_plan",
    "claim-fallback": "recovering:claim_fallback",
    "cleanup": "recovering:cleanup",
    "complete-fallback": "recovering:complete_fallback",
    "dispatch": "routing:dispatch",
    "init": "init:init",
    "integrate": "landing:integrate",
    "prepare": "steps:prepare",
    "reap": "recovering:reap",
    "receipt": "landing:receipt",
    "resume": "recovering:resume",
    "route": "routing:route",
    "schema": "schema:schema",
    "shield": "shield:shield",
    "skill": "skill:install",
    "start": "steps:start",
    "status": "status:status",
    "terminalize": "waiting:terminalize",
    "verify-run": "landing:verify_run",
    "wait": "waiting:wait",
}


def answer(request: requests.Request) -> None:
    if isinstance(request, requests.Doctor):
        _doctor(request)
        return
    verb = pkgutil.resolve_name(f"cework.verbs.{_FUNCTIONS[request.verb]}")
    if isinstance(request, requests.Schema):
        print(verb(request))
    elif isinstance(request, requests.PlanRequest):
        output.reply(verb(request, output.HostsUser()))
    elif isinstance(request, requests.Shield):
        output.reply(verb(request, output.tell))
    else:
        output.reply(verb(request))


def run_plan(request: requests.RunPlan, terminal: Terminal) -> None:
    from cework.verbs import run

    reply: Reply
    if request.dry_run:
        reply = run.dry_run(request, terminal)
    else:
        reply = receipt = run.run(request, terminal)
        terminal.notify(receipt.notices)
        terminal.say("receipt", requests.ShowReceipt(run_id=receipt.run_id).command(), wrap=False)
    if request.json:
        output.reply(reply)


def _doctor(request: requests.Doctor) -> None:
    from cework.cli.terminal import Terminal
    from cework.verbs import doctor

    diagnosis = doctor.doctor(request)
    if request.json:
        output.reply(diagnosis)
    else:
        Terminal().diagnose(diagnosis)
