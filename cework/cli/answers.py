"""Hand a request to its verb, loading no other, and print the reply."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cework.cli import output
from cework.protocol import requests
from cework.protocol.replies import Reply

if TYPE_CHECKING:
    from cework.cli.terminal import Terminal

Handlers = dict[type[requests.Request], Callable[[Any], Reply]]


def answer(request: requests.Request) -> None:
    match request:
        case requests.Doctor():
            _doctor(request)
        case requests.Schema():
            from cework.verbs import schema

            print(schema.schema(request))
        case _:
            output.reply(_handlers(request)[type(request)](request))


def _handlers(request: requests.Request) -> Handlers:
    """The verbs of the module that has this one."""
    match request:
        case requests.Route() | requests.Dispatch() | requests.Carry():
            from cework.verbs import routing

            return {
                requests.Route: lambda request: routing.route(request, output.HostsUser()),
                requests.Dispatch: lambda request: routing.dispatch(request, output.HostsUser()),
                requests.Carry: routing.carry,
            }
        case requests.Init():
            from cework.verbs import init

            return {requests.Init: init.init}
        case requests.CheckpointPlan() | requests.Prepare() | requests.Start():
            from cework.verbs import steps

            return {
                requests.CheckpointPlan: steps.checkpoint_plan,
                requests.Prepare: steps.prepare,
                requests.Start: steps.start,
            }
        case requests.Wait() | requests.Terminalize():
            from cework.verbs import waiting

            return {requests.Wait: waiting.wait, requests.Terminalize: waiting.terminalize}
        case requests.Integrate() | requests.VerifyRun() | requests.ShowReceipt():
            from cework.verbs import landing

            return {
                requests.Integrate: landing.integrate,
                requests.VerifyRun: landing.verify_run,
                requests.ShowReceipt: landing.receipt,
            }
        case requests.ShowStatus():
            from cework.verbs import status

            return {requests.ShowStatus: status.status}
        case requests.Skill():
            from cework.verbs import skill

            return {requests.Skill: skill.install}
        case _:
            from cework.verbs import recovering

            return {
                requests.Resume: recovering.resume,
                requests.Reap: recovering.reap,
                requests.Cleanup: recovering.cleanup,
                requests.ClaimFallback: recovering.claim_fallback,
                requests.CompleteFallback: recovering.complete_fallback,
            }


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
