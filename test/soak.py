"""Measures the core targets on many hostile simulated GPUs, and counts the wrong verified values.

usage: soak.py [COUNT [FIRST_SEED]]

A quarter of the GPUs are only locked, masked or lied about, with noise under 1%. At least 95% of
their values must be verified. The others are also noisy, warming, shared or short of memory. A
verified value is wrong if it is further from the truth than its quantity's tolerance."""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parent / "e2e"))

from random_gpus import any_gpu, disturb, restrict

from harness import SONDE, SPECS, base_environment
from simulated import CARDS, DRIVER, STAND_IN_NVRTC, truths

LEAST_VERIFIED = 0.95
DERIVED_TOLERANCE_PCT = 3


def draw_gpu(seed):
    """Gives the GPU, and whether it is only restricted."""
    draw = random.Random(f"soak {seed}")
    card = draw.choice(list(CARDS.values())) if draw.random() < 0.1 else any_gpu(draw)
    gpu, _ = restrict({**card, "seed": seed % 65536}, draw)
    if seed % 4:
        return disturb(gpu, draw), False
    return {**gpu, "noise": draw.uniform(0, 0.01)}, True


def measure(gpu):
    """Gives the evidence on each target."""
    environment = {
        **base_environment(),
        "LD_PRELOAD": str(DRIVER),
        "SONDE_NVML": str(DRIVER),
        "SONDE_NVRTC": str(STAND_IN_NVRTC),
        "SONDE_NCU": "/none",
        "SONDE_CUPTI": "/none",
        "SIM_GPU": json.dumps(gpu),
    }
    with tempfile.TemporaryDirectory(prefix="sonde-soak-") as folder:
        command = [SONDE, "run", SPECS / "core.json", "-q", "--run-dir", "run"]
        process = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, check=False
        )
        if process.returncode not in (0, 1):
            raise RuntimeError(f"exit status {process.returncode} for {json.dumps(gpu)}")
        return json.loads(Path(folder, "run", "evidence.json").read_text())["targets"]


def try_seed(seed):
    """Gives the kind of GPU, each target's status, and a line for each wrong value."""
    gpu, is_only_restricted = draw_gpu(seed)
    targets, wrong = measure(gpu), []
    for name, target in targets.items():
        truth = truths(gpu)[name][0]
        allowed = truth * target.get("tolerance_pct", DERIVED_TOLERANCE_PCT) / 100
        if target["status"] == "verified" and abs(target["value"] - truth) > allowed + 1e-9:
            wrong.append(
                f"seed {seed}: {name} is {target['value']}, not {truth:.6g}, on {json.dumps(gpu)}"
            )
    kind = "restricted" if is_only_restricted else "disturbed"
    return kind, [target["status"] for target in targets.values()], wrong


def main(count=10000, first=0):
    statuses, wrong_count = {"restricted": Counter(), "disturbed": Counter()}, 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(try_seed, range(first, first + count))
        for done, (kind, seen, wrong) in enumerate(results, 1):
            statuses[kind].update(seen)
            wrong_count += len(wrong)
            for line in wrong:
                print(line, flush=True)
            if done % 500 == 0:
                print(f"{done} GPUs, {wrong_count} wrong", flush=True)
    for kind, counts in statuses.items():
        total = sum(counts.values())
        print(
            f"{kind}:", ", ".join(f"{n / total:.2%} {status}" for status, n in counts.most_common())
        )
    print(f"{wrong_count} wrong verified values on {count} GPUs")
    restricted = statuses["restricted"]
    return int(
        wrong_count > 0 or restricted["verified"] < LEAST_VERIFIED * sum(restricted.values())
    )


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
