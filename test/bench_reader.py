"""Measures the time and the memory that sonde needs to diagnose a 200 MB report. It fails if either
is above the limit that the docs promise. It needs no GPU."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, SONDE, base_environment

SIZE, LIMIT_S, LIMIT_TIMES = 200_000_000, 5, 3
CAPTURE = ROOT / "test" / "fixtures" / "ncu" / "h100-examples.csv"
# ncu's full set has about 2000 metrics. The capture keeps only those that the rules use, so this
# many made-up ones are added to it.
OTHER_METRICS = 2000


def quoted(*cells):
    return ",".join(f'"{cell}"' for cell in cells) + "\n"


def raw_page(header, units, rows):
    others = [f"unit__counter{number}.sum" for number in range(OTHER_METRICS)]
    yield quoted(*header, *others) + quoted(*units, *[""] * OTHER_METRICS)
    lines = [quoted(*row[1:], *["1,234.56"] * OTHER_METRICS) for row in rows]
    for index in range(SIZE):
        yield f'"{index}",' + lines[index % len(lines)]


def details_page(header, units, rows):
    name = header.index("Kernel Name")
    yield quoted("ID", "Kernel Name", "Section Name", "Metric Name", "Metric Unit", "Metric Value")
    for index in range(SIZE):
        row = rows[index % len(rows)]
        cells = (each for each in zip(header, units, row) if "__" in each[0])
        yield "".join(quoted(index, row[name], "All", *each) for each in cells)


def measure(page, path):
    header, units, *rows = csv.reader(CAPTURE.read_text().splitlines())
    with path.open("w") as file:
        for piece in page(header, units, rows):
            file.write(piece)
            if file.tell() >= SIZE:
                break
    began = time.perf_counter()
    command = [SONDE, "diagnose", path, "--json"]
    process = subprocess.Popen(command, env=base_environment(), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{page.__name__} was not read")
    return time.perf_counter() - began, 1024 * usage.ru_maxrss / path.stat().st_size


def main():
    within = True
    for page in (raw_page, details_page):
        with tempfile.TemporaryDirectory() as folder:
            seconds, times = measure(page, Path(folder) / "report.csv")
        print(f"{page.__name__:17}{seconds:6.2f} s, and {times:.2f} times its size in memory")
        within = within and seconds <= LIMIT_S and times <= LIMIT_TIMES
    print(
        f"200 MB exports: {'within' if within else 'OVER'} {LIMIT_S} s and {LIMIT_TIMES} times.\n"
    )
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
