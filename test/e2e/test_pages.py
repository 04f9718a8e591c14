"""What a person reads: report.md, report.html as a real browser lays it out, and the terminal."""

import html
import json
import os
import pty
import re
import shutil
import subprocess
import unittest
from contextlib import suppress
from xml.etree import ElementTree

from harness import CORE, ROOT, SONDE, mentions, table_in
from mock_model import MockModel, conclude, run_probe
from programs import SLOW, TRANSPOSE, ProfileCase, samples_page, source_page
from reports import DURATION, EXAMPLES, raw_page
from simulated import HOSTILE_3090

NASTY = "</title></svg></pre><img src=x onerror=alert(1)> [a](http://b) ![c](d) `e` *f* | \x1b[2J"
CORE_RECORDING = ROOT / "test" / "fixtures" / "h100-core"
CHROMIUM = shutil.which("chromium")
# This script measures each page that is loaded in a frame, and prints the measurements as JSON.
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
    position: [...document.querySelectorAll("iframe")].indexOf(frame),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scrolled: [...page.querySelectorAll(".scroll")].filter(box => box.scrollWidth > box.clientWidth)
      .map(box => box.innerText),
    clipped: words.filter(outside).map(word => word.textContent),
    smallest: Math.min(...words.map(word => 12 * word.closest("svg").getScreenCTM().a)),
    foreign: page.querySelectorAll("script, img, a, link, iframe, [src], [onerror]").length,
    figures: [...page.querySelectorAll("figure")].map(each => each.textContent),
    paper: style.backgroundColor, ink: style.color, text: page.body.innerText,
  });
  document.getElementById("out").textContent = JSON.stringify(seen);
}
</script><pre id="out"></pre>"""


def items_in(section):
    """The items of a Markdown list, as pairs of the bold lead and the text after it."""
    return re.findall(r"(?m)^- \*\*(.*?)\*\*: (.*)$", section)


def rows_of(run):
    """The report's table of results. A row has the value, the status, the reported values and,
    in the report of a long run, the methods and how far they differ."""
    return {row[0]: row[1:] for row in table_in(run.report.results) if row[0] != "target"}


def figures_in(text):
    return re.findall(r"(?<![\w.])\d+(?:\.\d+)?", text)


class PageCase(ProfileCase):
    def recording(self):
        return self.recorded("replay", ROOT / "examples" / "h100")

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
    def test_it_gives_the_values_their_reasoning_and_the_limits(self):
        run = self.recorded("replay", CORE_RECORDING)
        report = run.report
        self.assertEqual(
            rows_of(run)["l2_cache_size_kb"], ["52328 KiB", "verified", "51200 (driver)"]
        )
        reasoning = run.target("dram_read_bandwidth_gbps")["reasoning"]
        self.assert_mentions(reasoning, "0.3%", "3%")
        self.assert_mentions(report.methods, reasoning)
        self.assert_mentions(report.results, "51.1 MiB")
        self.assert_rate_shown(run, "3207.7", "3352.3", "95.7")
        self.assertEqual([name for name in run.results if mentions(report.problems, name)], [])
        self.assert_mentions(report.problems, "verified")
        self.assertLess(len("".join(report)), 20000)

    def assert_rate_shown(self, run, *rate_limit_and_percent):
        shown = [figures_in(text) for _, text in items_in(run.report.results)]
        self.assertIn(list(rate_limit_and_percent), shown)

    def test_a_run_of_everything_is_a_few_pages_too(self):
        run = self.recording()
        text, page = ((run.directory / name).read_text() for name in ("report.md", "report.html"))
        repeated_heads = "".join(re.findall(r"(?m)^### .*\n\n\| target .*\n.*\n", text)[1:])
        rows, targets = rows_of(run), run.evidence["targets"]
        self.assertLess((len(text) - len(repeated_heads)) / len(rows), 200)
        self.assertCountEqual(rows, targets)
        for name, target in targets.items():
            methods = re.findall(r"(\w+) ([\d.]+)", rows[name][3])
            self.assertEqual(len(methods), len(target["estimates"]), name)
            for (method, value), estimate in zip(methods, target["estimates"]):
                self.assertEqual(method, estimate["method"])
                self.assertAlmostEqual(float(value) / estimate["value"], 1, delta=1e-4)
            self.assertIn(target["reasoning"], html.unescape(page))
        self.assertEqual(rows["l2_cache_size_kb"][4], "0.06% / 3%")
        self.assertEqual(
            re.findall(r"(?m)^\*\*(\w+)\*\*$", run.report.methods),
            ["actual_boost_clock_mhz", "l2_cache_size_kb", "sm_count"],
        )
        self.assertEqual(
            {
                (name, why)
                for names, why, _ in table_in(run.report.checks)
                for name in names.split(", ")
            },
            {(name, check["why"]) for name in targets for check in targets[name]["cross_checks"]},
        )
        # This limit uses the clock at which the probe ran, which had risen above the measured one.
        self.assert_rate_shown(run, "33580", "33896", "99.1")

    def test_a_long_run_is_grouped_by_part_and_opens_with_a_diagram(self):
        run = self.recording()
        text = (run.directory / "report.md").read_text()
        parts = json.loads((ROOT / "templates/report/parts.json").read_text())["parts"]
        for title, names in parts.items():
            table = text.partition(f"### {title}\n")[2].partition("\n#")[0]
            shown = re.findall(r"(?m)^\| (\w+) \|", table)[1:]
            self.assertEqual(shown, [name for name in names if name in run.results], title)
        self.assertLess(text.index("(chip.svg)"), text.index("\n## "))
        pictured = (ROOT / "docs" / "chip.svg").read_text()
        self.assertEqual((run.directory / "chip.svg").read_text(), pictured, "run make examples")
        diagram = ElementTree.parse(run.directory / "chip.svg").getroot()
        lines = {"".join(each.itertext()) for each in diagram}
        self.assertLess({"132 SMs", "51.1 MiB", "690 cycles", "3240 GB/s read"}, lines)
        self.assertFalse((self.measure(["sm_count"]).directory / "chip.svg").exists())

    def test_the_diagram_counts_one_partition_in_the_singular(self):
        self.assertIn(
            "1</tspan> partition<",
            (self.recorded("run", "--all").directory / "chip.svg").read_text(),
        )

    def test_many_problems_are_all_named_and_their_cause_comes_first(self):
        run = self.measure(
            ["nonsense"], "--all", gpu={"time_share": 0.5, "slice_us": 500, "l2_bytes": 120 << 20}
        )
        rows, problems = rows_of(run), run.report.problems
        self.assertLess((run.directory / "report.md").stat().st_size / len(rows), 290)
        unverified = {name for name, row in rows.items() if row[1] != "verified"}
        self.assertGreater(len(unverified), 40)
        self.assertEqual(unverified - set(re.findall(r"\w+", problems)), set())
        names, text = items_in(problems)[0]
        self.assertRegex(names, r"^l2_cache_size_kb\b")
        self.assertRegex(text, r"^disputed\b")
        self.assert_mentions(text, run.target("l2_cache_size_kb")["estimates"][2]["summary"])
        self.assertEqual(run.target("peak_fp32_tflops")["estimates"][0]["state"], "unsteady")
        self.assertRegex(rows["peak_fp32_tflops"][3], r"fma_chains [\d.]+ \((unsteady|noisy)\)")
        self.assertRegex(run.report.results, r"\*\*FP32[^*]*disputed")
        # A derived quantity runs no kernel, so it must not remark that it was run again.
        self.assertNotIn("remark", run.conclusion("fp32_ridge_point"))

    def test_a_verified_value_may_be_listed_among_the_problems(self):
        name, need = "dram_read_bandwidth_gbps", "l2_cache_size_kb"
        noisy = [{"kind": kind, "noise": 0.2} for kind in ("chase_atomic", "chase_global")]
        run = self.measure([name], gpu={"bias": noisy})
        self.assertEqual(rows_of(run)[name][1], "verified")
        self.assertRegex(run.report.problems, rf"\*\*{need}\b[^*]*\*\*: disputed\.")
        self.assertRegex(run.report.problems, rf"\*\*[^*]*{need}[^*]*disputed[^*]*\*\*: {name}\.")

        run = self.measure([name], gpu={"read_gbps": 400, "memory_clock_mhz": 11636})
        (failed,) = (each for each in run.target(name)["cross_checks"] if not each["holds"])
        text = dict(items_in(run.report.problems))[name]
        self.assertRegex(text, r"^verified\b.*\b(399|400)\.\d{,3},")
        self.assert_mentions(text, failed["why"])
        self.assertEqual(table_in(run.report.checks)[0], [name, failed["why"], "failed"])

    def test_a_brief_report_gives_the_reasons_that_decided(self):
        metric, best = "dram__bytes_read.sum.per_second", "dram_bandwidth_gbps"
        gpu = {"ncu": {"bias": {metric: 0.8}}, "lies": {"bus_bits": 64}}
        gpu["faults"] = [{"kind": "write", "fault": "wrong_proof"}]
        run = self.measure([metric], "--all", gpu=gpu)
        rows = rows_of(run)
        self.assertRegex(rows[metric][4], r"^20(\.\d+)?% / 4%$")
        self.assertIs(run.target(best)["lower_bound"], True)
        self.assertRegex(rows[best][0], r"^\D+ 8\d\d\b", "a bound is marked before its figure")
        self.assertRegex(
            dict(items_in(run.report.problems))[best], r"^measured\b.*dram_write_bandwidth_gbps"
        )
        self.assertEqual(rows["device__attribute_fb_bus_width"][2], "320 (nvml); 64 (driver)")
        self.assertRegex(run.stdout, r"fb_bus_width +320 bits +reported +64\n")
        self.assertFalse(mentions(run.stdout, run.target("gpu_temp_c")["reasoning"]))

    def test_with_no_experiment_nothing_is_called_clean(self):
        idle = self.measure(["sm_count"], "--time-limit", 0.001)
        self.assertEqual((idle.events("observation"), idle.evidence["ended"]), ([], "time_limit"))
        self.assert_mentions(idle.report.opening, "time_limit")
        # The first sentences of these sections vouch for the checks in a run that had kernels.
        clean = self.measure(["sm_count"])
        for section in ("environment", "checks"):
            assurance = getattr(clean.report, section).strip().partition(". ")[0]
            self.assertFalse(mentions(getattr(idle.report, section), assurance), section)

    def test_what_only_a_model_vouches_for_is_listed_among_the_problems(self):
        run = self.recorded("replay", ROOT / "examples" / "model-written")
        (names,) = (text for lead, text in items_in(run.report.problems) if "model" in lead)
        self.assertCountEqual(names.rstrip(".").split(", "), run.results)

    def test_findings_and_problems(self):
        gpu = {**HOSTILE_3090, "bias": [{"kind": "fma", "factor": 1.4}]}
        run = self.measure([*CORE, "nonsense"], gpu=gpu)
        report = run.report
        self.assertEqual(set(re.findall(r"\*\*(\w+)\*\*", report.environment)), run.found)
        self.assertEqual(
            re.findall(r"\*\*(\w+)\*\*: (\w+)\.", report.problems),
            [("peak_fp32_tflops", "disputed"), ("nonsense", "failed")],
        )
        self.assertRegex(report.checks, r"\| peak_fp32_tflops \| .* \| failed \|")
        replay = self.recorded("replay", run.directory)
        for name in ("report.md", "report.html"):
            self.assertEqual(
                (replay.directory / name).read_text(), (run.directory / name).read_text()
            )

    def test_text_from_users_and_models_is_escaped(self):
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
        seen.sort(key=lambda view: view["position"])  # frames load in any order
        for view in seen:
            self.assertEqual((view["overflow"], view["clipped"], view["foreign"]), (0, [], 0))
            self.assertEqual(view["scrolled"], [])
            self.assertGreater(view["smallest"], 8.5)
            paper, ink = (sum(map(int, re.findall(r"\d+", view[key]))) for key in ("paper", "ink"))
            self.assertGreater((ink - paper) if dark else (paper - ink), 500)
        return seen

    def test_a_run_and_a_diagnosis(self):
        run = self.recording()
        self.sonde("diagnose", EXAMPLES, "--html", "page.html")
        pages = (run.directory / "report.html", self.folder / "page.html")
        run_view, _, diagnosis_view, _ = self.inspect(*pages, dark=False)
        # Each chart is known by the data that it shows.
        for view, *shown in (
            (run_view, "curve_loads", "51.05 MiB"),  # the latency curve
            (run_view, "FLOP/byte", "3300 GB/s"),  # the roofline
            (run_view, "3352.3", "96.6%"),  # the rates against their limits
            (run_view, "bank_ring", "bank_ladder"),  # the bank conflicts
            (run_view, "fp32_latency_cycles", "+0.08%"),  # how the estimates converged
            (diagnosis_view, "long scoreboard", "85.1%"),  # the stall reasons
        ):
            charts = [each for each in view["figures"] if all(part in each for part in shown)]
            self.assertTrue(charts, shown)
        agreed = next(each for each in run.events("verdict") if each["verdict"] == "agreed")
        hypothesis = run.events("action")[0]["hypothesis"]
        self.assert_mentions(run_view["text"], hypothesis, "__global__", "agreed", agreed["text"])
        launch = json.loads(self.sonde("diagnose", EXAMPLES, "--json").stdout)["launches"][0]
        self.assert_mentions(diagnosis_view["text"], launch["findings"][0]["fixes"][0]["fix"])

    def test_untrusted_text_is_escaped_and_dark_mode_is_legible(self):
        pages = (self.nasty_run().directory, self.nasty_profile())
        seen = self.inspect(*(directory / "report.html" for directory in pages), dark=True)
        for view in seen:
            self.assertIn("</svg></pre><img src=x onerror=alert(1)>", view["text"])
        has_timeline = [any("(us)" in each for each in view["figures"]) for view in seen]
        self.assertEqual(has_timeline, [False, False, True, True])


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
            self.on_a_terminal(LANG="C.UTF-8"), "(?s)\x1b\\[32mverified.*•••.*curve_loads"
        )
        piped = self.sonde("replay", CORE_RECORDING).stdout
        for text in (self.on_a_terminal(NO_COLOR="1"), piped):
            self.assertTrue(text.isascii() and "\x1b" not in text)
            self.assertRegex(text, r"(?s)\*\*\*.*64 MiB.*51\.1 MiB.*FLOP/byte.*\b20\b.*3303 GB/s")

    def test_quiet(self):
        run = self.measure(["sm_count"], "--quiet")
        self.assertEqual((run.stdout, run.stderr, run.results), ("", "", {"sm_count": 46}))
        run = self.measure(["sm_count", "nonsense"], "-q")
        self.assertEqual((run.status, run.stdout), (1, ""))
        self.assert_mentions(run.stderr, "nonsense", "failed", run.target("nonsense")["reasoning"])
        self.assertFalse(mentions(run.stderr, run.target("sm_count")["reasoning"]))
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
        as_text = self.sonde("diagnose", report).stdout
        self.assert_mentions(self.sonde("diagnose", report, "--html", "out").stdout, as_text)
        self.assertRegex((self.folder / "out").read_text(), r"<title>[^<]*r\.html")
        for arguments in (("--html", report), ("--html", "--json"), ("--html", "gone/x.html")):
            self.assertEqual(self.sonde("diagnose", report, *arguments).returncode, 2)
        self.assertIn("Kernel Name", report.read_text())
