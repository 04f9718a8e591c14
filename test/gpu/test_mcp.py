"""A scripted client profiles, checks and tunes through `sonde mcp`, on a real GPU."""

from card import Card
from mcp_client import McpClient

COPY = """__global__ void copy(const float *in, float *out, int n) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, i = %s;
    if (thread < n) out[i] = in[i];
}
"""
LAUNCH = {
    "let": {"N": 1 << 24},
    "define": {"BLOCK": 32},
    "grid": "N / BLOCK",
    "block": "BLOCK",
    "args": ["[N]", "out:[N]", "N"],
}


class Agent(Card):
    def test_profile_check_and_tune(self):
        self.write("old.cu", COPY % "thread % 4096 * 4096 + thread / 4096")
        self.write("new.cu", COPY % "thread")
        self.write("wrong.cu", COPY % "thread / 2")
        client = McpClient(self)
        launch = {**LAUNCH, "define": {"BLOCK": 256}}
        client.finish("profile_kernel", file="old.cu", launch=launch)
        self.assert_mentions(client.text, "uncoalesced")
        verdicts = [
            client.finish("check", file=name, against="old.cu", launch=launch)["exit_status"]
            for name in ("wrong.cu", "new.cu")
        ]
        self.assertEqual(verdicts, [1, 0])
        tuned = client.finish(
            "tune", file="new.cu", launch={**LAUNCH, "tune": {"BLOCK": [32, 256]}}
        )
        self.assertEqual(tuned["result"]["best"]["parameters"], {"BLOCK": 256})
