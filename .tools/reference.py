"""Reads the output of 'sonde list --json' from standard input, and prints docs/reference.md."""

import json
import sys
from typing import Any

SOURCES = {"driver": "the driver", "ncu": "ncu", "nvml": "NVML", "sensors": "NVML, under load"}
HEAD = """# Reference

This page lists every quantity. `make docs` generates it from [templates/](../templates/). Sizes are
binary (`kb` is 1024 bytes). Rates are decimal, and `gbps` is 10^9 **bytes** a second.
A target may also use [other spellings and units](specs.md#names). [Quantities](quantities.md) says
when a value counts as verified, and [Figures](figures.md#results) says which quantities have been
measured on a real GPU."""


def definition(quantity: dict[str, Any]) -> str:
    remarks = {
        "only_when_named": "`--all` leaves it out.",
        "untested_on_hardware": "It has not run on a real GPU.",
    }
    return " ".join([quantity["definition"], *(remarks[key] for key in remarks if quantity[key])])


def measured(quantity: dict[str, Any]) -> list[str]:
    methods = "; ".join(f"`{name}`: {does}" for name, does in quantity["summaries"].items())
    return [f"{quantity['tolerance_pct']}%" if quantity["tolerance_pct"] else "exact", methods]


def derived(_quantity: dict[str, Any]) -> list[str]:
    return []


def reported(quantity: dict[str, Any]) -> list[str]:
    return [", ".join(SOURCES[name] for name in quantity["methods"])]


print(HEAD)
quantities = json.load(sys.stdin)["quantities"]
for kind, title, columns, more in (
    ("measured", "Measured", ["tolerance", "methods"], measured),
    ("derived", "Computed from other quantities", [], derived),
    ("reported", "Reported, because timing cannot show them", ["sources, by preference"], reported),
):
    columns = ["name", "unit", "definition", *columns]
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for each in quantities:
        if each["kind"] == kind:
            cells = [f"`{each['quantity']}`", each["unit"], definition(each), *more(each)]
            print(f"| {' | '.join(cells)} |")
