"""Times `sonde compare` on many runs, and fails if it exceeds its promised limit. Needs no GPU."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, SONDE

RUNS, LIMIT_S = 1000, 2.0


def write_fleet(folder):
    evidence = json.loads((ROOT / "examples" / "h100" / "evidence.json").read_text())
    read, noise = evidence["targets"]["dram_read_bandwidth_gbps"], random.Random(1)
    usual = read["value"]
    for index in range(RUNS):
        read["value"] = usual * (0.9 if index == 437 else noise.gauss(1, 0.002))
        (folder / f"card{index}").mkdir()
        (folder / f"card{index}" / "evidence.json").write_text(json.dumps(evidence, indent=2))


def time_once(folder):
    began = time.perf_counter()
    process = subprocess.run(
        [SONDE, "compare", "--json", *folder.iterdir()], capture_output=True, check=False
    )
    seconds = time.perf_counter() - began
    if [Path(each["run"]).name for each in json.loads(process.stdout)["problems"]] != ["card437"]:
        sys.exit("compare did not name the slow card, and that alone")
    return seconds


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_fleet(Path(folder))
        seconds = statistics.median(time_once(Path(folder)) for _ in range(5))
    print(f"compare, {RUNS} runs of --all: {seconds:.2f} s, the median of 5; limit {LIMIT_S} s\n")
    return 0 if seconds <= LIMIT_S else 1


if __name__ == "__main__":
    sys.exit(main())
