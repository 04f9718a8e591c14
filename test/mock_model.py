"""A scripted language-model server on loopback, which speaks all three protocols, streamed or not.

It checks the order of the messages in each request as strictly as the real servers do. The
functions at the end build the tool calls that scripts are made of."""

import json
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mock_streams import EVENTS, framed


@dataclass
class Raw:
    """An HTTP response that is sent as it is. A script's other steps are text or lists of calls."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    trickle_s: float = 0  # for this long, blank lines are sent before the body
    stall_s: float = 0  # for this long, the connection stays open after the body


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def protocol(self):
        return self.path.rpartition("/")[2].replace("completions", "chat")

    @property
    def history(self):
        return self.body["input" if self.protocol == "responses" else "messages"]

    @property
    def last_words(self):
        """The text of all the messages and tool results that follow the model's last turn."""
        words = []
        for message in reversed(self.history):
            if message.get("role") == "assistant" or message.get("type") == "function_call":
                break
            content = message.get("content", message.get("output"))
            blocks = [{"text": content}] if isinstance(content, str) else content
            words = [block.get("text") or block["content"] for block in blocks] + words
        return "\n".join(words)


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def completion(finish="tool_calls", usage=None, **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}
    return {
        **{"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "mock"},
        "choices": [choice],
        "usage": usage or {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def tool_call(identifier, name, arguments):
    return {
        "id": identifier,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }


def message(*blocks, stop="tool_use"):
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock"}
    return {**head, "content": blocks, "stop_reason": stop, "usage": usage}


def response(*items, status="completed", **more):
    usage = {
        **{"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
        "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 5},
    }
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "mock", "error": None}
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {**head, **settings, "status": status, "output": items, "usage": usage, **more}


def function_call(identifier, name, arguments, status="completed"):
    head = {"type": "function_call", "id": f"fc_{identifier}", "status": status}
    return {**head, "call_id": identifier, "name": name, "arguments": arguments}


def output_message(text):
    part = {"type": "output_text", "text": text, "annotations": []}
    head = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return {**head, "phase": "commentary", "content": [part]}


def signature_of(body, messages):
    """What Anthropic's thinking block is valid after."""
    return str(zlib.crc32(json.dumps([body["system"], body.get("tools"), messages]).encode()))


def as_response(step, request, turn):
    """The whole reply for a step that is text or a list of calls. It opens with reasoning."""
    text, calls = (step, []) if isinstance(step, str) else (None, step)
    calls = [(f"c{turn}_{i}", each["name"], each["arguments"]) for i, each in enumerate(calls)]
    if request.protocol == "messages":
        signature = signature_of(request.body, request.history)
        blocks = [{"type": "thinking", "thinking": "Let me see\u2026", "signature": signature}]
        blocks += [{"type": "text", "text": text}] * bool(text)
        blocks += [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls]
        return message(*blocks, stop="tool_use" if calls else "end_turn")
    calls = [(i, n, json.dumps(a, ensure_ascii=False)) for i, n, a in calls]
    if request.protocol == "responses":
        reasoning = {
            "type": "reasoning",
            "id": f"rs_{turn}",
            "summary": [],
            "encrypted_content": "gAAA",
        }
        said = [output_message(text)] if text else []
        return response(reasoning, *said, *(function_call(*each) for each in calls))
    if not calls:
        return completion("stop", content=text)
    return completion(content=None, tool_calls=[tool_call(*each) for each in calls])


def as_stream(body, protocol, **how):
    headers = {"Content-Type": "text/event-stream"}
    return Raw(framed(EVENTS[protocol](body, **how)), headers=headers)


def check_chat_history(body):
    messages, waiting = body["messages"], []
    for before, now in zip(messages, messages[1:]):
        if now["role"] == "tool":
            waiting.remove(now["tool_call_id"])
            continue
        assert not waiting, "a call was not answered"
        assert now["role"] != before["role"], "roles must alternate"
        assert (before["role"], now["role"]) != ("tool", "user"), "a user message after a result"
        assert now.get("content") or now.get("tool_calls"), "an empty message"
        for each in now.get("tool_calls", []):
            assert each["id"] and each["id"] not in waiting, "a call without an id of its own"
            assert isinstance(json.loads(each["function"]["arguments"]), dict)
            waiting.append(each["id"])
    assert not waiting and messages[-1]["role"] != "assistant"


def check_messages_history(body):
    messages, waiting = body["messages"], []
    for index, now in enumerate(messages):
        assert now["role"] == ("user", "assistant")[index % 2], "roles must alternate"
        content = now["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        assert blocks and all(block.get("text", "-").strip() for block in blocks), "an empty block"
        leading = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        assert leading == waiting, "a tool_use without its result"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for signature in (block["signature"] for block in blocks if block["type"] == "thinking"):
            is_valid = not signature.isdigit() or signature == signature_of(body, messages[:index])
            assert is_valid, "a thinking block after another prefix"
    assert messages[-1]["role"] == "user"


def check_responses_history(body):
    assert body["store"] is False and body["instructions"]
    assert all(tool["strict"] is False for tool in body.get("tools", []))
    items, waiting = body["input"], []
    for now, after in zip(items, [*items[1:], {}]):
        if now.get("type") == "function_call":
            assert isinstance(json.loads(now["arguments"]), dict)
            waiting.append(now["call_id"])
        elif now.get("type") == "function_call_output":
            waiting.remove(now["call_id"])
        elif now.get("type") == "reasoning":
            assert now["encrypted_content"] != "partial", "reasoning that is not whole"
            assert after.get("type") in ("message", "function_call"), "reasoning on its own"
        elif now.get("role") == "user":
            assert now["content"] and not waiting, "a call was not answered"
    assert not waiting and items[-1].get("role") != "assistant"


CHECKS = {
    "chat": check_chat_history,
    "messages": check_messages_history,
    "responses": check_responses_history,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.path, headers, body, time.monotonic()))
        text = reply.body if isinstance(reply.body, (str, bytes)) else json.dumps(reply.body)
        try:
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for _ in range(round(reply.trickle_s / 0.05)):
                self.wfile.write(b"\n")
                time.sleep(0.05)
            self.wfile.write(text if isinstance(text, bytes) else text.encode())
            time.sleep(reply.stall_s)
        except OSError:
            pass  # the client has given up, as some tests want

    def log_message(self, *_):
        pass


class MockModel(ThreadingHTTPServer):
    """Plays the script's steps in turn, then refuses. A step may be a function of the request."""

    def __init__(self, case, *script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.violations = list(script), [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        case.addCleanup(lambda: case.assertEqual(self.violations, []))
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)

    def options(self, provider="openai"):
        return ["--model", "mock", "--provider", provider, "--base-url", self.url]

    def answer(self, request):
        self.requests.append(request)
        try:
            CHECKS[request.protocol](request.body)
        except (AssertionError, KeyError, TypeError, ValueError) as violation:
            self.violations.append(repr(violation))
        step = self.script.pop(0) if self.script else Raw({"error": "the script is over"}, 403)
        step = step(request) if callable(step) else step
        if isinstance(step, Raw):
            return step
        body = as_response(step, request, len(self.requests))
        if request.body.get("stream"):
            return as_stream(body, request.protocol)
        return Raw(body, headers={"Content-Type": "application/json"})


def run_probe(quantity, probe, **more):
    expectation = {"hypothesis": "It will do.", "expect_low": 1, "expect_high": 1e5}
    return call("run_probe", quantity=quantity, probe=probe, **{**expectation, **more})


def conclude(quantity, *probes, **more):
    return call(
        "conclude", quantity=quantity, probes=probes, **{"reasoning": "They agree.", **more}
    )


CHAIN = """#include "sonde.cuh"
extern "C" __global__ void chain(SondeJob job, u32 one) {
    u32 x = job.seed + blockIdx.x + threadIdx.x;
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = job.operations / 256; left; left--) {
#pragma unroll
        for (int i = 0; i < 256; i++)
            STEP;
    }
    timer.stop();
    timer.report(job, blockIdx.x);
    job.records[blockIdx.x].proof = x;
}
"""
# Each adds 1 by a dependent integer multiply-add, whose addend is a register or a constant.
BY_REGISTER = 'asm volatile("mad.lo.u32 %0, %0, %1, %1;" : "+r"(x) : "r"(one))'
BY_CONSTANT = 'asm volatile("mad.lo.u32 %0, %1, %0, 1;" : "+r"(x) : "r"(one))'


def write_chain(quantity, name, step=BY_REGISTER, kind="alu_chain", changes=None, **more):
    manifest = {
        "probe": name,
        "summary": "a dependent chain",
        "instruction": "mad.lo.u32",
        "parameters": {"steps": {"default": 262144, "multiple_of": 256}},
        "work_parameter": "steps",
        "workload": {"kind": kind, "operations": "steps"},
        "steps": [
            {"launch": "chain", "grid": 1, "block": 1, "arguments": [{"u32": 1}], "timer": "kernel"}
        ],
        "proof": {"each": "seed + index + operations"},
        "reducer": {"kind": "ratio", "of": "cycles", "per": "operations"},
        **(changes or {}),
    }
    arguments = run_probe(quantity, name, **more)["arguments"]
    del arguments["probe"]
    source = CHAIN.replace("STEP", step)
    return call("write_probe", manifest=json.dumps(manifest), source=source, **arguments)


def define(target):
    definition = "One dependent integer multiply-add."
    return call("map_target", target=target, quantity=target, unit="cycles", definition=definition)
