"""Runs sonde on the simulated GPU of test/sim, which is preloaded in place of NVIDIA's driver.

A GPU is described by a dict of the simulator's SIM_GPU keys. A few real GPUs are given here."""

import json

from harness import BUILD, ROOT, SondeCase, template_file

MIB = 1 << 20
DRIVER = BUILD / "sim" / "libcuda.so.1"
STAND_IN_NVRTC = BUILD / "sim" / "stand-in-nvrtc.so"
STAND_IN_CUPTI = BUILD / "sim" / "stand-in-cupti.so"
STAND_IN_NCU = ROOT / "test" / "sim" / "ncu.py"
# How the prompt of `sonde step` ends.
PROMPT_END = "? > "

# The simulator's defaults, as in test/sim/profile.c.
DEFAULT_GPU = {
    "sms": 46,
    "clock_mhz": 1530,
    "shared_latency": 27,
    "l1_latency": 35,
    "l2_latency": 230,
    "dram_latency": 590,
    "l2_bytes": 24 * MIB,
    "read_gbps": 870,
    "write_gbps": 840,
    "copy_gbps": 800,
    "shared_limit": 48 << 10,
    "shared_optin_limit": 227 << 10,
}
# Attributes that the simulated driver can lie about. random_gpus.py samples this list, so a change
# to its length or order changes what a seed draws.
CLAIMS = [
    "sms",
    "clock_khz",
    "l2_bytes",
    "shared_limit",
    "shared_optin_limit",
    "memory_clock_khz",
    "bus_bits",
    "major",
    "minor",
]


# A value with one of these statuses is presented as right, so a test holds it to the truth.
SURE = ("verified", "measured")

# These figures come from published microbenchmarks and datasheets. Other keys keep their defaults.
RTX_3090 = {
    "name": "NVIDIA GeForce RTX 3090",
    "architecture": 86,
    "sms": 82,
    "clock_mhz": 1860,
    "light_clock_mhz": 1950,
    "rated_clock_mhz": 1695,
    "max_clock_mhz": 2100,
    "throttle_bits": 4,
    "l1_latency": 33,
    "l2_latency": 250,
    "dram_latency": 550,
    "l2_bytes": 6 * MIB,
    "bus_bits": 384,
    "memory_clock_mhz": 9501,
    "rated_memory_clock_mhz": 9751,
    "read_gbps": 885,
    "write_gbps": 860,
    "copy_gbps": 830,
    "shared_optin_limit": 99 << 10,
    "free_bytes": 23 << 30,
    "memory_bytes": 24 << 30,
}
RTX_4090 = {
    **RTX_3090,
    "name": "NVIDIA GeForce RTX 4090",
    "architecture": 89,
    "sms": 128,
    "clock_mhz": 2715,
    "light_clock_mhz": 2760,
    "rated_clock_mhz": 2520,
    "max_clock_mhz": 3105,
    "l1_latency": 36,
    "l2_latency": 285,
    "dram_latency": 571,
    "l2_bytes": 72 * MIB,
    "memory_clock_mhz": 10251,
    "rated_memory_clock_mhz": 10501,
    "read_gbps": 955,
    "write_gbps": 935,
    "copy_gbps": 915,
}
A100 = {
    "name": "NVIDIA A100-SXM4-40GB",
    "architecture": 80,
    "sms": 108,
    "clock_mhz": 1410,
    "shared_latency": 29,
    "l1_latency": 33,
    "l2_latency": 206,
    "far_latency": 400,
    "dram_latency": 552,
    "l2_bytes": 40 * MIB,
    "bus_bits": 5120,
    "memory_clock_mhz": 1215,
    "read_gbps": 1450,
    "write_gbps": 1480,
    "copy_gbps": 1380,
    "shared_optin_limit": 163 << 10,
    "free_bytes": 39 << 30,
    "memory_bytes": 40 << 30,
}
# These five are limited by their power, so the clock depends on the load. Their sizes come from
# datasheets, and their latencies from published curves of the same chip or a related one.
T4 = {
    "name": "Tesla T4",
    "architecture": 75,
    "sms": 40,
    "clock_mhz": 1200,
    "light_clock_mhz": 1590,
    "tensor_clock_mhz": 990,
    "rated_clock_mhz": 1590,
    "throttle_bits": 4,
    "shared_latency": 23,
    "l1_latency": 32,
    "l2_latency": 236,
    "dram_latency": 550,
    "l1_bytes": 64 << 10,
    "l2_bytes": 4 * MIB,
    "bus_bits": 256,
    "memory_clock_mhz": 5001,
    "read_gbps": 280,
    "write_gbps": 250,
    "copy_gbps": 240,
    "shared_optin_limit": 64 << 10,
    "threads_per_sm": 1024,
    "mma_fp16": 1024,
    "mma_int8": 2048,
    "free_bytes": 14 << 30,
    "memory_bytes": 15 << 30,
}
L4 = {
    "name": "NVIDIA L4",
    "architecture": 89,
    "sms": 58,
    "clock_mhz": 1350,
    "light_clock_mhz": 2040,
    "tensor_clock_mhz": 1050,
    "rated_clock_mhz": 2040,
    "throttle_bits": 4,
    "l1_latency": 34,
    "l2_latency": 274,
    "dram_latency": 624,
    "l2_bytes": 48 * MIB,
    "bus_bits": 192,
    "memory_clock_mhz": 6251,
    "read_gbps": 265,
    "write_gbps": 245,
    "copy_gbps": 235,
    "shared_optin_limit": 99 << 10,
    "l1_read": 128,
    "free_bytes": 21 << 30,
    "memory_bytes": 22 << 30,
}
RTX_5090 = {
    "name": "NVIDIA GeForce RTX 5090",
    "architecture": 120,
    "sms": 170,
    "clock_mhz": 2640,
    "light_clock_mhz": 2850,
    "tensor_clock_mhz": 2550,
    "rated_clock_mhz": 2407,
    "max_clock_mhz": 3090,
    "throttle_bits": 4,
    "l1_latency": 37,
    "l2_latency": 353,
    "dram_latency": 929,
    "l2_bytes": 96 * MIB,
    "bus_bits": 512,
    "memory_clock_mhz": 14001,
    "read_gbps": 1690,
    "write_gbps": 1640,
    "copy_gbps": 1530,
    "shared_optin_limit": 99 << 10,
    "free_bytes": 30 << 30,
    "memory_bytes": 31 << 30,
}
B200 = {
    "name": "NVIDIA B200",
    "architecture": 100,
    "sms": 148,
    "clock_mhz": 1965,
    "light_clock_mhz": 1965,
    "tensor_clock_mhz": 1700,
    "l1_latency": 33,
    "l2_latency": 288,
    "far_latency": 645,
    "atomic_latency": 520,
    "dram_latency": 853,
    "l2_bytes": 253 * MIB // 2,
    "bus_bits": 7680,
    "memory_clock_mhz": 3996,
    "read_gbps": 7200,
    "write_gbps": 7000,
    "copy_gbps": 6600,
    "free_bytes": 176 << 30,
    "memory_bytes": 178 << 30,
}
# With these faults the tensor peaks of a B200 fall back on mma.sync.
BROKEN_TCGEN05 = [{"kind": f"tcgen05_{kind}", "fault": "wrong_proof"} for kind in ("fp16", "bf16")]
# A GTX 1650 in a laptop. It has no tensor cores, and emulates matrix products.
LAPTOP = {
    "name": "NVIDIA GeForce GTX 1650",
    "architecture": 75,
    "sms": 14,
    "clock_mhz": 1470,
    "light_clock_mhz": 1785,
    "cold_clock_mhz": 1680,
    "warm_up_s": 0.3,
    "rated_clock_mhz": 1515,
    "max_clock_mhz": 2100,
    "throttle_bits": 4,
    "shared_latency": 23,
    "l1_latency": 32,
    "l2_latency": 214,
    "dram_latency": 570,
    "l1_bytes": 64 << 10,
    "l2_bytes": MIB,
    "bus_bits": 128,
    "memory_clock_mhz": 6001,
    "read_gbps": 178,
    "write_gbps": 170,
    "copy_gbps": 160,
    "shared_optin_limit": 64 << 10,
    "threads_per_sm": 1024,
    "mma_fp16": 120,
    "mma_int8": 200,
    "free_bytes": 3 << 30,
    "memory_bytes": 4 << 30,
}
CARDS = {card["name"]: card for card in (RTX_3090, RTX_4090, A100, T4, L4, RTX_5090, B200, LAPTOP)}
# An RTX 3090 with a locked clock, half its SMs masked, and a driver that reports wrong values.
HOSTILE_3090 = {
    **RTX_3090,
    "sms": 41,
    "total_sms": 82,
    "clock_mhz": 825,
    "light_clock_mhz": 825,
    "throttle_bits": 0,
    "lies": {
        "sms": 128,
        "l2_bytes": 72 * MIB,
        "clock_khz": 2520000,
        "bus_bits": 192,
        "name": "RTX 4090",
    },
}


def truths(gpu):
    """Each core target's true value on this simulated GPU, and the fraction it may be off by."""
    gpu = {**DEFAULT_GPU, "fp32_lanes": 64 if gpu.get("architecture", 90) <= 80 else 128, **gpu}
    cycles = gpu["sms"] * gpu["clock_mhz"]
    bandwidths = {
        f"dram_{way}_bandwidth_gbps": gpu[f"{way}_gbps"] for way in ("read", "write", "copy")
    }
    return {
        "sm_count": (gpu["sms"], 0),
        "actual_boost_clock_mhz": (gpu["clock_mhz"], 0.005),
        "l1_latency_cycles": (gpu["l1_latency"], 0.02),
        "l2_latency_cycles": (gpu["l2_latency"], 0.02),
        "dram_latency_cycles": (gpu["dram_latency"], 0.02),
        "shmem_latency_cycles": (gpu["shared_latency"], 0.02),
        "bank_conflict_penalty_cycles": (62, 0.02),
        "l2_cache_size_kb": (gpu["l2_bytes"] / 1024, 0.03),
        **{name: (rate, 0.01) for name, rate in bandwidths.items()},
        "dram_bandwidth_gbps": (max(bandwidths.values()), 0.01),
        "shmem_bandwidth_gbps": (cycles * 128 / 1e3, 0.01),
        "peak_fp32_tflops": (cycles * gpu["fp32_lanes"] * 2 / 1e6, 0.01),
        "max_shmem_per_block_kb": (gpu["shared_limit"] / 1024, 0),
        "max_shmem_per_block_optin_kb": (gpu["shared_optin_limit"] / 1024, 0),
    }


def answers_in(output):
    """What `sonde step` printed after each command from a pipe, without the command's echo."""
    return [part.partition("\n")[2] for part in output.split(PROMPT_END)[1:]]


def template(path):
    text = template_file(path).read_text()
    return json.loads(text) if path.endswith(".json") else text


class SimulatedCase(SondeCase):
    def environment(self, gpu=None, real_nvrtc=False):
        environment = super().environment()
        environment["LD_PRELOAD"] = environment["SONDE_NVML"] = str(DRIVER)
        environment["SIM_GPU"] = json.dumps(gpu or {})
        environment["SONDE_NCU"] = str(STAND_IN_NCU) if "ncu" in (gpu or {}) else "/none"
        environment["SONDE_CUPTI"] = str(STAND_IN_CUPTI) if "cupti" in (gpu or {}) else "/none"
        if not real_nvrtc:
            environment["SONDE_NVRTC"] = str(STAND_IN_NVRTC)
        return environment

    def assert_right(self, run, gpu=None):
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        for name in run.results:
            self.assert_near(run, name, *truths(gpu or {})[name])

    def assert_nothing_wrong(self, run, gpu):
        """Every verified or measured value must be right. Gives the names of the verified."""
        sure = [name for name in run.results if run.target(name)["status"] in SURE]
        for name in sure:
            truth, fraction = truths(gpu)[name]
            self.assertAlmostEqual(run.results[name], truth, delta=truth * fraction, msg=name)
        return [name for name in sure if run.target(name)["status"] == "verified"]
