"""One step as a stream of events, in each of the three wire formats.

Each format names the tools of the CLI that speaks it: Claude Code, Codex and Grok.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from pytest_cework.model_server.script import Answer, Read, Refuse, Request, Shell, Write

Event = dict[str, Any]
Move = Read | Write | Shell | Answer | Refuse
Wire = Callable[[Move, Request, str], Iterator[Event]]


def messages(step: Move, request: Request, model: str) -> Iterator[Event]:
    """Anthropic Messages."""
    call: tuple[str, object] | None = None
    match step:
        case Read(path):
            call = "Read", {"file_path": str(path)}
        case Write(path, content):
            call = "Write", {"file_path": str(path), "content": content}
        case Shell(command):
            call = "Bash", {"command": command}
        case Answer(dict(value)) if "StructuredOutput" in request.tools:
            call = "StructuredOutput", value
    if call:
        block = {"type": "tool_use", "id": _id("toolu", request), "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": _text(step)}
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": _id("msg", request), "type": "message", "role": "assistant", "content": []}
    reason = "refusal" if isinstance(step, Refuse) else "tool_use" if call else "end_turn"
    stop = {"stop_reason": reason, "stop_sequence": None}
    yield {"type": "message_start", "message": {**message, "model": model, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def responses(step: Move, request: Request, model: str) -> Iterator[Event]:
    """OpenAI Responses."""
    if isinstance(step, Read):
        step = Shell(shlex.join(["cat", "--", str(step.path)]))
    elif isinstance(step, Write) and {"exec", "apply_patch"}.isdisjoint(request.tools):
        # Codex gives no patch tool to a model that it does not know.
        script = 'mkdir -p -- "$(dirname -- "$0")" && printf %s "$1" >"$0"'
        step = Shell(shlex.join(["sh", "-c", script, str(step.path), step.content]))
    item: Event = {"id": _id("item", request), "status": "completed"}
    call = {"call_id": _id("call", request)}
    match step:
        case Write(path, content):
            lines = "".join(f"+{line}\n" for line in content.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
            item |= {**call, "type": "custom_tool_call", "name": "apply_patch", "input": patch}
        case Shell(command):
            args = json.dumps({"cmd": command})
            item |= {**call, "type": "function_call", "name": "exec_command", "arguments": args}
        case Refuse():
            error = {
                "code": "invalid_prompt",
                "message": "This prompt goes against the usage policy.",
            }
            yield {"type": "response.failed", "response": {"status": "failed", "error": error}}
            return
        case Answer():
            thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Done."}]}
            yield {"type": "response.output_item.done", "output_index": 0, "item": thought}
            text = {"type": "output_text", "text": _text(step), "annotations": []}
            item |= {"type": "message", "role": "assistant", "content": [text]}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    response = {"id": _id("resp", request), "object": "response", "model": model, "created_at": 0}
    done = {**response, "status": "completed", "output": [item], "usage": usage}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": done}


def chat_completions(step: Move, request: Request, model: str) -> Iterator[Event]:
    """OpenAI Chat Completions."""
    call: tuple[str, object] | None = None
    match step:
        case Read(path):
            call = "read_file", {"target_file": str(path)}
        case Write(path, content):
            call = "write", {"file_path": str(path), "content": content}
        case Shell(command):
            call = "run_terminal_command", {"command": command, "description": "scripted"}
    delta: Event
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool = {"index": 0, "id": _id("call", request), "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool]}
    else:
        delta = {"role": "assistant", "content": _text(step)}
    chunk = {"id": _id("chat", request), "object": "chat.completion.chunk", "created": 0}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    reason = "content_filter" if isinstance(step, Refuse) else "tool_calls" if call else "stop"
    stop = {"index": 0, "delta": {}, "finish_reason": reason}
    yield {**chunk, "model": model, "choices": [{"index": 0, "delta": delta}]}
    yield {**chunk, "model": model, "choices": [stop], "usage": usage}


_WIRES: dict[str, Wire] = {
    "/v1/messages": messages,
    ":streamRawPredict": messages,
    "/responses": responses,
    "/chat/completions": chat_completions,
}


def wire_at(path: str) -> Wire | None:
    """The format that is spoken at ``path``. A cloud or a gateway puts its own prefix before it."""
    return next((wire for ending, wire in _WIRES.items() if path.endswith(ending)), None)


def _id(kind: str, request: Request) -> str:
    return f"{kind}_{len(request.tool_results)}"


def _text(step: Move) -> str:
    if not isinstance(step, Answer):
        return "I cannot help with that."
    return step.value if isinstance(step.value, str) else json.dumps(step.value)
