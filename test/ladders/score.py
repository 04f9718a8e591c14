#!/usr/bin/env python3
"""Score `sonde diagnose` against the labelled optimisation ladders in this folder.

score.py capture DIR   build, time and profile every ladder into DIR (needs a GPU and ncu)
score.py build DIR     score the ladders that rules may be developed on
score.py score DIR     score the ladders that are held out
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
NVCC_FLAGS = ["-O3", "-lineinfo", "-arch=native"]
NCU_FLAGS = ["--clock-control", "none", "--set", "full", "--csv", "--page", "raw"]
NCU_FLAGS += ["--print-units", "base"]
HEALTHY, UNKNOWN = "-", "?"
CONFIRMING_SAVING_PCT = 10


class Failure(Exception):
    """A step that failed, with a message for the user."""


@dataclass
class Rung:
    kernel: str
    label: str
    findings: list[dict]
    measured_pct: float | None  # what the next rung saves
    correct: bool  # whether this rung and the next both give the right output

    @property
    def first(self) -> dict:
        return self.findings[0] if self.findings else {}

    @property
    def estimated_pct(self) -> float | None:
        return self.first.get("est_speedup_pct")

    @property
    def faults(self) -> list[str]:
        return [finding["id"] for finding in self.findings if finding["kind"] == "fault"]

    @property
    def verdict(self) -> str:
        if not self.correct:
            return "bad output"
        if self.label == UNKNOWN:
            return "unlabelled"
        if self.label == HEALTHY:
            return "false alarm" if self.faults else "clean"
        if self.measured_pct is None or self.measured_pct < CONFIRMING_SAVING_PCT:
            return "unconfirmed"
        return "right" if self.first.get("id") in self.label.split(",") else "wrong"


def read_labels(only_set: str | None = None) -> dict[str, dict[str, str]]:
    """Return each ladder's labels by kernel, in the order of its rungs."""
    ladders: dict[str, dict[str, str]] = {}
    with open(HERE / "labels.tsv", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if only_set in (None, row["set"]):
                labels = ladders.setdefault(row["ladder"], {})
                labels[row["kernel"]] = row["first_finding_is_one_of"]
    return ladders


def run(command: list, output: Path | None = None) -> str:
    """Return what a command prints, and keep that in `output` even if the command fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True)
    except OSError as error:
        raise Failure(f"cannot run {words[0]}: {error.strerror}") from error
    if output:
        output.write_text(done.stdout)
    if done.returncode != 0:
        detail = (done.stderr or done.stdout).strip()[-2000:]
        raise Failure(f"{' '.join(words)} exited with {done.returncode}\n{detail}")
    return done.stdout


def cuda_tool(name: str) -> str:
    return shutil.which(name) or f"/usr/local/cuda/bin/{name}"


def compile_ladder(name: str, folder: Path) -> None:
    if not (folder / name).exists():
        run([cuda_tool("nvcc"), *NVCC_FLAGS, "-o", folder / name, HERE / f"{name}.cu"])


def capture(folder: Path) -> int:
    """Capture every ladder. One that fails does not stop the others."""
    folder.mkdir(parents=True, exist_ok=True)
    # The GPU runs start after the last build, so that compilers do not disturb the times.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = {name: pool.submit(compile_ladder, name, folder) for name in read_labels()}
    status = 0
    for name, build in builds.items():
        times, profile = folder / f"{name}.json", folder / f"{name}.csv"
        times.unlink(missing_ok=True)
        profile.unlink(missing_ok=True)
        try:
            build.result()
            print(run([folder / name], times), end="", flush=True)
            run([cuda_tool("ncu"), *NCU_FLAGS, folder / name, "once"], profile)
        except Failure as failure:
            print(f"{name}: {failure}", file=sys.stderr, flush=True)
            status = 1
    return status


def read_rungs(name: str, labels: dict[str, str], folder: Path) -> list[Rung]:
    sonde = Path(os.environ.get("SONDE_BUILD") or HERE.parent.parent / "build").resolve() / "sonde"
    try:
        lines = (folder / f"{name}.json").read_text().splitlines()
        times = {time["kernel"]: time for time in map(json.loads, lines)}
        report = json.loads(run([sonde, "diagnose", "--json", folder / f"{name}.csv"]))
    except (OSError, ValueError) as error:
        raise Failure(str(error)) from error

    kernels = list(labels)
    if list(times) != kernels:
        raise Failure(f"{name}.json does not have the rungs that labels.tsv lists")
    rungs = []
    for kernel, following in zip(kernels, [*kernels[1:], None]):
        # The reported name may have a signature or be mangled.
        launches = [launch for launch in report["launches"] if kernel in launch["kernel"]]
        if len(launches) != 1:
            raise Failure(f"{name}.csv has {len(launches)} launches of {kernel}, not 1")
        saving, correct = None, times[kernel]["correct"]
        if following:
            saving = 100 * (1 - times[following]["median_us"] / times[kernel]["median_us"])
            correct = correct and times[following]["correct"]
        rungs.append(Rung(kernel, labels[kernel], launches[0]["findings"], saving, correct))
    return rungs


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}%"


def print_table(rungs: list[Rung]) -> None:
    rows = [["kernel", "label", "first finding", "estimated", "measured", "verdict"]]
    for rung in rungs:
        first = f"{rung.first['id']} ({rung.first['kind']})" if rung.first else "none"
        savings = [percent(rung.estimated_pct), percent(rung.measured_pct)]
        rows.append([rung.kernel, rung.label, first, *savings, rung.verdict])
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def print_summary(rungs: list[Rung]) -> None:
    faulty = [rung for rung in rungs if rung.verdict in ("right", "wrong")]
    healthy = [rung for rung in rungs if rung.verdict in ("clean", "false alarm")]
    right = sum(rung.verdict == "right" for rung in faulty)
    share = percent(100 * right / len(faulty) if faulty else None)
    alarms = [f"{rung.kernel}: {fault}" for rung in healthy for fault in rung.faults]
    # A rung with no estimate counts as one that was promised no saving.
    errors = [abs((rung.estimated_pct or 0) - rung.measured_pct) for rung in faulty]
    median_error = f"{statistics.median(errors):.1f} points" if errors else "-"

    print(f"\nfirst finding right: {right} of {len(faulty)} faulty rungs ({share})")
    print(f"faults named on {len(healthy)} healthy rungs: {len(alarms)}")
    for alarm in alarms:
        print(f"  {alarm}")
    print(f"median absolute error of the saving: {median_error}")
    print(f"left out of the score: {len(rungs) - len(faulty) - len(healthy)} rungs")


def score(which: str, folder: Path) -> int:
    rungs, status = [], 0
    for name, labels in read_labels(which).items():
        try:
            rungs += read_rungs(name, labels, folder)
        except Failure as failure:
            print(f"{name} is not scored: {failure}", file=sys.stderr)
            status = 1
    if rungs:
        print_table(rungs)
        print_summary(rungs)
    return status


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["capture", "build", "score"])
    parser.add_argument("folder", metavar="DIR", type=Path)
    args = parser.parse_args()
    folder = args.folder.resolve()
    return capture(folder) if args.action == "capture" else score(args.action, folder)


if __name__ == "__main__":
    sys.exit(main())
