"""Checks on a real card. SONDE_KEEP=DIR keeps the core runs' directories there."""

import json
import math
import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import CORE, ROOT, SONDE, SondeCase
from mock_model import BY_CONSTANT, MockModel, conclude, define, write_chain


def around(value, share):
    return value * (1 - share), value * (1 + share)


def at_least(value, physical_limit=math.inf):
    return 0.99 * value, physical_limit


def hopper(clock, l2, dram, l2_kb, pins, read, write, copy, shared):
    return {
        "sm_count": (132, 132),
        "actual_boost_clock_mhz": around(clock, 0.005),
        "l1_latency_cycles": around(32, 0.02),
        "l2_latency_cycles": around(l2, 0.02),
        "dram_latency_cycles": around(dram, 0.02),
        "shmem_latency_cycles": around(23, 0.02),
        "bank_conflict_penalty_cycles": around(62, 0.02),
        "l2_cache_size_kb": around(l2_kb, 0.03),
        "dram_read_bandwidth_gbps": at_least(read, pins),
        "dram_write_bandwidth_gbps": at_least(write, pins),
        "dram_copy_bandwidth_gbps": at_least(copy, pins),
        "dram_bandwidth_gbps": at_least(max(read, write), pins),
        "shmem_bandwidth_gbps": at_least(shared, 132 * 128 * 1.98),
        "peak_fp32_tflops": at_least(66.1, 132 * 256 * 1.98e-3),
        "max_shmem_per_block_kb": (48, 48),
        "max_shmem_per_block_optin_kb": (227, 227),
    }


# Measured apart from sonde, on SXM cards at default clocks.
BANDS = {
    "NVIDIA H100 80GB HBM3": hopper(1978, 280, 684, 51200, 3352, 3230, 3295, 3057, 33380),
    "NVIDIA H200": hopper(1977, 282, 685, 61440, 4814, 4685, 4685, 4245, 33360),
}


# The best of BabelStream, gpu-stream, nvbandwidth and shmembench on an H100.
PEERS = {
    "NVIDIA H100 80GB HBM3": {
        "dram_read_bandwidth_gbps": 3159,
        "dram_write_bandwidth_gbps": 3278,
        "dram_copy_bandwidth_gbps": 3040,
        "shmem_bandwidth_gbps": 27693,
    }
}


class Card(SondeCase):
    def keep(self, run, name):
        if "SONDE_KEEP" in os.environ:
            shutil.copytree(run.directory, Path(os.environ["SONDE_KEEP"]) / name)

    def assert_in_bands(self, run):
        """On a card with no reference figures, only that each target is verified."""
        card = run.evidence["driver_claims"].get("name")
        bands, peers = BANDS.get(card, {}), PEERS.get(card, {})
        for name, value in run.results.items():
            with self.subTest(target=name):
                self.assert_status(run, name, "verified")
                low, high = bands.get(name, (0, math.inf))
                self.assertTrue(low <= value <= high, f"{value} is not in {low:.6g}..{high:.6g}")
                self.assertGreaterEqual(value, peers.get(name, 0), "slower than a peer")


class Core(Card):
    def test_five_runs_are_verified_and_in_band(self):
        for index in range(5):
            run = self.measure(CORE)
            self.assertIn(run.status, (0, 1), run.stderr)
            self.keep(run, f"core{index}")
            self.assertEqual(run.evidence["environment"], [])
            self.assert_in_bands(run)

    def test_methods_held_in_reserve_work(self):
        names = ["dram_read_bandwidth_gbps", "dram_write_bandwidth_gbps"]
        for name in names:
            quantity = json.loads((ROOT / "templates/quantities" / f"{name}.json").read_text())
            quantity["methods"].reverse()
            self.write(f"reversed/{name}.json", quantity)
        run = self.measure(names, "--templates", "reversed")
        self.keep(run, "reserve")
        for name in names:
            reserve = run.target(name)["estimates"][0]
            self.assertEqual(reserve["state"], "steady", reserve["account"])
            self.assertGreater(reserve["value"], 0.95 * run.results[name])


class Faults(Card):
    def survive(self, body, outcome):
        manifest = json.loads((ROOT / "templates/probes/shared_list.json").read_text())
        offer = {"quantity": "shmem_latency_cycles", "hypothesis": "It misbehaves."}
        self.write("own/bad.json", {**manifest, "probe": "bad", "measures": [offer]})
        kernel = f'extern "C" __global__ void chase(SondeJob job) {{ {body} }}'
        self.write("own/bad.cu", f'#include "sonde.cuh"\n{kernel}\n')
        run = self.measure(["shmem_latency_cycles"], "--templates", "own", "--kernel-timeout", 1)
        self.assertIn(outcome, run.outcomes())
        self.assertEqual(run.status, 0, run.stdout)
        self.assert_in_bands(run)
        return run

    def test_bad_address(self):
        run = self.survive("*(volatile int *)job.operations = 1;", "fault")
        self.assertIn("ILLEGAL_ADDRESS", run.stderr)
        self.assertEqual(run.evidence["timing"]["workers"], 3)

    def test_kernel_that_overstays(self):
        began = time.monotonic()
        wait = "for (u64 began = sonde_ns(); sonde_ns() - began < 8000000000ull;) {}"
        self.survive(wait, "timeout")
        self.assertLess(time.monotonic() - began, 16, "the two kernels were waited for")

    def test_printf_stays_out_of_the_protocol(self):
        run = self.survive(r'printf("{\"outcome\": \"fault\"}\n");', "ok")
        self.assertNotIn("fault", run.outcomes())
        self.assertTrue(any("outcome" in point.get("printed", "") for point in run.points()))


class ScriptedModel(Card):
    TARGET = "imad_latency_cycles"

    def drive(self, *script):
        server = MockModel(self, *script)
        return self.measure([self.TARGET], *server.options(), "--no-fallback"), server

    def test_new_probes_and_a_fault(self):
        target = self.TARGET
        run, server = self.drive(
            [define(target), write_chain(target, "first", "*(volatile u32 *)(u64)x = x")],
            [write_chain(target, "first"), write_chain(target, "second", BY_CONSTANT)],
            [conclude(target, "first", "second")],
        )
        self.keep(run, "scripted")
        self.assertRegex(server.requests[1].last_words, "fault: .*CUDA_ERROR")
        self.assert_status(run, target, "verified")
        self.assertTrue(3.9 < run.results[target] < 6.2, "4 to 6 cycles since Volta")
        again = self.measure([target], "--templates", run.directory / "templates")
        self.assert_near(again, target, run.results[target], 0.01)

    def test_a_loop_that_the_compiler_folds_is_refused(self):
        target = self.TARGET
        run, server = self.drive([define(target), write_chain(target, "folded", "x += one")])
        self.assertIn("optimised away", server.requests[1].last_words)
        self.assertIsNone(run.results[target])


class Replay(Card):
    def test_recorded_kernels_run_live(self):
        recorded = self.measure(CORE)
        live = self.recorded("replay", recorded.directory, "--live")
        self.assertEqual(live.status, 0, live.stdout)
        for name, value in recorded.results.items():
            self.assert_near(live, name, value, 0.03)


class Neighbour(Card):
    SHARE = "gpu_time_share_pct"

    def start_neighbour(self):
        """A second sonde, holding its clock probe's load until it is told to stop."""
        quantity = json.loads(
            (ROOT / "templates/quantities/actual_boost_clock_mhz.json").read_text()
        )
        method = {"probe": "clock_gpu_timer", "hypothesis": "Busy.", "repeats": 64}
        quantity.update(hold_s=1000, methods=[{**method, "sweep": {"window_us": [20000] * 64}}])
        self.write("busy/clock.json", quantity)
        spec = self.write("busy.json", {"targets": [quantity["quantity"]]})
        command = [SONDE, "run", spec, "--templates", "busy", "--time-limit", "60"]
        neighbour = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        self.addCleanup(neighbour.communicate)
        self.addCleanup(neighbour.kill)
        self.assertTrue(any(b"clock_gpu_timer" in line for line in neighbour.stderr))

    def test_nothing_wrong_is_verified_beside_a_busy_process(self):
        self.assert_near(self.measure([self.SHARE]), self.SHARE, 100, 0.03)
        self.start_neighbour()
        run = self.measure([*CORE, self.SHARE], "--time-limit", 20)
        self.keep(run, "neighbour")
        self.assertEqual([each["id"] for each in run.evidence["environment"]], ["shared_gpu"])
        self.assert_status(run, "sm_count", "verified")
        bands = BANDS.get(run.evidence["driver_claims"].get("name"), {})
        for name, (low, high) in bands.items():
            if run.target(name)["status"] in ("verified", "measured"):
                self.assertTrue(low <= run.results[name] <= high, name)
