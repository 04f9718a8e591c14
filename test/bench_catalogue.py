"""How the host's CPU time grows with the number of quantities, on the simulated GPU.

Each quantity is a copy of a built-in one. Nothing is compiled, so the time is sonde's own."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, SONDE

COUNTS = (400, 1600)
LIMIT_S = 4.0  # for the smaller count
MOST_GROWTH = 1.5  # of the time for one quantity, from the smaller count to the larger
SIMULATED = {
    "LD_PRELOAD": str(BUILD / "sim" / "libcuda.so.1"),
    "SONDE_NVML": str(BUILD / "sim" / "libcuda.so.1"),
    "SONDE_NVRTC": str(BUILD / "sim" / "stand-in-nvrtc.so"),
}


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_s_for(count, folder):
    names = [f"copy_{index}_cycles" for index in range(count)]
    (folder / "own").mkdir()
    for name in names:
        copy = {"quantity": name, "like": "fp32_latency_cycles"}
        (folder / "own" / f"{name}.json").write_text(json.dumps(copy))
    (folder / "spec.json").write_text(json.dumps({"targets": names}))
    before = children_cpu_s()
    command = [SONDE, "run", "spec.json", "--templates", "own", "--run-dir", "run"]
    subprocess.run(command, cwd=folder, env=SIMULATED, capture_output=True, check=True)
    seconds = children_cpu_s() - before
    targets = json.loads((folder / "run" / "evidence.json").read_text())["targets"]
    if [target["status"] for target in targets.values()] != ["verified"] * count:
        sys.exit(f"not all {count} quantities were verified")
    return seconds


def main():
    if not (BUILD / "sim" / "libcuda.so.1").exists():
        print("skipped: many quantities, since the simulator is not built ('make test-programs')\n")
        return 0
    times = []
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            times.append(cpu_s_for(count, Path(folder)))
        print(f"{count} quantities on the simulator: {times[-1]:.2f} s of CPU")
    growth = times[1] / COUNTS[1] / (times[0] / COUNTS[0])
    print(f"limit {LIMIT_S} s for {COUNTS[0]}; the time for one grew {growth:.2f} times\n")
    return 0 if times[0] <= LIMIT_S and growth <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
