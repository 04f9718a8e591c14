"""A test case whose sonde finds the simulated GPU in place of a driver."""

import json

from harness import BUILD, ROOT, SondeCase

MIB = 1 << 20
DRIVER = BUILD / "sim" / "libcuda.so.1"
STAND_IN_NVRTC = BUILD / "sim" / "stand-in-nvrtc.so"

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
    "fp32_lanes": 128,
    "shared_limit": 48 << 10,
    "shared_optin_limit": 99 << 10,
}


def truths(gpu):
    """Each core target's true value on this simulated GPU, and the share it may be off by."""
    gpu = {**DEFAULT_GPU, **gpu}
    cycles = gpu["sms"] * gpu["clock_mhz"]
    streams = {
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
        **{name: (rate, 0.01) for name, rate in streams.items()},
        "dram_bandwidth_gbps": (max(streams.values()), 0.01),
        "shmem_bandwidth_gbps": (cycles * 128 / 1e3, 0.01),
        "peak_fp32_tflops": (cycles * gpu["fp32_lanes"] * 2 / 1e6, 0.01),
        "max_shmem_per_block_kb": (gpu["shared_limit"] / 1024, 0),
        "max_shmem_per_block_optin_kb": (gpu["shared_optin_limit"] / 1024, 0),
    }


def template(path):
    text = (ROOT / "templates" / path).read_text()
    return json.loads(text) if path.endswith(".json") else text


class SimulatedCase(SondeCase):
    def environment(self, gpu=None, real_nvrtc=False):
        environment = super().environment()
        environment["LD_PRELOAD"] = str(DRIVER)
        environment["SIM_GPU"] = json.dumps(gpu or {})
        if not real_nvrtc:
            environment["SONDE_NVRTC"] = str(STAND_IN_NVRTC)
        return environment

    def assert_right(self, run, gpu=None):
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        for name in run.results:
            self.assert_near(run, name, *truths(gpu or {})[name])
