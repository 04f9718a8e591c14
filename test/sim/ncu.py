#!/usr/bin/env -S python3 -S
"""A stub for ncu that works on the simulated GPU. It takes only the options that sonde gives it.

This file prints the counters of sonde's own probes, which the simulated driver works out in
counters.c. ncu_reports.py handles the commands that write or import a report.

SIM_GPU's "ncu" may hold these keys. "calls" names a file to which each command line is added.
"denied" makes ncu lack the permission to read counters. "bias" maps a metric to a factor by which
its value is multiplied."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile

import ncu_reports


def write_table(log, metrics, launches, bias):
    unknown = [name for name in metrics if "." not in name and name not in launches[0]]
    if unknown:
        suffixes = "sum|min|max|avg|pct|ratio|max_rate"
        log.write(f"==ERROR== Failed to find metric regex:^{unknown[0]}\\.({suffixes})$\n")
        return
    table = csv.writer(log, quoting=csv.QUOTE_ALL, lineterminator="\n")
    table.writerow(["ID", "Kernel Name", *metrics])
    table.writerow(["", "", *(launches[0].get(name, (0, ""))[1] for name in metrics)])
    for index, values in enumerate(launches):
        cells = (
            f"{values[name][0] * bias.get(name, 1):.2f}" if name in values else "n/a"
            for name in metrics
        )
        table.writerow([index, "kernel", *cells])


def main():
    if sys.argv[1:] == ["--version"]:
        sys.exit(print("Version 2025.1.0.0"))
    if {"--export", "--import"} & set(sys.argv):
        sys.exit(ncu_reports.main())
    parser = argparse.ArgumentParser()
    parser.add_argument("--clock-control", choices=["none"], required=True)
    for name in (
        "cache-control",
        "profile-from-start",
        "print-units",
        "page",
        "metrics",
        "log-file",
    ):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--csv", action="store_true")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    settings = json.loads(os.environ["SIM_GPU"]).get("ncu", {})
    if "calls" in settings:
        with open(settings["calls"], "a") as calls:
            print(*sys.argv, file=calls)
    with tempfile.NamedTemporaryFile("r") as seen, open(options.log_file, "w") as log:
        subprocess.run(options.command, env={**os.environ, "SIM_COUNTERS": seen.name}, check=False)
        log.write("==PROF== Connected to process 1\n")
        if settings.get("denied"):
            log.write("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n")
        else:
            launches = [json.loads(line) for line in seen]
            write_table(log, options.metrics.split(","), launches, settings.get("bias", {}))


if __name__ == "__main__":
    main()
