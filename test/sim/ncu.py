#!/usr/bin/env -S python3 -S
"""A stub for ncu that works on the simulated GPU. It takes only the options that sonde gives it.

This file prints the counters of sonde's own probes, which it works out from each probe's declared
workload. ncu_reports.py handles the commands that write or import a report.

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

PEAK = ".avg.pct_of_peak_sustained_elapsed"


def counters(launch):
    kind, operations, seconds = launch["kind"], launch["operations"], launch["ns"] / 1e9
    hops = operations * launch["records"]
    missed = kind == "chase_global" and launch["footprint"] > launch["l2_bytes"]
    read = {"read": operations, "copy": operations / 2}.get(kind, 32 * hops * missed)
    written = {"write": operations, "copy": operations / 2}.get(kind, 0)
    pins = launch["memory_mhz"] * 1e6 * launch["bus_bits"] / 4
    fmas = operations / 2 * (kind == "fma")
    newest = launch["architecture"] >= 100
    dram, tensor = ("dram__bytes_op", "subpipe") if newest else ("dram__bytes", "op")
    return {
        "gpu__time_duration.sum": (launch["ns"], "ns"),
        f"{dram}_read.sum": (read, "byte"),
        f"{dram}_write.sum": (written, "byte"),
        f"{dram}_read.sum.per_second": (read / seconds, "byte/s"),
        f"{dram}_write.sum.per_second": (written / seconds, "byte/s"),
        f"gpu__compute_memory_throughput{PEAK}": (100 * (read + written) / seconds / pins, "%"),
        f"lts__throughput{PEAK}": (50 * (read + written) / seconds / pins, "%"),
        f"sm__throughput{PEAK}": (100 * fmas / seconds / launch["lane_hz"], "%"),
        f"sm__pipe_tensor_{tensor}_hmma_cycles_active{PEAK}": (60 * (kind == "pipe"), "%"),
        "smsp__thread_inst_executed_per_inst_executed.ratio": (32, ""),
        "smsp__inst_executed_pipe_fma.sum": (fmas / 32, "inst"),
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum": (
            hops * (kind == "chase_l1"),
            "sector",
        ),
        "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum": (
            hops * (launch["ways"] - 1),
            "",
        ),
        "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum": (
            operations / 128 * (kind == "shared_read"),
            "",
        ),
        "device__attribute_max_gpu_frequency_khz": (1e3 * launch["rated_mhz"], ""),
        "device__attribute_max_mem_frequency_khz": (1e3 * launch["rated_memory_mhz"], ""),
        "device__attribute_fb_bus_width": (launch["bus_bits"], ""),
        "device__attribute_total_memory": (launch["memory_bytes"], ""),
        "device__attribute_l2_cache_size": (launch["l2_bytes"], ""),
    }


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
            launches = [counters(json.loads(line)) for line in seen]
            write_table(log, options.metrics.split(","), launches, settings.get("bias", {}))


if __name__ == "__main__":
    main()
