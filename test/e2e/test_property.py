"""Measures random simulated GPUs under random hostile conditions. On none of them may sonde verify
a wrong value. The draws are seeded, and SONDE_DRAWS sets their number."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

from random_gpus import any_gpu, make_hostile

from harness import CORE, DRAWS, Run
from simulated import A100, RTX_3090, RTX_4090, SimulatedCase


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
