"""A scripted language-model server on loopback, which speaks OpenAI's and Anthropic's protocols.

It checks the order of the messages in each request as strictly as the real servers do. The
functions at the end build the tool calls that scripts are made of."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """An HTTP response that is sent as it is. A script's other steps are text or lists of calls."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    trickle_s: float = 0  # for this long, blank lines are sent before the body


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def last_words(self):
        """The text of all the messages and tool results that follow the model's last turn."""
        words = []
        for message in reversed(self.body["messages"]):
            if message["role"] == "assistant":
                break
            content = message["content"]
            blocks = [{"text": content}] if isinstance(content, str) else content
            words = [block.get("text") or block["content"] for block in blocks] + words
        return "\n".join(words)


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def completion(finish="tool_calls", usage=None, **message):
    return {
        "choices": [{"finish_reason": finish, "message": {"role": "assistant", **message}}],
        "usage": usage or {"prompt_tokens": 100, "completion_tokens": 10},
    }


def tool_call(identifier, name, arguments):
    return {
        "id": identifier,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }


def message(*blocks, stop="tool_use"):
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10}
    return {"content": blocks, "stop_reason": stop, "usage": usage}


def as_response(step, anthropic, turn):
    """The response body for a step that is text or a list of calls."""
    if isinstance(step, str):
        text = {"type": "text", "text": step}
        return message(text, stop="end_turn") if anthropic else completion("stop", content=step)
    calls = [(f"c{turn}_{i}", each["name"], each["arguments"]) for i, each in enumerate(step)]
    if anthropic:
        return message(*({"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls))
    return completion(
        content=None, tool_calls=[tool_call(i, n, json.dumps(a)) for i, n, a in calls]
    )


def check_chat_history(messages):
    waiting = []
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


def check_messages_history(messages):
    waiting = []
    for index, now in enumerate(messages):
        assert now["role"] == ("user", "assistant")[index % 2], "roles must alternate"
        content = now["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        assert blocks and all(block.get("text", "-").strip() for block in blocks), "an empty block"
        leading = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        assert leading == waiting, "a tool_use without its result"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
    assert messages[-1]["role"] == "user"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.path, headers, body, time.monotonic()))
        text = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
        try:
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for _ in range(round(reply.trickle_s / 0.05)):
                self.wfile.write(b"\n")
                time.sleep(0.05)
            self.wfile.write(text.encode())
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
        anthropic = request.path.endswith("/messages")
        try:
            (check_messages_history if anthropic else check_chat_history)(request.body["messages"])
        except (AssertionError, KeyError, TypeError, ValueError) as violation:
            self.violations.append(repr(violation))
        step = self.script.pop(0) if self.script else Raw({"error": "the script is over"}, 403)
        step = step(request) if callable(step) else step
        return (
            step if isinstance(step, Raw) else Raw(as_response(step, anthropic, len(self.requests)))
        )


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
