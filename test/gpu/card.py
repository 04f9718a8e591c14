"""The reference figures and the base class for the tests on a real GPU.

If SONDE_KEEP names a folder, the tests copy their run directories there."""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, SondeCase, template_file

CLOCK = "actual_boost_clock_mhz"
PLAIN = [sys.executable, Path(__file__).with_name("plain.py")]


def around(value, fraction):
    return value * (1 - fraction), value * (1 + fraction)


def at_least(value, physical_limit=math.inf):
    return 0.99 * value, physical_limit


def hopper(clock, l2, dram, l2_kb, dram_peak, read, write, copy, shared):
    return {
        "sm_count": (132, 132),
        CLOCK: around(clock, 0.005),
        "l1_latency_cycles": around(32, 0.02),
        "l2_latency_cycles": around(l2, 0.02),
        "dram_latency_cycles": around(dram, 0.02),
        "shmem_latency_cycles": around(23, 0.02),
        "bank_conflict_penalty_cycles": around(62, 0.02),
        "l2_cache_size_kb": around(l2_kb, 0.03),
        "dram_read_bandwidth_gbps": at_least(read, dram_peak),
        "dram_write_bandwidth_gbps": at_least(write, dram_peak),
        "dram_copy_bandwidth_gbps": at_least(copy, dram_peak),
        "dram_bandwidth_gbps": at_least(max(read, write), dram_peak),
        "shmem_bandwidth_gbps": at_least(shared, 132 * 128 * 1.98),
        "peak_fp32_tflops": at_least(66.1, 132 * 256 * 1.98e-3),
        "max_shmem_per_block_kb": (48, 48),
        "max_shmem_per_block_optin_kb": (227, 227),
    }


# The range that each value must lie in. The figures were measured without sonde, on SXM GPUs at
# their default clocks.
BANDS = {
    "NVIDIA H100 80GB HBM3": hopper(1978, 280, 684, 51200, 3352, 3230, 3295, 3057, 33380),
    "NVIDIA H200": hopper(1977, 282, 685, 61440, 4814, 4685, 4685, 4245, 33360),
}


# About half of all H200s read more slowly, with a lower latency.
SLOWER_H200 = hopper(1977, 282, 662, 61440, 4814, 4605, 4685, 4245, 33360)


def bands_for(run):
    """The ranges for the GPU of this run. The two kinds of H200 are told apart by their latency."""
    card = run.evidence["driver_claims"].get("name")
    latency = run.results.get("dram_latency_cycles") or math.inf
    return SLOWER_H200 if card == "NVIDIA H200" and latency < 674 else BANDS.get(card, {})


# sonde must reach the best of BabelStream, gpu-stream, nvbandwidth and shmembench on an H100.
PEERS = {
    "NVIDIA H100 80GB HBM3": {
        "dram_read_bandwidth_gbps": 3159,
        "dram_write_bandwidth_gbps": 3278,
        "dram_copy_bandwidth_gbps": 3040,
        "shmem_bandwidth_gbps": 27693,
    }
}


class Card(SondeCase):
    def environment(self, **_):
        # PyTorch starts three times as slowly where Python cannot cache its bytecode.
        return {**super().environment(), "PYTHONPYCACHEPREFIX": str(BUILD / "python-cache")}

    def plain(self, *words, env=None):
        """The figures that plain.py prints."""
        environment = {**self.environment(), **(env or {})}
        printed = subprocess.check_output([*PLAIN, *map(str, words)], env=environment)
        return [float(word) for word in printed.split()]

    def keep(self, run, name):
        if "SONDE_KEEP" in os.environ:
            shutil.copytree(run.directory, Path(os.environ["SONDE_KEEP"]) / name)

    def assert_in_bands(self, run):
        """Each target must be verified and, if this GPU has reference figures, within them."""
        card = run.evidence["driver_claims"].get("name")
        bands, peers = bands_for(run), PEERS.get(card, {})
        for name, value in run.results.items():
            with self.subTest(target=name):
                self.assert_status(run, name, "verified")
                low, high = bands.get(name, (0, math.inf))
                self.assertTrue(low <= value <= high, f"{value} is not in {low:.6g}..{high:.6g}")
                self.assertGreaterEqual(value, peers.get(name, 0), "slower than a peer")

    def add_bad_probe(self, body):
        """Writes a probe with this kernel body to own/, as the first method for shared latency."""
        manifest = json.loads(template_file("probes/shared_list.json").read_text())
        offer = {"quantity": "shmem_latency_cycles", "hypothesis": "It misbehaves."}
        self.write("own/bad.json", {**manifest, "probe": "bad", "measures": [offer]})
        kernel = f'extern "C" __global__ void chase(SondeJob job) {{ {body} }}'
        self.write("own/bad.cu", f'#include "sonde.cuh"\n{kernel}\n')
