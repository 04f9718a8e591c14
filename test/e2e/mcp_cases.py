"""The files, the simulated GPU and one call of each tool, for the tests of `sonde mcp`."""

import shutil

from harness import ROOT
from mock_model import BY_CONSTANT, conclude, define, write_chain
from programs import SLOW, ProfileCase

# The value of TILE is in the kernel's symbol, by which the simulator scripts it.
KERNEL = """#ifndef TILE
#define TILE %d
#endif
template <int T>
__global__ void healthy_memory(const float *in, float *out, int n) { out[T] = in[n]; }
"""
TILES = {"old.cu": 1, "fast.cu": 2, "wrong.cu": 4, "lingering.cu": 5}
LAUNCH = {
    "instantiate": "healthy_memory<TILE>",
    "let": {"N": 1024},
    "grid": "N / 256",
    "block": 256,
    "args": ["[N]", "out:[N]", "N"],
}
WRITES = {"from": 0, "to": 1}
GPU = {
    "ncu": {},
    "scripts": [{"kind": "alu_chain", "cycles_per_operation": 5}],
    "kernels": {
        "Li1E": {**WRITES, "ns": 1e5},
        "Li2E": {**WRITES, "ns": 5e4},
        "Li3E": {**WRITES, "ns": 2.5e4},
        "Li4E": {"ns": 1e3},
        "healthy_memory": {**WRITES, "ns": 1e5, "real_s": 0.05},
    },
}
OLD, TARGET = "old.cu", "horner_imad_latency_cycles"
CHECK = {"file": "fast.cu", "against": OLD, "launch": LAUNCH}
ENDLESS = {"file": "lingering.cu", "launch": {**LAUNCH, "tune": {"TILE": list(range(5, 205))}}}
PROBES = [
    define(TARGET),
    write_chain(TARGET, "by_register"),
    write_chain(TARGET, "by_constant", BY_CONSTANT),
    conclude(TARGET, "by_register", "by_constant"),
]
# Each has the tool, its arguments, and what the text of its result must name.
CALLS = [
    ("list_quantities", {}, ["l2_latency_cycles"]),
    ("measure", {"targets": ["sm_count"]}, ["sm_count", 46, "verified"]),
    ("ask", {"question": "How many SMs are there?"}, [46]),
    ("diagnose", {"report": "a.csv", "kernel": "bank_conflicts_slow"}, ["bank_conflicts"]),
    ("diff", {"before": "a.csv", "after": "a.csv", "kernel": "fp64_slow"}, ["fp64_slow", 1]),
    ("profile_kernel", {"file": OLD, "launch": "launch.json"}, ["healthy_memory"]),
    ("profile_program", {"command": ["./app"]}, ["bank_conflicts"]),
    ("check", CHECK, ["2 times"]),
    ("tune", {"file": "fast.cu", "launch": {**LAUNCH, "tune": {"TILE": [2, 3]}}}, ["-DTILE=3"]),
]


class McpCase(ProfileCase):
    def setUp(self):
        super().setUp()
        for name, tile in TILES.items():
            self.write(name, KERNEL % tile)
        self.write("launch.json", LAUNCH)
        self.program(SLOW)
        shutil.copy(ROOT / "test/fixtures/ncu/h100-examples.csv", self.folder / "a.csv")

    def environment(self, gpu=None, real_nvrtc=True):
        return super().environment({**GPU, **(gpu or {})}, real_nvrtc)
