"""What sonde must reach on a real GPU, where both make test-gpu and make bench check it."""

import re
import statistics

LEAST_INSTRUCTIONS, LEAST_QUANTITIES = 250, 100
# Results for each cycle and SM at compute capability 9.0, from the table of arithmetic throughput
# in the CUDA programming guide. docs/instructions.md explains its rows that are not here.
HOPPER_RATES = {
    r"(add|sub|mul|fma)\.r.(\.ftz|\.sat)?\.f32": 128,
    r"(add|sub|mul|fma)\.r.\.f64": 64,
    r"(rcp|rsqrt|lg2|ex2|sin|cos)\.approx\.ftz\.f32": 16,
    r"(mul|mad)\.lo\.[su]32": 64,
    r"(shl|shr)\.[bsu]32|(min|max)\.[suf]32|lop3\.b32": 64,
    r"(brev|popc|clz|bfind)\.[bsu]32": 16,
    r"shfl\..*": 32,
    r"redux\..*": 16,
    r"cvt\.(f64\.f32|rn\.f64\.[su]32|rzi\.[su]64\.f32)": 16,
}


def count_verified(rows):
    return sum(row["status"] == "verified" for row in rows)


def timed_targets(evidence):
    return {name: each for name, each in evidence["targets"].items() if "tolerance_pct" in each}


def off_the_documented_rate(table):
    """The instructions that are over 3% from NVIDIA's rate, and the patterns with no row."""
    misses = {}
    for pattern, rate in HOPPER_RATES.items() if table["architecture"] == 90 else ():
        rows = [row for row in table["instructions"] if re.fullmatch(pattern, row["ptx"])]
        if not rows:
            misses[pattern] = None
        for row in rows:
            if abs((row.get("per_cycle_per_sm") or 0) - rate) > 0.03 * rate:
                misses[row["ptx"]] = row.get("per_cycle_per_sm")
    return misses


def disagreements(evidences):
    """The values of each timed quantity that some run lacks, or has further from the runs' median
    than the quantity's tolerance."""
    found = {}
    for name, first in timed_targets(evidences[0]).items():
        values = [each["targets"].get(name, {}).get("value") for each in evidences]
        if None in values:
            found[name] = values
            continue
        middle = statistics.median(values)
        if max(abs(value - middle) for value in values) > middle * first["tolerance_pct"] / 100:
            found[name] = values
    return found
