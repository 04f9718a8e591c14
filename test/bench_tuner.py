"""Tunes the examples with sonde and with Kernel Tuner on a real GPU, with the same number of
tries and nothing cached. It fails if sonde takes over a fifth of the time, or if its winner is
over 2% slower.

usage: bench_tuner.py [EXAMPLE...]

Kernel Tuner uses one core, so where there are plenty its three runs are made at once. They take
turns to time a kernel. On 16 cores the whole benchmark takes under four minutes."""

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from harness import ROOT, SONDE

EXAMPLES = ROOT / "examples" / "tuning"
PEER = [sys.executable, ROOT / "test" / "gpu" / "peer_tuner.py"]
TRIES, RUNS = 100, 3
CORES_FOR_A_PEER = 4
MOST_TIME_SHARE, MOST_SLOWER_PCT = 0.2, 2.0


def timed(*words):
    """Runs a whole process with empty caches, and gives its seconds and its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        caches = {"SONDE_CACHE": f"{folder}/sonde", "CUPY_CACHE_DIR": f"{folder}/cupy"}
        environment = {**os.environ, **caches, "CUDA_CACHE_DISABLE": "1"}
        began = time.perf_counter()
        process = subprocess.run(
            list(map(str, words)), cwd=folder, env=environment, stdout=subprocess.PIPE, check=True
        )
        seconds = time.perf_counter() - began
    print(f"{seconds:6.1f} s: {' '.join(map(os.path.basename, map(str, words[:4])))}", flush=True)
    return seconds, json.loads(process.stdout)


def with_sonde(name, seed):
    files = (EXAMPLES / f"{name}.cu", "--launch", EXAMPLES / f"{name}.json")
    options = ("--tries", TRIES, "--seed", seed, "--no-sanitize", "--json", "--quiet")
    seconds, result = timed(SONDE, "tune", *files, *options)
    assert result["tries"] == TRIES and result["best"]["checked"]
    return seconds, result["best"]["parameters"]


def compare(name):
    ours = [with_sonde(name, seed) for seed in range(RUNS)]
    with ThreadPoolExecutor(max(1, os.cpu_count() // CORES_FOR_A_PEER)) as pool:
        theirs = list(pool.map(lambda seed: timed(*PEER, "tune", name, TRIES, seed), range(RUNS)))
    winners = [found for _, found in ours] + [found["parameters"] for _, found in theirs]
    _, times_ns = timed(*PEER, "time", name, *map(json.dumps, winners))
    our_s = [seconds for seconds, _ in ours]
    their_s = [seconds - found["waiting_s"] for seconds, found in theirs]
    rows = {
        "sonde, s": our_s,
        "Kernel Tuner, s": their_s,
        "  of which tuning": [found["seconds"] - found["waiting_s"] for _, found in theirs],
        "  waits, not counted": [found["waiting_s"] for _, found in theirs],
        "  its tries": [found["tries"] for _, found in theirs],
        "sonde's winner, us": [ns / 1e3 for ns in times_ns[:RUNS]],
        "Kernel Tuner's winner, us": [ns / 1e3 for ns in times_ns[RUNS:]],
    }
    print(f"\n{name}, {TRIES} tries")
    for title, row in rows.items():
        print(
            f"{title:26}",
            *(f"{each:9.2f}" for each in row),
            f" median {statistics.median(row):.2f}",
        )
    share = statistics.median(our_s) / statistics.median(their_s)
    slower_pct = 100 * (statistics.median(times_ns[:RUNS]) / statistics.median(times_ns[RUNS:]) - 1)
    print(
        f"sonde takes 1/{1 / share:.1f} of the time, and its winner is {slower_pct:+.1f}% slower.",
        flush=True,
    )
    return share <= MOST_TIME_SHARE and slower_pct <= MOST_SLOWER_PCT


def main(*names):
    if not all(map(importlib.util.find_spec, ("kernel_tuner", "cupy"))):
        print("\nsonde tune is not compared with Kernel Tuner, which needs kernel_tuner and cupy.")
        return 0
    within = [compare(name) for name in names or ("reduction", "convolution", "sgemm")]
    return 0 if all(within) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
