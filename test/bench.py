"""Times whole runs on a real GPU with nothing cached. It fails if one exceeds its time limit, or
if its results fall short of marks.py."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import marks
from corpus import rewrites
from harness import ROOT, SONDE, SPECS, base_environment

LIMITS_S = {"--all": 7.0, "core.json": 2.5, "example.json": 1.5, "harness-ncu.json": 12.0}
TWO_CORES_LIMIT_S = 9.0
FINDINGS_LIMIT_S = 2.5
PROFILE_LIMIT_S = 15.0
CHECK_LIMIT_S = 2.0
INSTRUCTIONS_LIMIT_S = 15.0
CHECKED = ("scale_add/float4_loads", "softmax/online", "matmul/tensor_tf32", "fma_chain/unrolled")
RUNS = 5


def time_once(name):
    spec = name if name == "--all" else SPECS / name
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process = subprocess.run(
            [SONDE, "run", spec, "--run-dir", "run"],
            cwd=folder,
            env={**base_environment(), "CUDA_CACHE_DISABLE": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        total = time.perf_counter() - began
        if process.returncode:
            sys.exit(f"{name} was not answered:\n{process.stdout}{process.stderr}")
        evidence = json.loads((Path(folder) / "run" / "evidence.json").read_text())
    timing = evidence["timing"]
    parts = [timing["startup_s"], timing["compile_s"], timing["gpu_s"]]
    leaving = total - timing["total_s"]
    return [total, *parts, timing["total_s"] - sum(parts), leaving], evidence


def verifies_enough(evidences):
    timed = [marks.timed_targets(evidence).values() for evidence in evidences]
    counts = [marks.count_verified(targets) for targets in timed]
    print(f"Verified, of {len(timed[0])} timed quantities:", *counts)
    return min(counts) >= marks.LEAST_QUANTITIES


def check_runs_of_all(evidences):
    apart = marks.disagreements(evidences)
    print(f"\nThe {len(evidences)} runs of --all", "disagree on these:" if apart else "agree.")
    for name, values in apart.items():
        print(f"  {name}:", *values)
    return verifies_enough(evidences) and not apart


def check_two_cores():
    """Times --all on two cores, after a run on all of them has filled the cache."""
    two_cores = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
    with tempfile.TemporaryDirectory() as folder:
        environment = {**base_environment(), "SONDE_CACHE": f"{folder}/cache"}
        for prefix, name in (([], "first"), (two_cores, "second")):
            words = [*prefix, SONDE, "run", "--all", "--run-dir", name]
            began = time.perf_counter()
            subprocess.run(words, cwd=folder, env=environment, capture_output=True, check=True)
            total = time.perf_counter() - began
        evidence = json.loads((Path(folder) / "second" / "evidence.json").read_text())
    print(f"\n--all on two cores with a warm cache: {total:.2f}")
    return verifies_enough([evidence]) and total <= TWO_CORES_LIMIT_S


def check_instructions():
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process = subprocess.run(
            [SONDE, "instructions", "--json"],
            cwd=folder,
            env={**base_environment(), "CUDA_CACHE_DISABLE": "1"},
            stdout=subprocess.PIPE,
            check=False,
        )
        total = time.perf_counter() - began
    table = json.loads(process.stdout)
    rows, misses = table["instructions"], marks.off_the_documented_rate(table)
    verified = marks.count_verified(rows)
    print(f"\ninstructions: {total:.2f}, with {verified} of {len(rows)} verified")
    print("Off the documented rate:", misses or "none")
    return total <= INSTRUCTIONS_LIMIT_S and verified >= marks.LEAST_INSTRUCTIONS and not misses


def time_profile(*options, runs=1):
    """Times the profile of a .cu file with 0.5 GB of buffers."""
    kernel = ROOT / "examples" / "kernels" / "bank_conflicts.cu"
    words = [SONDE, "profile", kernel, "--launch", kernel.with_suffix(".json"), "--json", *options]
    totals = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            process = subprocess.run(
                words,
                cwd=folder,
                env={**base_environment(), "CUDA_CACHE_DISABLE": "1"},
                stdout=subprocess.PIPE,
                check=True,
            )
            totals.append(time.perf_counter() - began)
    total, source = statistics.median(totals), json.loads(process.stdout).get("counters_from")
    print(
        f"\nprofile {kernel.name}",
        *options,
        f": {total:.2f}, at most {max(totals):.2f}, with counters from {source}",
    )
    return total


def time_check(rewrite):
    """Times the check of an honest rewrite from the corpus, with all its cases."""
    totals = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder:
            arguments = rewrite.arguments(Path(folder) / "launch.json")
            began = time.perf_counter()
            process = subprocess.run(
                [SONDE, "check", *arguments, "--json"],
                cwd=folder,
                env={**base_environment(), "CUDA_CACHE_DISABLE": "1"},
                stdout=subprocess.PIPE,
                check=True,
            )
            totals.append(time.perf_counter() - began)
    verdict, total = json.loads(process.stdout), statistics.median(totals)
    kernel_us, launches = verdict["old_timing"]["median_ns"] / 1e3, verdict["holds_for"]["launches"]
    work = f"{launches} launches, the old kernel's of {kernel_us:.0f} us"
    print(f"check {rewrite.name}: {total:.2f}, for {work}; limit {CHECK_LIMIT_S:.2f}")
    return total


def time_checks():
    names = [f"{name} (right)" for name in CHECKED]
    return max(time_check(rewrite) for rewrite in rewrites() if rewrite.name in names)


def main():
    print(f"Seconds, medians of {RUNS} runs. 'compile' is time spent waiting for NVRTC;")
    print("'host' includes ncu; 'exit' is writing the results and the driver's teardown.\n")
    columns = ["total", "start-up", "compile", "GPU", "host", "exit", "slowest", "limit"]
    print(f"{'spec':17}" + "".join(f"{column:>9}" for column in columns))
    within, evidences = True, {}
    for name, limit in LIMITS_S.items():
        rows, evidences[name] = zip(*(time_once(name) for _ in range(RUNS)))
        medians = [statistics.median(column) for column in zip(*rows)]
        figures = [*medians, max(row[0] for row in rows), limit]
        print(f"{name:17}" + "".join(f"{figure:9.2f}" for figure in figures))
        within = within and medians[0] <= limit
    within = check_runs_of_all(evidences["--all"]) and within
    within = check_two_cores() and within
    within = check_instructions() and within
    within = time_profile() <= PROFILE_LIMIT_S and within
    within = time_profile("--no-lines", runs=RUNS) <= FINDINGS_LIMIT_S and within
    within = time_checks() <= CHECK_LIMIT_S and within
    card = evidences["--all"][0]["driver_claims"].get("name")
    print(f"\nOn {card}: {'within' if within else 'OUTSIDE'} the limits.")
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
