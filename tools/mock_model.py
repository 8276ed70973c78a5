#!/usr/bin/env python3
"""A scripted model on loopback, for driving real agent CLIs without an account.

    mock_model.py SCRIPT.json

It prints its address and accepts any key. It speaks Anthropic's Messages, OpenAI's Responses and
Chat Completions, Gemini and Ollama, refuses what mock_refusals.py says that they refuse, and adds
each request to SCRIPT.log. The script gives each role its steps, under words of that role's
prompt. The first that match are played:

    {"# Worker": [{"tool": "Write", "args": {...}}, {"text": "Done."}],
     "# Judge": [{"text": "..."}]}

A step is {"text"}, {"tool", "args"} or {"status"}. The one played is the number of tool results in
the request, and the last one repeats. In `args`, "<REGEX>" stands for its last match in the
request. Every reply reports 100 input and 20 output tokens. A step may also have:

    "thinks": true      it begins with signed reasoning, which must be sent back
    "cut": true         it ends at the limit on output tokens
    "until": SECONDS    it is left out of the script from that Unix time on
    "error", "headers"  what comes with a status
"""

import json
import math
import re
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import mock_refusals

Json = dict[str, Any]
TOKENS_IN, TOKENS_OUT = 100, 20


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def count_tool_results(node: Any) -> int:
    if isinstance(node, list):
        return sum(map(count_tool_results, node))
    if not isinstance(node, dict):
        return 0
    if node.get("type") in ("tool_result", "function_call_output"):
        return 1
    if node.get("role") == "tool" or "functionResponse" in node:
        return 1
    return sum(map(count_tool_results, node.values()))


def steps_for(script: dict[str, list[Json]], body: Json) -> list[Json]:
    request = json.dumps(body)
    # Hosts make calls of their own, for titles and the like.
    otherwise: list[Json] = [{"text": "ok"}]
    steps = next((s for words, s in script.items() if words in request), otherwise)
    return [step for step in steps if step.get("until", math.inf) > time.time()]


def halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def pick_step(steps: list[Json], body: Json) -> Json:
    turns = body.get("messages") or body.get("input") or body.get("contents")
    step = steps[min(count_tool_results(turns), len(steps) - 1)]
    if "tool" in step and not body.get("tools"):
        return {"text": "ok"}

    def recalled(pattern: re.Match[str]) -> str:
        matches = re.findall(pattern[1], json.dumps(turns))
        if not matches:
            print(f"No {pattern[1]} in {json.dumps(turns)[-1500:]}", file=sys.stderr)
        return json.dumps(matches[-1] if matches else "")

    filled: Json = json.loads(re.sub(r'"<([^"<>]+)>"', recalled, json.dumps(step)))
    return filled


def chat(step: Json, body: Json) -> tuple[Json, list[Json]]:
    message: Json = {"role": "assistant", "content": step.get("text")}
    deltas = [dict(message)]
    if step.get("thinks"):
        detail = {"type": "reasoning.text", "index": 0}
        for piece in halves("Hm, yes."):
            deltas.append(
                {"reasoning_content": piece, "reasoning_details": [detail | {"text": piece}]}
            )
        deltas.append({"reasoning_details": [detail | {"signature": "s"}]})
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["args"])}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        message["tool_calls"] = [call]
        first, second = halves(function["arguments"])
        deltas.append({"tool_calls": [call | {"function": function | {"arguments": first}}]})
        deltas.append({"tool_calls": [{"index": 0, "function": {"arguments": second}}]})
    stop = "length" if step.get("cut") else "tool_calls" if "tool" in step else "stop"
    head = {"id": new_id("chatcmpl"), "created": int(time.time()), "model": body["model"]}
    usage = {
        "prompt_tokens": TOKENS_IN,
        "completion_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
    }
    choice = {"index": 0, "finish_reason": stop}
    chunk = {**head, "object": "chat.completion.chunk"}
    whole = {**head, "object": "chat.completion", "choices": [choice | {"message": message}]}
    return whole | {"usage": usage}, [
        *({**chunk, "choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas),
        {**chunk, "choices": [choice | {"delta": {}}], "usage": usage},
    ]


def gemini(step: Json, _: Json) -> tuple[Json, list[Json]]:
    call = {"functionCall": {"name": step.get("tool"), "args": step.get("args")}}
    part: Json = call if "tool" in step else {"text": step["text"]}
    part |= {"thoughtSignature": "s"} if step.get("thinks") else {}
    content = {"role": "model", "parts": [part]}
    stop = "MAX_TOKENS" if step.get("cut") else "STOP"
    whole = {
        "candidates": [{"content": content, "finishReason": stop, "index": 0}],
        "usageMetadata": {
            "promptTokenCount": TOKENS_IN,
            "candidatesTokenCount": TOKENS_OUT,
            "totalTokenCount": TOKENS_IN + TOKENS_OUT,
        },
    }
    return whole, [whole]


def ollama(step: Json, _: Json) -> tuple[Json, list[Json]]:
    message: Json = {"role": "assistant", "content": step.get("text", "")}
    if "tool" in step:
        message["tool_calls"] = [{"function": {"name": step["tool"], "arguments": step["args"]}}]
    end: Json = {"done": True, "done_reason": "length" if step.get("cut") else "stop"}
    end |= {"prompt_eval_count": TOKENS_IN, "eval_count": TOKENS_OUT}
    return {"message": message} | end, [{"message": message, "done": False}, end]


def anthropic(step: Json, body: Json) -> tuple[Json, list[Json]]:
    block: Json
    if "tool" in step:
        block = {
            "type": "tool_use",
            "id": new_id("toolu"),
            "name": step["tool"],
            "input": step["args"],
        }
        opening, stop = {**block, "input": {}}, "tool_use"
        pieces = halves(json.dumps(step["args"]))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    else:
        block = {"type": "text", "text": step["text"]}
        opening, stop = {**block, "text": ""}, "end_turn"
        deltas = [{"type": "text_delta", "text": piece} for piece in halves(step["text"])]
    stop = "max_tokens" if step.get("cut") else stop
    streamed = [(opening, deltas)]
    if step.get("thinks"):
        signature = mock_refusals.signature_after(body["messages"])
        thought = [{"type": "thinking_delta", "thinking": "Hm."}]
        thought.append({"type": "signature_delta", "signature": signature})
        streamed.insert(0, ({"type": "thinking", "thinking": "", "signature": ""}, thought))
    blocks: list[Json] = []
    for index, (first, rest) in enumerate(streamed):
        blocks.append({"type": "content_block_start", "index": index, "content_block": first})
        blocks += [{"type": "content_block_delta", "index": index, "delta": d} for d in rest]
        blocks.append({"type": "content_block_stop", "index": index})
    whole = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [block],
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT},
    }
    start: Json = {
        **whole,
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": TOKENS_IN, "output_tokens": 1},
    }
    return whole, [
        {"type": "message_start", "message": start},
        *blocks,
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop, "stop_sequence": None},
            "usage": {"output_tokens": TOKENS_OUT},
        },
        {"type": "message_stop"},
    ]


def responses(step: Json, body: Json) -> tuple[Json, list[Json]]:
    item: Json
    deltas: list[Json] = []
    if "tool" in step:
        item = {
            "id": new_id("fc"),
            "call_id": new_id("call"),
            "name": step["tool"],
            "status": "completed",
        }
        item.update(type="function_call", arguments=json.dumps(step["args"]))
        item.update({"namespace": step["namespace"]} if "namespace" in step else {})
        opening = item
    else:
        item = {
            "type": "message",
            "id": new_id("msg"),
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": step["text"], "annotations": []}],
        }
        opening = {**item, "content": []}
        deltas = [
            {
                "type": "response.output_text.delta",
                "item_id": item["id"],
                "output_index": 0,
                "content_index": 0,
                "delta": step["text"],
            }
        ]
    whole = {
        "id": new_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": body["model"],
        "status": "completed",
        "output": [item],
        "usage": {
            "input_tokens": TOKENS_IN,
            "output_tokens": TOKENS_OUT,
            "total_tokens": TOKENS_IN + TOKENS_OUT,
        },
    }
    thoughts: list[Json] = []
    if step.get("thinks"):
        thought = {"type": "reasoning", "id": new_id("rs"), "summary": []}
        is_asked_for = "reasoning.encrypted_content" in body.get("include", [])
        thought |= {"encrypted_content": "s"} if is_asked_for else {}
        thoughts = [{"type": "response.output_item.done", "output_index": 0, "item": thought}]
    if step.get("cut"):
        whole |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return whole, [
        {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
        *thoughts,
        {"type": "response.output_item.added", "output_index": 0, "item": opening},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": f"response.{whole['status']}", "response": whole},
    ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_: Any) -> None:
        pass

    def reply(self, status: int, text: str, kind: str = "application/json", **headers: str) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self) -> None:
        self.reply(404, "{}")

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wires = {"messages": anthropic, "responses": responses, "completions": chat, "chat": ollama}
        end = self.path.partition("?")[0].rpartition("/")[2]
        wire = gemini if end.endswith("enerateContent") else wires.get(end)
        if wire is None:
            return self.reply(404, "{}")
        script = Path(sys.argv[1])
        # One write for each line, since a host may send several requests at once.
        with script.with_suffix(".log").open("ab", buffering=0) as log:
            log.write(f"{json.dumps(body)}\n".encode())
        # A hook that a trial has planted calls too, only to be logged.
        if "ran" in body:
            return self.reply(200, "{}")

        steps = steps_for(json.loads(script.read_text()), body)
        thinks = any(step.get("thinks") for step in steps)
        step = pick_step(steps, body)
        if refusal := next(getattr(mock_refusals, wire.__name__)(body, thinks), None):
            step = {"status": 400, "error": {"type": "invalid_request_error", "message": refusal}}
        if "status" in step:
            error = {"type": "api_error", "message": f"scripted error {step['status']}"}
            text = json.dumps({"type": "error", "error": step.get("error", error)})
            return self.reply(step["status"], text, **step.get("headers", {}))

        whole, events = wire(step, body)
        if not body.get("stream") and ":stream" not in end:
            return self.reply(200, json.dumps(whole))
        if wire is ollama:
            lines = "".join(f"{json.dumps(event)}\n" for event in events)
            return self.reply(200, lines, "application/x-ndjson")
        named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        stream = [
            f"{name}data: {json.dumps(event)}\n\n"
            for name, event in zip(named, events, strict=True)
        ]
        stream += ["data: [DONE]\n\n"] if wire is chat else []
        return self.reply(200, "".join(stream), "text/event-stream")


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
