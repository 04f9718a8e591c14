"""sonde must read the same numbers from every format, locale and encoding of an ncu report."""

import csv
import os
import unittest
from pathlib import Path

from reports import COMPUTE, DURATION, MEMORY, ReportCase, as_csv, faults, raw_page

TRUTH = (1234500, 12.5, 88.25)
SAMPLES = os.environ.get("SONDE_NCU_SAMPLES")
NVIDIA_SAMPLES = os.environ.get("SONDE_NVIDIA_SAMPLES")
CURRENT = ("Duration", "Compute (SM) Throughput", "Memory Throughput")


def figures(launch):
    return launch["duration_ns"], launch["compute_sol_pct"], launch["memory_sol_pct"]


def details(values=("1,234.50", "12.50", "88.25"), unit="us", labels=CURRENT, **dialect):
    lines = [*zip(labels, (unit, "%", "%"), values), ("Memory Throughput", "Gbyte/s", "700")]
    header = ["ID", "Kernel Name", "Section Name", "Metric Name", "Metric Unit", "Metric Value"]
    rows = [["0", 'k<1, "2">(float *, int)', "Speed Of Light", *line] for line in lines]
    return as_csv([header, *rows], **dialect)


def text_page(duration="1,234.50", compute="12.50", memory="88.25"):
    rule = "    " + "-" * 23 + " " + "-" * 11 + " " + "-" * 12
    lines = zip(CURRENT, ("us", "%", "%"), (duration, compute, memory))
    return "\n".join(
        [
            "[7] app@127.0.0.1",
            "  k(float *) (64, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 0, CC 9.0",
            "    Section: GPU Speed Of Light Throughput",
            rule,
            f"    {'Metric Name':23} Metric Unit Metric Value",
            rule,
            *(f"    {name:23} {unit:>11} {value:>12}" for name, unit, value in lines),
            rule,
            "",
        ]
    )


class Forms(ReportCase):
    def assert_truth(self, forms):
        for name, report in forms.items():
            with self.subTest(name):
                self.assertEqual(figures(self.launch(report)), TRUTH)

    def test_pages_and_labels(self):
        export = f"ID,0\nFunction Name,k\n{DURATION} [us],1234.5\n{COMPUTE} [%],12.5\n"
        self.assert_truth(
            {
                "details": details(),
                "text": text_page(),
                "raw": raw_page(("k", dict(zip((DURATION, COMPUTE, MEMORY), TRUTH)))),
                "export": f"\ufeff{export}{MEMORY} [%],88.25 {{132}}\n",
                "2020": details(unit="usecond", labels=("Duration", "SM [%]", "Memory [%]")),
                "2021": details(labels=("Duration", "Compute (SM) [%]", "Memory [%]")),
                "milliseconds": details(("1.2345", "12.5", "88.25"), "ms"),
                "seconds": details(("0.0012345", "12.5", "88.25"), "second"),
            }
        )

    def test_the_locale_is_decided_for_the_whole_file(self):
        self.assert_truth(
            {
                "German": details(("1.234.500", "12,50", "88,25"), "ns"),
                "French": details(("1\u202f234,50", "12,50", "88,25")),
                "Swedish text": text_page("1 234,50", "12,50", "88,25"),
                "Swiss": details(("1'234.50", "12.50", "88.25")),
                "Indian": details(("12,34,500", "12.50", "88.25"), "ns"),
                "one cell retyped": details(("1,234.50", "12,5", "88.25")),
                "semicolons": details(("1234,5", "12,5", "88,25"), delimiter=";"),
            }
        )
        for duration, compute in (("93.461", "12,50"), ("93,461", "12.50")):
            launch = self.launch(details((duration, compute, "n/a"), "ns"))
            self.assertEqual(figures(launch), (93461, 12.5, None))

    def test_columns_added_or_moved_by_a_script(self):
        for page in (details(), raw_page(("k", dict(zip((DURATION, COMPUTE, MEMORY), TRUTH))))):
            rows = list(csv.reader(page.splitlines()))
            indexed = [[index - 1 if index else "", *row] for index, row in enumerate(rows)]
            self.assert_truth(
                {
                    "an index": as_csv(indexed),
                    "an index, bare": as_csv(indexed, quoting=csv.QUOTE_MINIMAL),
                    "reversed": as_csv(row[::-1] for row in rows),
                }
            )

    def test_encodings_and_program_output(self):
        noise = 'a,b,"c\n==PROF== Profiling "k" - 0: 0%...hello\n...100%\n==WARNING== odd, this\n'
        for form in (details(), text_page()):
            windows = form.replace("\n", "\r\n")
            self.assert_truth(
                {
                    "UTF-16": windows.encode("utf-16"),
                    "big-endian": ("\ufeff" + windows).encode("utf-16-be"),
                    "BOM": windows.encode("utf-8-sig"),
                    "mixed in": noise.encode() + b"\xff\n" + form.encode() + b"done, 1, 2\n",
                }
            )

    def test_what_is_absent_is_null_and_its_rules_are_not_checked(self):
        for absent in ("n/a", "(!) n/a", "nan", "-", ""):
            launch = self.launch(details(("1,234.50", "12.50", absent)))
            self.assertEqual(figures(launch), (1234500, 12.5, None))
            self.assertEqual((launch["category"], launch["findings"]), (None, []))
        commands = {each["id"]: each["command"] for each in launch["not_checked"]}
        self.assertIn("--clock-control none", commands["uncoalesced"])
        self.assertIn("--section SourceCounters", commands["uncoalesced"])

    def test_ncus_estimates_in_either_spelling(self):
        for label in ("Est. Speedup", "Estimated Speedup"):
            launch = self.launch(f"{text_page()}\n    OPT   {label}: 21.5%\n          Do better.\n")
            (rule,) = launch["ncu_rules"]
            self.assertEqual((rule["est_speedup_pct"], rule["text"]), (21.5, "Do better."))
        self.assertEqual(launch["findings"], [])
        self.assertIn("bank_conflicts", [rule["id"] for rule in launch["not_checked"]])

    def test_a_source_page_gives_hot_lines_and_counts_each_sample_once(self):
        samples = "Warp Stall Sampling (All Samples)"
        rows = [
            ["File Path", "/src/k.cu"],
            ["Line No", "Source", "Address", "Source", samples, "stall_long_sb", "stall_wait"],
            ["3", "int i = 0;", "-", "-", "25", "0", "25"],
            ["4", "x = a[i];", "-", "-", "75", "70", "5"],
            ["", "", "0x10", "LDG", "75", "70", "5"],
        ]
        lines = self.launch(as_csv(rows))["hot_lines"]
        self.assertEqual([(each["line"], each["share_pct"]) for each in lines], [(4, 75), (3, 25)])
        self.assertIn("long", lines[0]["stall"])

    def test_a_file_without_launches_is_explained(self):
        for report, words in {
            "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n": "SYS_ADMIN",
            "==WARNING== No kernels were profiled.\n": "--target-processes",
            "==ERROR== LibraryNotLoaded\n": "LibraryNotLoaded",
            "==PROF== Connected\n": "-o FILE",
            "": ".ncu-rep",
            "name,age\nx,3\n": ".ncu-rep",
        }.items():
            process = self.sonde("diagnose", self.write("report", report), "--json")
            self.assertEqual((process.returncode, process.stdout), (2, ""))
            self.assertIn(words, process.stderr)

    def test_an_error_beside_a_table_is_passed_on(self):
        process = self.sonde("diagnose", "-", stdin="==ERROR== LaunchFailed\n" + details())
        self.assertEqual(process.returncode, 0)
        self.assertIn("LaunchFailed", process.stderr)

    def test_a_binary_report_goes_through_ncu(self):
        report = self.write("-k.ncu-rep", b"NVR\0\1\2\3")
        self.write("page", details())
        ncu = self.write("ncu", f"#!/bin/sh\ncat '{self.folder}/page'\n")
        ncu.chmod(0o755)
        (launch,) = self.launches(report, env={"SONDE_NCU": str(ncu)})
        self.assertEqual(figures(launch), TRUTH)
        process = self.sonde("diagnose", report, env={"SONDE_NCU": "/nonexistent"})
        self.assertEqual(process.returncode, 3)
        self.assertIn("SONDE_NCU", process.stderr)


class OtherPeoplesReports(ReportCase):
    @unittest.skipUnless(SAMPLES, "SONDE_NCU_SAMPLES names no folder")
    def test_each_gives_what_its_index_says(self):
        index = (Path(SAMPLES) / "INDEX.tsv").read_text().splitlines()
        for row in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE):
            path = Path(SAMPLES) / row["file"]
            with self.subTest(row["file"]):
                if row["launches"] == "0":
                    self.assertEqual(self.sonde("diagnose", path).returncode, 2)
                    continue
                launches = self.launches(path)
                if row["launches"] != "?":
                    self.assertEqual(len(launches), int(row["launches"]))
                    cells = [row["duration_ns"], row["compute_sol_pct"], row["memory_sol_pct"]]
                    expected = tuple(float(cell) if cell else None for cell in cells)
                    self.assertEqual(figures(launches[0]), expected)

    @unittest.skipUnless(NVIDIA_SAMPLES, "SONDE_NVIDIA_SAMPLES names no folder")
    def test_the_pairs_that_come_with_ncu(self):
        for fault, pair in {
            "uncoalesced": ("addConstDouble3", "addConstDouble"),
            "bank_conflicts": ("transposeCoalesced", "transposeNoBankConflicts"),
            "fp64": ("sobelDouble", "sobelFloat"),
        }.items():
            paths = (next(Path(NVIDIA_SAMPLES).glob(f"*/{name}.ncu-rep")) for name in pair)
            (slow,), (fixed,) = map(self.launches, paths)
            self.assertEqual(faults(slow)[0], fault)
            self.assertNotIn(fault, faults(fixed))
