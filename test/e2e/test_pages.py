"""report.html, report.md and the terminal."""

import html
import json
import os
import pty
import re
import shutil
import subprocess
import unittest
from contextlib import suppress

from harness import CORE, ROOT, SONDE
from mock_model import MockModel, conclude, run_probe
from programs import SLOW, TRANSPOSE, ProfileCase, samples_page, source_page
from reports import DURATION, EXAMPLES, raw_page
from simulated import HOSTILE_3090

NASTY = "</title></svg></pre><img src=x onerror=alert(1)> [a](http://b) ![c](d) `e` *f* | \x1b[2J"
CORE_RECORDING = ROOT / "test" / "fixtures" / "h100-core"
CHROMIUM = shutil.which("chromium")
# Loads each page at a phone's width and a desk's, and prints what the browser made of it.
INSPECTOR = """<body><script>
const seen = [];
function inspect(frame) {
  const page = frame.contentDocument, style = frame.contentWindow.getComputedStyle(page.body);
  page.querySelectorAll("details").forEach(each => each.open = true);
  const words = [...page.querySelectorAll("svg text")];
  const outside = word => {
    const own = word.getBoundingClientRect(), box = word.closest("svg").getBoundingClientRect();
    return own.left < box.left - 1 || own.right > box.right + 1 || own.top < box.top - 1;
  };
  seen.push({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scrolled: [...page.querySelectorAll(".scroll")].filter(box => box.scrollWidth > box.clientWidth)
      .map(box => box.innerText),
    clipped: words.filter(outside).map(word => word.textContent),
    smallest: Math.min(...words.map(word => 12 * word.closest("svg").getScreenCTM().a)),
    foreign: page.querySelectorAll("script, img, a, link, iframe, [src], [onerror]").length,
    figures: [...page.querySelectorAll("figcaption")].map(each => each.textContent),
    paper: style.backgroundColor, ink: style.color, text: page.body.innerText,
  });
  document.getElementById("out").textContent = JSON.stringify(seen);
}
</script><pre id="out"></pre>"""


def section_of(text, title):
    return text.split(f"## {title}")[1].split("\n## ")[0]


def table_in(text, title):
    lines = [line for line in section_of(text, title).splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[1:]]


class PageCase(ProfileCase):
    def recording(self):
        return self.recorded("replay", ROOT / "examples" / "h100").directory

    def nasty_run(self):
        quantity, probes = "shmem_latency_cycles", ("shared_ring", "shared_list")
        calls = [run_probe(quantity, probe, hypothesis=NASTY) for probe in probes]
        server = MockModel(self, calls, [conclude(quantity, *probes, reasoning=NASTY)], "Done.")
        gpu = {"name": NASTY}
        return self.measure(
            [quantity, "sm_count", NASTY], *server.options(), "--max-steps", 3, gpu=gpu
        )

    def nasty_profile(self):
        source = source_page("k", (1, NASTY + " ```", "LDS", 9, 9, 9, 0, 0))
        samples = samples_page(320100, active=[1] * 20 + [0.2] * 20, dram=[50] * 40)
        gpu = {"ncu": {"pages": {"bank_conflicts_slow": {"source": source, "samples": samples}}}}
        self.profile("--", self.program(SLOW), NASTY + "\n```\n# x", gpu=gpu)
        return self.directory


class Markdown(PageCase):
    def test_it_tells_the_story(self):
        text = (self.recorded("replay", CORE_RECORDING).directory / "report.md").read_text()
        for part in (
            "| l2_cache_size_kb | 52328 KiB | verified | 51200 (driver) |",
            "2 methods agree within 0.3%, where 3% is allowed",
            "L2: 51.1 MiB",
            "- **DRAM read**: 3207.7 of 3352.3 GB/s (95.7%)",
            "Every target is verified",
        ):
            self.assertIn(part, text)
        self.assertLess(len(text), 20000)

    def test_a_run_of_everything_is_a_few_pages_too(self):
        directory = self.recording()
        text, page = ((directory / name).read_text() for name in ("report.md", "report.html"))
        self.assertLess(len(text), 17000)
        rows = {row[0]: row[1:] for row in table_in(text, "What was found")}
        targets = json.loads((directory / "evidence.json").read_text())["targets"]
        self.assertEqual(list(rows), list(targets))
        for name, target in targets.items():
            methods = re.findall(r"(\w+) ([\d.]+)", rows[name][3])
            self.assertEqual(len(methods), len(target["estimates"]), name)
            for (method, value), estimate in zip(methods, target["estimates"]):
                self.assertEqual(method, estimate["method"])
                self.assertAlmostEqual(float(value) / estimate["value"], 1, delta=1e-4)
            self.assertIn(target["reasoning"], html.unescape(page))
        self.assertEqual(rows["l2_cache_size_kb"][4], "0.18% / 3%")
        self.assertEqual(
            re.findall(r"(?m)^\*\*(\w+)\*\*$", section_of(text, "How each")),
            ["actual_boost_clock_mhz", "l2_cache_size_kb", "sm_count"],
        )
        self.assertEqual(
            {
                (name, why)
                for names, why, _ in table_in(text, "What was cross")
                for name in names.split(", ")
            },
            {(name, check["why"]) for name in targets for check in targets[name]["cross_checks"]},
        )
        # This card's clock had risen a step since it was measured.
        self.assertIn("**shared memory**: 33616 of 33706 GB/s (99.7%)", text)

    def report(self, targets, *arguments, gpu):
        self.run_ = self.measure(targets, *arguments, gpu=gpu)
        text = (self.run_.directory / "report.md").read_text()
        rows = {row[0]: row[1:] for row in table_in(text, "What was found")}
        return text, rows, section_of(text, "What is in doubt")

    def test_many_doubts_are_all_named_and_their_cause_comes_first(self):
        gpu = {"time_share": 0.5, "slice_us": 500}
        text, rows, doubts = self.report(["nonsense"], "--all", gpu=gpu)
        self.assertLess(len(text), 24000)
        doubted = {name for name, row in rows.items() if row[1] != "verified"}
        self.assertGreater(len(doubted), 40)
        self.assertEqual(doubted - set(re.findall(r"\w+", doubts)), set())
        self.assertRegex(doubts, r"^\s*- \*\*l2_cache_size_kb.*: disputed.* curve_loads \(the last")
        self.assertRegex(rows["peak_fp32_tflops"][3], r"fma_chains [\d.]+ \(unsteady\)")
        self.assertIn("**FP32, disputed**", text)
        self.assertNotIn("run again", self.run_.target("fp32_ridge_point")["reasoning"])

    def test_a_verified_value_may_be_in_doubt(self):
        name = "dram_read_bandwidth_gbps"
        noisy = [{"kind": kind, "noise": 0.2} for kind in ("chase_atomic", "chase_global")]
        _, rows, doubts = self.report([name], gpu={"bias": noisy})
        self.assertEqual(rows[name][1], "verified")
        self.assertIn("**l2_cache_size_kb (not a target)**: disputed.", doubts)
        self.assertIn(f"Built on l2_cache_size_kb, whose status is disputed**: {name}.", doubts)
        text, _, doubts = self.report([name], gpu={"read_gbps": 400, "memory_clock_mhz": 11636})
        self.assertRegex(
            doubts, rf"{name}\*\*: verified.* A cross-check fails.*value=400\.\d{{,3}},"
        )
        self.assertEqual(table_in(text, "What was cross")[0][::2], [name, "failed"])

    def test_a_brief_report_gives_the_reasons_that_decided(self):
        metric, best = "dram__bytes_read.sum.per_second", "dram_bandwidth_gbps"
        gpu = {"ncu": {"bias": {metric: 0.8}}, "lies": {"bus_bits": 64}}
        gpu["faults"] = [{"kind": "write", "fault": "wrong_proof"}]
        _, rows, doubts = self.report([metric], "--all", gpu=gpu)
        self.assertRegex(rows[metric][4], r"^20(\.\d+)?% / 4%$")
        self.assertRegex(rows[best][0], "^at least 8")
        self.assertRegex(
            doubts, rf"{best}\*\*: measured, as a lower bound.*write\w+ was not measured"
        )
        self.assertEqual(rows["device__attribute_fb_bus_width"][2], "320 (nvml); 64 (driver)")
        self.assertRegex(self.run_.stdout, r"fb_bus_width +320 bits +reported +64\n")
        self.assertNotIn("gpu_temp_c (reported)", self.run_.stdout)

    def test_with_no_experiment_nothing_is_called_clean(self):
        text, _, _ = self.report(["sm_count"], "--time-limit", 0.001, gpu={})
        self.assertIn("The run did not finish (time_limit).", text)
        self.assertNotRegex(text, "found no lock|was checked")

    def test_what_only_a_model_vouches_for_is_a_doubt(self):
        run = self.recorded("replay", ROOT / "examples" / "model-written")
        doubts = section_of((run.directory / "report.md").read_text(), "What is in doubt")
        names = re.search(r"no template checked\*\*: (.*)\.", doubts)[1].split(", ")
        self.assertCountEqual(names, run.results)

    def test_findings_and_doubts(self):
        gpu = {**HOSTILE_3090, "bias": [{"kind": "fma", "factor": 1.4}]}
        run = self.measure([*CORE, "nonsense"], gpu=gpu)
        text = (run.directory / "report.md").read_text()
        found, doubts = section_of(text, "The environment"), section_of(text, "What is in doubt")
        self.assertEqual(set(re.findall(r"\*\*(\w+)\*\*", found)), run.found)
        self.assertEqual(
            re.findall(r"\*\*(\w+)\*\*: (\w+)\.", doubts),
            [("peak_fp32_tflops", "disputed"), ("nonsense", "failed")],
        )
        self.assertRegex(text, r"\| peak_fp32_tflops \| .* \| failed \|")
        replay = self.recorded("replay", run.directory)
        for name in ("report.md", "report.html"):
            self.assertEqual(
                (replay.directory / name).read_text(), (run.directory / name).read_text()
            )

    def test_others_words_stay_text(self):
        run = self.nasty_run()
        for directory in (run.directory, self.nasty_profile()):
            text = (directory / "report.md").read_text()
            self.assertIn(r"&lt;img src=x onerror=alert(1)&gt; \[a\](http\://b)", text)
            prose = re.sub(r"(?ms)^(`{3,})\n.*?^\1$", "", text)
            self.assertNotRegex(prose, r"<|(?<!\\)[`\[]|\n# x")
            self.assertNotIn("\x1b", text + (directory / "report.html").read_text())
        self.assertNotIn("\x1b", run.stdout + run.stderr + self.said)


@unittest.skipUnless(CHROMIUM, "chromium is not installed")
class Browser(PageCase):
    def inspect(self, *pages, dark):
        frames = "".join(
            f'<iframe src="{page.as_uri()}" width="{width}" onload="inspect(this)"></iframe>'
            for page in pages
            for width in (360, 1200)
        )
        process = subprocess.run(
            [
                CHROMIUM,
                *("--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"),
                *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
                f"--user-data-dir={self.folder}/chromium",
                f"--blink-settings=preferredColorScheme={int(not dark)}",
                "--dump-dom",
                self.write("inspector.html", INSPECTOR + frames).as_uri(),
            ],
            capture_output=True,
            text=True,
            timeout=120,
            check=True,
        )
        seen = json.loads(
            html.unescape(re.search(r'<pre id="out">(.*?)</pre>', process.stdout, re.DOTALL)[1])
        )
        self.assertEqual(len(seen), 2 * len(pages))
        for view in seen:
            self.assertEqual((view["overflow"], view["clipped"], view["foreign"]), (0, [], 0))
            self.assertEqual(view["scrolled"], [])
            self.assertGreater(view["smallest"], 8.5)
            paper, ink = (sum(map(int, re.findall(r"\d+", view[key]))) for key in ("paper", "ink"))
            self.assertGreater((ink - paper) if dark else (paper - ink), 500)
        return seen

    def test_a_run_and_a_diagnosis(self):
        self.sonde("diagnose", EXAMPLES, "--html", "page.html")
        seen = self.inspect(self.recording() / "report.html", self.folder / "page.html", dark=False)
        figures = {figure for view in seen for figure in view["figures"]}
        for title in (
            "Latency",
            "Roofline",
            "Rates against",
            "Bank",
            "How the estimates",
            "What its warps",
        ):
            self.assertTrue(any(figure.startswith(title) for figure in figures), title)
        text = " ".join(view["text"] for view in seen)
        for part in ("Hypothesis", "__global__", "Verdict: agreed", "Fixes, in order"):
            self.assertIn(part, text)

    def test_others_words_stay_text_in_the_dark(self):
        pages = (self.nasty_run().directory, self.nasty_profile())
        seen = self.inspect(*(directory / "report.html" for directory in pages), dark=True)
        for view in seen:
            self.assertIn("</svg></pre><img src=x onerror=alert(1)>", view["text"])
        self.assertEqual(sum("Timeline" in view["figures"] for view in seen), 2)


class Terminal(PageCase):
    def on_a_terminal(self, **variables):
        ours, theirs = pty.openpty()
        command = [SONDE, "replay", CORE_RECORDING]
        environment = {**self.environment(), **variables}
        shown = b""
        with subprocess.Popen(
            command, cwd=self.folder, env=environment, stdout=theirs, stderr=theirs
        ):
            os.close(theirs)
            with open(ours, "rb", buffering=0) as screen, suppress(OSError):
                while chunk := screen.read(4096):
                    shown += chunk
        return shown.decode()

    def test_colour_and_plots(self):
        self.assertRegex(
            self.on_a_terminal(LANG="C.UTF-8"), "(?s)\x1b\\[32mverified.*Latency curve.*•••"
        )
        piped = self.sonde("replay", CORE_RECORDING).stdout
        for text in (self.on_a_terminal(NO_COLOR="1"), piped):
            self.assertTrue(text.isascii() and "\x1b" not in text)
            self.assertRegex(text, r"(?s)\*\*\*.*64 MiB.*L2: 51.1 MiB.*ridge at 20")

    def test_quiet(self):
        run = self.measure(["sm_count"], "--quiet")
        self.assertEqual((run.stdout, run.stderr, run.results), ("", "", {"sm_count": 46}))
        run = self.measure(["sm_count", "nonsense"], "-q")
        self.assertEqual((run.status, run.stdout), (1, ""))
        self.assertIn("nonsense (failed)", run.stderr)
        self.profile(
            "-q",
            "--",
            self.program(SLOW),
            gpu={"ncu": {"pages": {"bank_conflicts_slow": {"source": TRANSPOSE}}}},
        )
        self.assertEqual(self.process.stderr, "")

    def test_where_a_page_goes(self):
        report = self.write("r.html", raw_page(("k", {DURATION: 5})))
        self.assertTrue(self.sonde("diagnose", "--html", EXAMPLES).stdout.startswith("<!DOCTYPE"))
        self.assertIn("1 launch", self.sonde("diagnose", report, "--html", "out").stdout)
        self.assertIn("Diagnosis of r.html", (self.folder / "out").read_text())
        for arguments in (("--html", report), ("--html", "--json"), ("--html", "gone/x.html")):
            self.assertEqual(self.sonde("diagnose", report, *arguments).returncode, 2)
        self.assertIn("Kernel Name", report.read_text())
