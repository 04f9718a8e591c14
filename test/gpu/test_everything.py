"""sonde run --all on a real GPU, against what NVIDIA documents and what other tools reach.

This file's name must sort after test_card.py. A heavy load can leave the clock one step above
the range that test_card.py expects."""

import json
import statistics
import sys

from card import BANDS, CLOCK, Card, around
from harness import template_file
from marks import LEAST_QUANTITIES, count_verified, disagreements, timed_targets

# From the programming guide, the Hopper tuning guide and Nsight Compute's hardware model.
HOPPER_EXACT = {
    "warp_size": 32,
    "max_threads_per_block": 1024,
    "max_threads_per_sm": 2048,
    "max_blocks_per_sm": 32,
    "registers_per_sm": 65536,
    "shmem_per_sm_kb": 228,
    "shmem_bank_count": 32,
    "shmem_bank_width_bytes": 4,
    "l1_line_size_bytes": 128,
    "l1_sector_size_bytes": 32,
    "l2_partitions": 2,
}
# Operations per SM per cycle, and the least fraction of that to accept. The fraction is low for the
# tensor cores, because their load lowers the clock.
HOPPER_RATES = {
    "peak_fp64_tflops": (128, 0.98),
    "peak_fp16_tflops": (512, 0.95),
    "peak_int32_tops": (128, 0.98),
    "peak_sfu_gops": (16e3, 0.98),
    "l1_bandwidth_gbps": (128e3, 0.9),
    "peak_tensor_tf32_tflops": (2048, 0.74),
    "peak_tensor_fp16_tflops": (4096, 0.74),
    "peak_tensor_bf16_tflops": (4096, 0.74),
    "peak_tensor_fp8_tflops": (8192, 0.74),
    "peak_tensor_int8_tops": (8192, 0.74),
}
HOPPER_BANDS = {
    "l1_cache_size_kb": (208, 256),
    "sm_issue_rate_per_cycle": (3.85, 4),
    "fp32_latency_cycles": around(4, 0.03),
    "int32_latency_cycles": around(4, 0.03),
    "divergence_slowdown_ratio": around(2, 0.06),
    **{f"bank_conflict_{n}way_penalty_cycles": around(2 * (n - 1), 0.03) for n in (2, 4, 8, 16)},
}
# These were measured without sonde. The host link's figures come from nvbandwidth on an H100.
HOPPER_LINK = {"host_to_device_bandwidth_gbps": 50.6, "device_to_host_bandwidth_gbps": 52.3}
H100_BANDS = {
    "l2_far_latency_cycles": around(522, 0.04),
    **{name: (0.97 * reference, 63) for name, reference in HOPPER_LINK.items()},
}
CUBLAS = """
import torch
a, b = (torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16) for _ in range(2))
events = [torch.cuda.Event(enable_timing=True) for _ in range(11)]
for event in events:
    a @ b
    event.record()
torch.cuda.synchronize()
print(2 * 8192**3 / min(map(torch.cuda.Event.elapsed_time, events, events[1:])) / 1e9)
"""


class Everything(Card):
    def assert_link_is_filled(self, runs, plain_rates):
        """The link must reach its reference rate, or that of plain copies just before if that is
        lower. A host's other tenants move the rate within seconds, so the median run counts."""
        for (name, reference), rates in zip(HOPPER_LINK.items(), zip(*plain_rates)):
            values = [run.results[name] for run in runs]
            shares = [value / min(reference, plain) for value, plain in zip(values, rates)]
            with self.subTest(target=name, values=values, plain=rates):
                statuses = [run.target(name)["status"] for run in runs]
                self.assertEqual(statistics.mode(statuses), "verified")
                self.assertGreaterEqual(statistics.median(shares), 0.97)
                self.assertLessEqual(max(values), 63)

    def assert_clock_is_a_plain_kernels(self, runs, plain_clocks):
        """Each run must agree with a plain kernel just before it or just after it. If the runs
        disagree with each other and this holds, it was the GPU's clock that moved."""
        tolerance = runs[0].target(CLOCK)["tolerance_pct"] / 100
        values = [run.results[CLOCK] for run in runs]
        for value, around_run in zip(values, plain_clocks):
            with self.subTest(target=CLOCK, value=value, plain=around_run):
                self.assertLessEqual(min(abs(value / plain - 1) for plain in around_run), tolerance)

    def assert_as_documented(self, run):
        card, results = run.evidence["driver_claims"].get("name"), run.results
        if card not in BANDS:
            return
        tera = results["sm_count"] * results[CLOCK] / 1e6
        bands = {
            **HOPPER_BANDS,
            **(H100_BANDS if "H100" in card else {}),
            **{name: (value, value) for name, value in HOPPER_EXACT.items()},
            **{
                name: (least * rate * tera, 1.01 * rate * tera)
                for name, (rate, least) in HOPPER_RATES.items()
            },
        }
        for name, (low, high) in bands.items():
            with self.subTest(target=name):
                self.assert_status(run, name, "verified")
                self.assertTrue(low <= results[name] <= high, f"{results[name]}: {low}..{high}")

    def test_five_runs_verify_a_hundred_and_agree(self):
        runs, plain_clocks, plain_rates = [], [], []
        for index in range(5):
            plain_rates.append(self.plain("link"))
            clock_before = self.plain("clock")
            runs.append(self.recorded("run", "--all"))
            plain_clocks.append(clock_before + self.plain("clock"))
            self.keep(runs[-1], f"all{index}")
        self.assert_as_documented(runs[0])
        if runs[0].evidence["driver_claims"].get("name") in BANDS:
            self.assert_link_is_filled(runs, plain_rates)
        self.assert_clock_is_a_plain_kernels(runs, plain_clocks)
        for run in runs:
            self.assertEqual((run.status, run.found), (0, set()), run.stdout)
            verified = count_verified(timed_targets(run.evidence).values())
            self.assertGreaterEqual(verified, LEAST_QUANTITIES)
        self.assertEqual(disagreements([run.evidence for run in runs]), {})

    def test_the_mma_sync_methods_of_other_gpus_agree(self):
        """Hopper's peaks come from wgmma, so nothing else runs these probes on it."""
        pairs = {
            "peak_tensor_bf16_tflops": ("mma_bf16_registers", "mma_bf16_many_warps"),
            "peak_tensor_fp16_summed_tflops": ("mma_fp16_summed", "mma_fp16_summed_many_warps"),
            "peak_tensor_sparse_fp16_tflops": ("mma_sparse_fp16", "mma_sparse_fp16_many_warps"),
            "peak_tensor_sparse_int8_tops": ("mma_sparse_int8", "mma_sparse_int8_many_warps"),
        }
        for name, probes in pairs.items():
            quantity = json.loads(template_file(f"quantities/{name}.json").read_text())
            quantity["methods"] = [{"probe": each, "hypothesis": "It is fast."} for each in probes]
            self.write(f"own/{name}.json", quantity)
        run = self.measure(list(pairs), "--templates", "own")
        self.keep(run, "mma_sync")
        for name in pairs:
            with self.subTest(target=name):
                self.assert_status(run, name, "verified", "agreed")

    def test_the_quantities_that_must_be_named_fit_the_others(self):
        tensor, read = "sustained_tensor_bf16_tflops", "warm_dram_read_bandwidth_gbps"
        per_flop, per_byte = "tensor_bf16_energy_pj_per_flop", "dram_read_energy_pj_per_byte"
        node, code = "graph_node_latency_us", "instruction_cache_size_kb"
        others = ["peak_tensor_bf16_tflops", "dram_read_bandwidth_gbps", "kernel_launch_latency_us"]
        named = [tensor, read, per_flop, per_byte, node, code]
        run = self.measure([*others, "power_limit_w", *named])
        self.keep(run, "named")
        peak, bandwidth, launch = (run.results[name] for name in others)
        watts = run.results["power_limit_w"]
        bands = {
            tensor: (0.5 * peak, 1.02 * peak),
            read: (0.9 * bandwidth, 1.02 * bandwidth),
            per_flop: (0.3 * watts / peak, 2.1 * watts / peak),
            per_byte: (200 * watts / bandwidth, 1150 * watts / bandwidth),
            node: (0.2 * launch, 1.2 * launch),
            code: (24, 200),
        }
        for name, (low, high) in bands.items():
            with self.subTest(target=name):
                self.assert_status(run, name, "verified")
                self.assertTrue(low <= run.results[name] <= high, run.results[name])

    def test_the_bf16_peak_is_at_least_that_of_cublas(self):
        name = "peak_tensor_bf16_tflops"
        run = self.measure([name])
        peer = self.sonde("-c", CUBLAS, program=sys.executable)
        if "No module named 'torch'" in peer.stderr:
            self.skipTest("PyTorch is not installed")
        print(f"BF16: {run.results[name]} TFLOP/s, and cuBLAS {float(peer.stdout):.1f}")
        self.assert_status(run, name, "verified")
        self.assertGreaterEqual(run.results[name], float(peer.stdout))
