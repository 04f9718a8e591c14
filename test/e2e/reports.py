"""Helpers that make ncu reports to diagnose: captures from an H100, and small made-up ones."""

import csv
import io
import json

from harness import ROOT, SondeCase

CAPTURES = ROOT / "test" / "fixtures" / "ncu"
EXAMPLES = CAPTURES / "h100-examples.csv"
DURATION = "gpu__time_duration.sum"
COMPUTE = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
MEMORY = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
DRAM = "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"


def as_csv(rows, quoting=csv.QUOTE_ALL, **dialect):
    text = io.StringIO()
    csv.writer(text, quoting=quoting, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def raw_page(*launches):
    """Each launch is a pair of a kernel's name and its metrics, which are in base units."""
    names = list(dict.fromkeys(name for _, metrics in launches for name in metrics))
    units = ["ns" if name == DURATION else "" for name in names]
    rows = [
        [index, kernel, *(metrics.get(name, "n/a") for name in names)]
        for index, (kernel, metrics) in enumerate(launches)
    ]
    return as_csv([["ID", "Kernel Name", *names], ["", "", *units], *rows])


def captured(*kernels):
    header, units, *rows = csv.reader(EXAMPLES.read_text().splitlines())
    name = header.index("Kernel Name")
    return [header, units, *(row for row in rows if row[name].split("(")[0] in kernels)]


def faults(launch):
    """Returns the ids of the launch's bottlenecks, which the JSON calls faults."""
    return [finding["id"] for finding in launch["findings"] if finding["kind"] == "fault"]


class ReportCase(SondeCase):
    def launches(self, report, *options, **more):
        path = self.write("report", report) if isinstance(report, (str, bytes)) else report
        process = self.sonde("diagnose", path, "--json", *options, **more)
        self.assertEqual(process.returncode, 0, process.stderr)
        return json.loads(process.stdout)["launches"]

    def launch(self, report, *options):
        (only,) = self.launches(report, *options)
        return only
