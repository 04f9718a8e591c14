"""A real llama.cpp server and a small model drive a run on the simulated GPU."""

import json
import os
import socket
import subprocess
import time
import urllib.request

from e2e.simulated import SimulatedCase

TARGETS = ["sm_count", "shmem_latency_cycles"]


def strictly(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


# A model this small fills every optional argument with nonsense, so the server holds its output
# to this schema. The model still chooses the quantity and the probe.
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
RUN = strictly(quantity=TEXT, probe=TEXT, hypothesis=TEXT, expect_low=NUMBER, expect_high=NUMBER)
CONCLUDE = strictly(quantity=TEXT, probes={"type": "array", "items": TEXT}, reasoning=TEXT)
CALL = {
    "anyOf": [
        strictly(name={"const": "run_probe"}, arguments=RUN),
        strictly(name={"const": "conclude"}, arguments=CONCLUDE),
    ]
}
EXTRA = {
    "temperature": 0,
    "response_format": {"type": "json_schema", "json_schema": {"name": "call", "schema": CALL}},
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class SmallModel(SimulatedCase):
    patience_s = 1800

    def serve(self):
        port, log = free_port(), self.folder / "server.log"
        command = [os.environ["LLAMA_SERVER"], "--model", os.environ["LLAMA_MODEL"], "--seed", "1"]
        command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "8192", "-np", "1"]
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

    def test_it_acts_and_the_results_are_right(self):
        run = self.measure(
            TARGETS,
            *("--provider", "llamacpp", "--base-url", self.serve(), "--model", "small"),
            *("--max-steps", 4, "--output-tokens", 200, "--context-tokens", 8000),
            *("--text-tools", "--extra-body", json.dumps(EXTRA)),
        )
        for event in run.events():
            if event["event"] in ("reply", "result", "note"):
                print(f"{event['event']}: {event['text'][:300]!r}")
        self.assert_right(run)
        chosen = {action["id"] for action in run.events("action") if action["by"] == "model"}
        ran = [seen for seen in run.events("observation") if seen["id"] in chosen]
        self.assertTrue(any(point["runs"] for seen in ran for point in seen.get("points", [])))
