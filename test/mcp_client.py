"""A client of `sonde mcp` that writes the protocol's lines itself, so it can write wrong ones."""

import json
import queue
import subprocess
import threading

from harness import SONDE

STATELESS = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class McpClient:
    """With the revision None, it neither opens the connection nor names a revision."""

    def __init__(self, case, *options, revision="2025-11-25", env=None, **machine):
        self.case, self.revision, self.last_id = case, revision, 0
        self.unread, self.lines = [], queue.Queue()
        self.process = subprocess.Popen(
            [SONDE, "mcp", *map(str, options)],
            cwd=case.folder,
            env={**case.environment(**machine), **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()
        case.addCleanup(self.close)
        if revision not in (None, STATELESS):
            self.opening = self.ask("initialize", protocolVersion=revision)["result"]

    def read(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(b"the server has ended")

    def close(self):
        self.process.stdin.close()
        self.case.assertEqual(self.process.wait(self.case.patience_s), 0)
        self.reader.join()
        self.process.stdout.close()

    def write(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def next(self, is_wanted=lambda _: True):
        """Returns the first message that is wanted. The others stay in `unread`."""
        while not any(map(is_wanted, self.unread)):
            self.unread.append(json.loads(self.lines.get(timeout=self.case.patience_s)))
        message = next(filter(is_wanted, self.unread))
        self.unread.remove(message)
        return message

    def send(self, method, /, _meta=None, **parameters):
        self.last_id += 1
        meta = {**(META if self.revision == STATELESS else {}), **(_meta or {})}
        parameters = {**parameters, "_meta": meta}
        self.write({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": parameters})
        return self.last_id

    def reply_to(self, identifier):
        return self.next(lambda message: message.get("id") == identifier)

    def ask(self, method, /, **parameters):
        return self.reply_to(self.send(method, **parameters))

    def start(self, tool, /, **arguments):
        """The request's id is also its progress token."""
        meta = {"progressToken": self.last_id + 1}
        return self.send("tools/call", meta, name=tool, arguments=arguments)

    def call(self, tool, /, **arguments):
        return self.reply_to(self.start(tool, **arguments))["result"]

    def handle(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        self.case.assertIs(result["isError"], False, result)
        self.text = result["content"][0]["text"]
        return result["structuredContent"]

    def finish(self, tool, /, **arguments):
        """Waits for as long as the job takes."""
        job = self.handle(tool, **arguments)
        while job["status"] in ("queued", "running"):
            job = self.handle("wait", job=job["job"])
        return job

    def refusal(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        self.case.assertIs(result["isError"], True, result)
        return result["content"][0]["text"]
