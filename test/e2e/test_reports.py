"""sonde must read the same numbers from every format, locale and encoding of an ncu report."""

import csv
import gzip
import json
import os
import re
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


def prefixed(text, prefix):
    return "".join(prefix(n) + line for n, line in enumerate(text.splitlines(keepends=True)))


PREFIXES = {
    "srun": lambda n: " 3: ",
    "mpirun": lambda n: "[1,0]<stdout>:",
    "a time": lambda n: f"2026-01-05T09:{n // 60 % 60:02}:{n % 60:02}.{n * 37:07}Z ",
    "a job's log": lambda n: f"test\tRun ncu\t2026-01-05T09:00:{n % 60:02}.1Z ",
    "a container": lambda n: "app-1  | ",
    "a quotation": lambda n: "> ",
    "line numbers": lambda n: f"{n + 1:6}\t",
}


def as_people_keep(clean, is_csv):
    """Returns the ways in which a report is saved, each of which must read as the clean one."""
    forms = {name: prefixed(clean, prefix) for name, prefix in PREFIXES.items()}
    half = len(clean) // 2
    outputs = [{"name": "stdout", "text": text} for text in (clean[:half], [clean[half:]])]
    outputs.insert(1, {"name": "stderr", "text": ["a warning\n"]})
    forms["notebook"] = json.dumps({"cells": [{"cell_type": "code", "outputs": outputs}]})
    lines = clean.splitlines(keepends=True)
    forms["Docker's log"] = "".join(json.dumps({"log": line}) + "\n" for line in lines)
    forms["gzip"] = gzip.compress(clean.encode())
    forms["double-spaced"] = clean.replace("\n", "\n\n")
    forms["no last newline"] = clean.rstrip("\n")
    if is_csv:
        forms["a space after each comma"] = clean.replace(",", ", ")
    else:
        forms["no-break spaces"] = clean.replace(" ", "\u00a0")
        forms["tabs"] = re.sub(" {2,}", "\t", clean)
        forms["no indentation"] = re.sub("(?m)^ +", "", clean)
    return forms


class AsPeopleKeepThem(ReportCase):
    def assert_same(self, clean, forms):
        truth = self.launches(clean)
        self.assertTrue(truth[0]["duration_ns"])
        for name, form in forms.items():
            with self.subTest(name):
                self.assertEqual(self.launches(form), truth)

    def test_logs_notebooks_and_new_spacing(self):
        advice = "\n    OPT   Est. Speedup: 21.5%\n          Do better,\n          and soon.\n\n"
        self.assert_same(text_page() + advice, as_people_keep(text_page() + advice, False))
        for clean in (details(), raw_page(("k<1, 2>", {DURATION: "1,234,500", MEMORY: 88.25}))):
            self.assert_same(clean, as_people_keep(clean, True))

    def test_the_lines_of_two_ranks_are_told_apart(self):
        pages = text_page(), text_page("7.00", "1.00", "2.00")
        pairs = enumerate(zip(*(page.splitlines() for page in pages)))
        log = "".join(f"[10:00:{n:02}] 9: {a}\n[10:00:{n:02}] 10: {b}\n" for n, (a, b) in pairs)
        self.assert_same("".join(pages), {"interleaved": log})

    def test_rows_in_any_order_and_titles_in_any_case(self):
        header, *first = csv.reader(details().splitlines())
        second = [["10", *row[1:5], "1.00"] for row in first]
        rows = first + second
        by_metric = sorted(rows[::-1], key=lambda row: row[3])
        mixed_case = [["id", "PROCESS ID", *header[1:]], *([row[0], 7, *row[1:]] for row in rows)]
        snake_case = [title.lower().replace(" ", "_") for title in header]
        self.assert_same(
            as_csv([header, *rows]),
            {
                "sorted": as_csv([header, *by_metric]),
                "capitals": as_csv([[title.upper() for title in header], *rows]),
                "snake case": as_csv([snake_case, *rows], quoting=csv.QUOTE_MINIMAL),
                "mixed case": as_csv(mixed_case, quoting=csv.QUOTE_MINIMAL),
                "spaced separators": as_csv([header, *rows]).replace('","', '", "'),
            },
        )
        twice = self.launches(as_csv([header, *rows, *rows]))
        self.assertEqual([each["duration_ns"] for each in twice], [1234500, 1000] * 2)
        header, units, row = ["ID", "Kernel Name", DURATION], ["", "", "ms"], ["0", "k", "2"]
        self.assert_same(
            as_csv([header, units, row]),
            {
                "units last": as_csv([header, row, units]),
                "an empty row": as_csv([header, [""] * 3, units, row]),
                "capitals": as_csv([[title.upper() for title in header], units, row]),
            },
        )

    def test_a_file_that_ends_inside_a_row_is_refused(self):
        export = f"ID,0\nFunction Name,k\n{COMPUTE} [%],12.50\n{MEMORY} [%],88.25\n"
        raw = raw_page(("k", {MEMORY: 88.25, COMPUTE: 1}))
        notebook = as_people_keep(text_page(), False)["notebook"]
        for clean in (
            text_page(),
            re.sub(" +", " ", text_page()),
            details(),
            raw,
            export,
            notebook,
        ):
            for kept in (1, 2, 4):
                cut = self.write("report", clean[: clean.index("88.25") + kept])
                process = self.sonde("diagnose", cut)
                self.assertEqual(process.returncode, 2, (clean, kept))
                self.assertRegex(process.stderr, "middle of a table's row|cut off")
        whole_row = text_page()[: text_page().index("88.25") + 5]
        self.assertEqual(figures(self.launch(whole_row)), TRUTH)

    def test_a_duration_is_read_only_in_a_known_unit(self):
        header, row = ["ID", "Kernel Name", DURATION], ["0", "k", "2.50"]
        joined = [header, ["", "", "US"], row, ["", "", "ms"], row, ["", "", "\u03bcs"], row]
        times = [each["duration_ns"] for each in self.launches(as_csv(joined))]
        self.assertEqual(times, [2500, 2.5e6, 2500])
        for rows in ([header, row], [header, ["", "", "ticks"], row]):
            process = self.sonde("diagnose", self.write("report", as_csv(rows)))
            self.assertEqual(process.returncode, 2)
            self.assertIn("--print-units", process.stderr)

    def test_a_page_that_a_terminal_or_a_scheduler_has_broken_is_refused(self):
        page = text_page()
        wrapped = re.sub(r"(?m)^(.{40})(?=.)", "\\1\n", page)
        wrapped = re.sub(r"(?m)^(.{40})(?=.)", "\\1\n", wrapped)
        killed = page[: page.index("88.25") + 1] + "\nslurmstepd: error: JOB 7 CANCELLED\n"
        for text, cause in ((wrapped, "40 columns"), (killed, "table's row")):
            process = self.sonde("diagnose", self.write("report", text))
            self.assertEqual(process.returncode, 2)
            self.assertIn(cause, process.stderr)

    def test_a_huge_or_binary_file_is_refused_unread(self):
        for size, cause in ((3 << 30, "larger than the limit"), (900 << 20, "binary data")):
            path = self.write("zeros", "")
            os.truncate(path, size)
            for command in ("diagnose", "replay"):
                process = self.sonde(command, path)
                self.assertEqual(process.returncode, 2)
                self.assertIn(cause, process.stderr)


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
