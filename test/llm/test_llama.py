"""A real llama.cpp server and a small model drive a run on the simulated GPU."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

from e2e.simulated import SimulatedCase

TEMPLATE = Path(__file__).with_name("smollm3.jinja")
CONTEXT = 12288
# Left to itself, this model writes its calls as bare JSON, which the server passes on as text.
# So the token that opens a native call is favoured. The model still chooses the call.
EXTRA = {"temperature": 0, "parallel_tool_calls": False, "logit_bias": [["<tool_call>", 12]]}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class SmallModel(SimulatedCase):
    patience_s = 1800

    def serve(self):
        port, log = free_port(), self.folder / "server.log"
        command = [os.environ["LLAMA_SERVER"], "--model", os.environ["LLAMA_MODEL"], "--seed", "1"]
        command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", str(CONTEXT)]
        command += ["--parallel", "1", "--cache-type-k", "f32", "--cache-type-v", "f32"]
        command += ["--jinja", "--chat-template-file", str(TEMPLATE)]
        with log.open("w") as output:
            server = subprocess.Popen(command, stdout=output, stderr=output)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(600):
            try:
                direct.open(f"http://127.0.0.1:{port}/health").close()
                return f"http://127.0.0.1:{port}/v1"
            except OSError:
                self.assertIsNone(server.poll(), log.read_text())
                time.sleep(0.2)
        self.fail("llama-server did not come up")

    def test_it_repairs_its_native_calls_and_concludes(self):
        run = self.measure(
            ["sm_count"],
            *("--provider", "llamacpp", "--base-url", self.serve(), "--model", "small"),
            *("--max-steps", 6, "--output-tokens", 300, "--context-tokens", CONTEXT),
            *("--no-fallback", "--time-limit", self.patience_s),
            *("--extra-body", json.dumps(EXTRA)),
        )
        for event in run.events():
            if event["event"] in ("reply", "result", "note"):
                print(json.dumps(event)[:900])
        self.assert_right(run)
        self.assertEqual(run.conclusion("sm_count")["by"], "model")
        self.assertTrue(all(reply["message"]["tool_calls"] for reply in run.events("reply")))
        # Its first calls give a parameter that is out of range, so that nothing runs.
        chosen = {action["id"] for action in run.events("action") if action["by"] == "model"}
        observed = [seen for seen in run.events("observation") if seen["id"] in chosen]
        ran = [any(point["runs"] for point in seen.get("points", [])) for seen in observed]
        self.assertEqual((ran[0], ran[-1]), (False, True))
