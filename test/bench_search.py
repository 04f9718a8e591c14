"""Scores the tuner's search on recorded spaces, and fails if it finds too little or takes too long.

usage: bench_search.py [FIRST_SEED]"""

import json
import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path

from harness import ROOT, SONDE

SPACES = Path(os.environ.get("SONDE_TUNING_SPACES", ROOT.parent / "shared" / "tuning-spaces"))
LEAST_PCT = {50: 91.0, 100: 96.5}
LIMIT_S = 1.0
SEEDS = 20


def cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def search(space, tries, seed):
    """Gives the share of the best speed that was found, and the CPU time of the whole process."""
    words = ["tune", "--recorded", space, "--tries", tries, "--seed", seed, "--json"]
    before = cpu_s()
    process = subprocess.run([SONDE, *map(str, words)], stdout=subprocess.PIPE, check=True)
    result = json.loads(process.stdout)
    assert result["tries"] == tries
    return 100 * result["recorded_best_ns"] / result["best"]["median_ns"], cpu_s() - before


def main(first_seed=0):
    spaces = sorted(SPACES.glob("*.json.gz"))
    if not spaces:
        print("The search is not scored, because SONDE_TUNING_SPACES names no recorded spaces.")
        return 0
    seeds = range(int(first_seed), int(first_seed) + SEEDS)
    print(
        f"{f'% of the best speed, {SEEDS} seeds':34}", *(f"{each:>6} tries" for each in LEAST_PCT)
    )
    means, slowest = {tries: [] for tries in LEAST_PCT}, 0
    for space in spaces:
        for tries, found in means.items():
            shares, times = zip(*(search(space, tries, seed) for seed in seeds))
            found.append(statistics.mean(shares))
            slowest = max(slowest, *times)
        print(f"{space.name:34}", *(f"{found[-1]:12.1f}" for found in means.values()))
    overall = {tries: statistics.mean(found) for tries, found in means.items()}
    print(f"{'mean':34}", *(f"{each:12.1f}" for each in overall.values()))
    print(f"{'least allowed':34}", *(f"{each:12.1f}" for each in LEAST_PCT.values()))
    print(f"The slowest search took {slowest:.2f} s of CPU; limit {LIMIT_S:.2f}\n")
    within = slowest < LIMIT_S and all(overall[tries] >= LEAST_PCT[tries] for tries in overall)
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
