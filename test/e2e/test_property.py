"""Measures random simulated GPUs under random hostile conditions. On none of them may sonde verify
a wrong value. The draws are seeded, and SONDE_DRAWS sets their number."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

from harness import CORE, DRAWS, Run
from simulated import A100, MIB, RTX_3090, RTX_4090, SimulatedCase

# For each architecture: the FP32 lanes of an SM, and the KiB of shared memory after opting in.
CHIPS = {75: (64, 64), 80: (64, 163), 86: (128, 99), 89: (128, 99), 90: (128, 227), 120: (128, 99)}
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


def any_gpu(draw):
    architecture = draw.choice(list(CHIPS))
    l2_latency, read = draw.uniform(150, 300), 2 ** draw.uniform(7.5, 12.3)
    return {
        "architecture": architecture,
        "fp32_lanes": CHIPS[architecture][0],
        "shared_optin_limit": CHIPS[architecture][1] << 10,
        "sms": draw.choice([1, 200, *(draw.randint(1, 200) for _ in range(18))]),
        "first_sm_id": draw.randint(0, 9),
        "sm_id_stride": draw.randint(1, 3),
        "clock_mhz": draw.uniform(300, 2800),
        "shared_latency": draw.uniform(19, 33),
        "l1_latency": draw.uniform(28, 42),
        "l2_bytes": round(2 ** draw.uniform(0, 7) * 8) * MIB // 8,
        "l2_latency": l2_latency,
        "far_latency": draw.choice([0, 1.7 * l2_latency]),
        "dram_latency": l2_latency * draw.uniform(2.1, 3),
        "read_gbps": read,
        "write_gbps": read * draw.uniform(0.9, 1.03),
        "copy_gbps": read * draw.uniform(0.85, 0.97),
        "best_threads": draw.choice([256, 512]),
        "free_bytes": round(2 ** max(31, draw.uniform(30, 37))),
    }


def make_hostile(gpu, draw):
    """Adds random locks, masks and the like. Gives the GPU and the findings to expect."""
    gpu = {"rated_clock_mhz": gpu["clock_mhz"], "total_sms": gpu["sms"], **gpu}
    gpu.update(noise=draw.uniform(0, 0.004), nvml=int(draw.random() < 0.8))
    found = set()
    if draw.random() < 0.3 and gpu["sms"] > 1:
        gpu["sms"] = draw.randint(1, gpu["sms"] - 1)
        found.add("sm_masked")
    if draw.random() < 0.3 and gpu["clock_mhz"] > 600:
        gpu["clock_mhz"] = gpu["light_clock_mhz"] = draw.uniform(300, 0.55 * gpu["clock_mhz"])
        found |= {"clock_limited"} if gpu["nvml"] else set()
    if draw.random() < 0.2:
        factor = draw.uniform(0.3, 0.8)
        rated = gpu.setdefault(
            "rated_memory_clock_mhz", gpu.get("memory_clock_mhz", round(14 * gpu["read_gbps"]))
        )
        gpu["memory_clock_mhz"] = rated * factor
        gpu.update(
            {f"{way}_gbps": gpu[f"{way}_gbps"] * factor for way in ("read", "write", "copy")}
        )
        found |= {"clock_limited"} if gpu["nvml"] else set()
    if draw.random() < 0.3:
        gpu.update(
            shared_limit=draw.randint(12 << 10, 47 << 10),
            shared_optin_limit=draw.randint(48 << 10, 63 << 10),
        )
        found.add("shmem_limited")
    if draw.random() < 0.4:
        lies = [None, 0, 1, draw.randint(2, 300), draw.randint(1, 2**31 - 1)]
        gpu["lies"] = {name: draw.choice(lies) for name in draw.sample(CLAIMS, draw.randint(1, 6))}
    if draw.random() < 0.25:
        gpu.update(
            time_share=draw.uniform(0.2, 0.95),
            slice_us=draw.choice([draw.uniform(500, 4000), draw.uniform(500, 30000)]),
            slip=draw.uniform(0, 0.4),
            shared_after_s=draw.choice([0, 0, draw.uniform(0, 0.5)]),
        )
        # Slices that outlast every launch may go unseen, and do no harm.
        found |= {"shared_gpu"} if gpu["slice_us"] < 5000 else set()
    return gpu, found


class AnyGpu(SimulatedCase):
    def run_on(self, seed):
        draw = random.Random(seed)
        card = (RTX_3090, RTX_4090, A100)[seed % 3] if seed < 0 else any_gpu(draw)
        gpu, found = make_hostile({**card, "seed": abs(seed)}, draw)
        directory, output = self.folder / f"run{seed}", self.folder / f"out{seed}.json"
        process = self.sonde("run", "spec.json", "--run-dir", directory, "-o", output, gpu=gpu)
        (directory / "transcript.jsonl").unlink()
        return gpu, found, Run(process, directory, output)

    def test_no_verified_value_is_wrong_and_nearly_all_are_verified(self):
        self.write("spec.json", {"targets": CORE})
        shares = {"alone": [], "sliced": []}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for gpu, found, run in pool.map(self.run_on, range(-DRAWS // 16, DRAWS)):
                with self.subTest(gpu=gpu):
                    verified = self.assert_nothing_wrong(run, gpu)
                    shares["sliced" if "time_share" in gpu else "alone"].append(
                        len(verified) / len(CORE)
                    )
                    self.assertLessEqual(found, run.found)
                    for name in ("sm_masked", "shmem_limited"):
                        self.assertEqual(name in run.found, name in found, name)
                    self.assertTrue("time_share" in gpu or "shared_gpu" not in run.found)
        means = {kind: sum(each) / len(each) for kind, each in shares.items()}
        print(
            "verified:",
            ", ".join(
                f"{mean:.1%} on {len(shares[kind])} GPUs {kind}" for kind, mean in means.items()
            ),
        )
        self.assertGreaterEqual(means["alone"], 0.95)
