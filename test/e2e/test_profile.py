"""sonde profile -- COMMAND, hot lines and timelines, and a spec's own program."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from harness import FAULTY_LINES, ROOT, SONDE, SPECS
from programs import (
    ADD,
    FIXED,
    LINGER,
    PRODUCT,
    SLOW,
    TRANSPOSE,
    ProfileCase,
    samples_page,
    source_page,
)
from reports import DURATION, captured, faults
from simulated import STAND_IN_NCU

NVIDIA_SAMPLES = os.environ.get("SONDE_NVIDIA_SAMPLES")
OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"


def names(profile):
    return [launch["kernel"].split("(")[0].split("<")[0] for launch in profile["launches"]]


def option(command, name):
    words = shlex.split(command)
    return words[words.index(name) + 1]


class Programs(ProfileCase):
    def test_the_kernels_that_hold_the_time(self):
        app = self.program(
            *[f"{ADD} 9000", f"{PRODUCT} 500000", f"{FIXED} 10"] * 3, then="echo own"
        )
        profile = self.profile("--json", "--", app, "a b", "$(x)", "--json")
        self.assertEqual(json.loads(self.process.stdout), profile)
        self.assertEqual(names(profile), [PRODUCT])
        (finding,) = profile["launches"][0]["findings"]
        self.assertEqual(finding["id"], "compute_bound")
        self.assertIn("pipe_tensor", finding["evidence"][0]["metric"])
        self.assertEqual([each["total_ns"] for each in profile["kernels"]], [1500000, 27000, 30])
        commands = (self.directory / "commands.txt").read_text().splitlines()
        self.assertEqual(
            [shlex.split(each)[-3:] for each in commands], [["a b", "$(x)", "--json"]] * 2
        )
        self.assertEqual(option(commands[1], "--set"), "full")
        self.assertEqual((self.directory / "survey.out").read_text(), "own\n")
        self.assertTrue((self.directory / "report.ncu-rep").exists())
        again = self.sonde("diagnose", "--json", self.directory / "report.csv")
        self.assertEqual(json.loads(again.stdout)["launches"], profile["launches"])

    def test_a_typical_launch_of_each_in_few_passes(self):
        small, large = f"{ADD} 100", f"{ADD} 400000"
        app = self.program(*[small] * 50, f"{SLOW} 900000", small, large, f"{PRODUCT} 500000")
        profile = self.profile("--", app)
        passes = [
            (option(each, "--launch-skip"), option(each, "--launch-count"))
            for each in profile["ncu_commands"][1:]
        ]
        self.assertEqual(passes, [("0", "2"), ("51", "1")])
        self.assertEqual(profile["launches"][2]["findings"][0]["id"], "dram_bound")
        self.assertRegex(self.said, r"\b52\b.{1,20}405\.1 us.{1,5}22\.4%")
        fix = re.escape(profile["launches"][0]["findings"][0]["fixes"][0]["fix"][:20])
        self.assertRegex(
            (self.directory / "report.md").read_text(), rf"\| 2\d% \| 1 \| bank_conflicts \|.*{fix}"
        )

    def test_choosing_kernels(self):
        app = self.program(f"{PRODUCT} 900000", f"{SLOW} 100", f"{FIXED} 50", f"{ADD} 800000")
        self.assertEqual(
            names(self.profile("--kernel", "_slow.const", "--", app)), ["bank_conflicts_slow"]
        )
        profile = self.profile("--top", 1, "--max-launches", 2, "--", app)
        self.assertEqual((names(profile), len(profile["kernels"])), ([PRODUCT], 2))
        self.assertIn("bank_conflicts_slow", self.process.stdout)
        self.assertRegex(profile["message"], r"\b2\b")
        profile = self.refused(rf"--kernel.*\b4\b.*{PRODUCT}", "--kernel", "zzz", "--", app)
        self.assertEqual(profile["problem"], "no_kernels")

    def test_a_program_that_launches_otherwise_the_second_time(self):
        once = f'[ -e ran ] || echo {SLOW} 999999 >>"$SIM_COUNTERS"; touch ran'
        profile = self.profile("--", self.program(f"{SLOW} 5", then=once))
        self.assertEqual(names(profile), ["bank_conflicts_slow"])
        skips = [option(each, "--launch-skip") for each in profile["ncu_commands"][1:]]
        self.assertEqual((skips, profile["problem"]), (["1", "0"], None))
        self.assertIn("bank_conflicts_slow", profile["message"])

    def test_it_keeps_its_environment_but_gets_no_models_key(self):
        env = {
            "HF_TOKEN": "kept",
            "API_KEY": "secret",
            "OPENAI_API_KEY": "secret",
            "LC_ALL": "C.UTF-8",
        }
        self.profile("--", self.program(SLOW, then="env; cat"), env=env, stdin="typed")
        seen = (self.directory / "report.out").read_text()
        self.assertTrue("HF_TOKEN=kept" in seen and "LC_ALL=C.UTF-8" in seen)
        self.assertNotRegex(seen, "secret|typed")

    def test_words_that_are_not_utf8_reach_the_program_unchanged(self):
        self.profile("--", self.program(SLOW, then='printf %s "$1"'), os.fsdecode(b"caf\xe9"))
        self.assertEqual((self.directory / "report.out").read_bytes(), b"caf\xe9")


class Mishaps(ProfileCase):
    def assert_problem(self, problem, status, data, *arguments, **more):
        """`data` is a pattern for the names, numbers or options that the message must hold."""
        self.profile("--json", *arguments, status=status, **more)
        profile = json.loads(self.process.stdout)
        self.assertEqual(profile["problem"], problem)
        # A path holds digits and words of its own, which must not satisfy the pattern.
        self.assertRegex(re.sub(r"/\S*sonde-test-\S+( \d+%h)?", "", profile["message"]), data)
        self.assertIn(
            profile["message"].split()[-1][-20:], self.process.stderr.replace("\n       ", "")
        )
        return profile

    def test_each_has_its_own_problem(self):
        app, denied = self.program(SLOW), {"ncu": {"denied": True}}
        self.assert_problem("no_ncu", 3, "SONDE_NCU", "--", app, env={"SONDE_NCU": "/none"})
        missing = self.assert_problem("no_program", 2, r"\./gone", "--", "./gone")
        self.write("gone", "")
        plain = self.assert_problem("no_program", 2, r"\./gone", "--", "./gone")
        self.assertNotEqual(plain["message"], missing["message"])
        self.assert_problem("no_program", 2, "gone.*PATH", "--", "gone")
        self.assertFalse(self.directory.exists())
        profile = self.assert_problem("no_permission", 3, "SYS_ADMIN", "--", app, gpu=denied)
        self.assertEqual(profile["launches"], [])
        broken = {"ncu": {"log": ["==ERROR== Failed to initialize the profiler: LibraryNotLoaded"]}}
        self.assert_problem("ncu_failed", 3, "LibraryNotLoaded", "--", app, gpu=broken)
        faulted = {"ncu": {"log": ["==ERROR== LaunchFailed"]}}
        self.assert_problem("crashed", 1, "compute-sanitizer", "--", app, gpu=faulted)
        self.assert_problem("no_kernels", 2, "survey.out", "--", self.program())
        crash = self.program(then=r"printf 'last \033[2Jwords !'; kill -SEGV $$")
        self.assert_problem("crashed", 1, r"(?s)\b11\b.*last .\[2Jwords", "--", crash)
        self.assertIn("last ?[2Jwords", self.process.stderr)

    def test_what_ran_before_a_failure_is_still_diagnosed(self):
        app = self.program(SLOW, then="exit 37")
        profile = self.assert_problem("crashed", 1, r"\b37\b", "--", app)
        self.assertEqual(faults(profile["launches"][0]), ["bank_conflicts"])

    def test_stopping_early_excuses_only_the_kill(self):
        self.profile("--stop-early", "--", self.program(SLOW, then="kill -KILL $$"))
        app = self.program(SLOW, then="exit 37")
        self.assert_problem("crashed", 1, r"\b37\b", "--stop-early", "--", app)

    def test_what_ran_before_a_hang_is_still_diagnosed(self):
        app = self.program(SLOW, then="[ -e ran ] || { touch ran; sleep 100; }")
        profile = self.assert_problem("hung", 1, "--stop-early", "--time-limit", 3, "--", app)
        self.assertEqual(names(profile), ["bank_conflicts_slow"])
        self.assertEqual(option(profile["ncu_commands"][1], "--kill"), "yes")

    def test_a_report_that_was_written_counts_though_each_pass_is_late(self):
        app = self.program(SLOW, then="sleep 100")
        for options in ((), ("--stop-early",)):
            profile = self.assert_problem(
                "hung", 1, r"\b1 s", "--time-limit", 1, *options, "--", app
            )
            self.assertEqual(names(profile), ["bank_conflicts_slow"])

    def test_nothing_outlives_the_deadline_or_the_program(self):
        hang = self.program(then=f"{LINGER}; sleep 100")
        self.assert_problem("hung", 1, r"\b2 s.*--time-limit", "--time-limit", 2, "--", hang)
        self.profile("--", self.program(SLOW, then=LINGER))
        self.assert_all_gone(self.folder / "pids")

    def test_nothing_outlives_sonde(self):
        app, pids = self.program(then=f"{LINGER}; sleep 100"), self.folder / "pids"
        for number, status in ((signal.SIGINT, 1), (signal.SIGKILL, -9)):
            pids.write_text("")
            with subprocess.Popen(
                [SONDE, "profile", "--", app],
                cwd=self.folder,
                env=self.environment(gpu={"ncu": {}}),
                stderr=subprocess.DEVNULL,
            ) as process:
                while len(pids.read_text().split()) < 2 and process.poll() is None:
                    time.sleep(0.02)
                process.send_signal(number)
            self.assertEqual(process.returncode, status)
            self.assert_all_gone(pids)

    def test_bad_usage(self):
        self.refused("KERNEL.cu.* --")
        self.refused(r"train\.py.* --\W", "python", "train.py")
        self.refused("--grid", "--grid", 4, "--", "true")
        self.refused("--device", "--device", 1, "--", "true")
        self.refused("--top", "--top", 4, "k.cu")
        self.refused("--old-.*--against", "--old-grid", 4, "k.cu")
        self.refused("--fail-if-slower.*--against", "--fail-if-slower", 4, "k.cu")
        self.refused(r"oops\(", "--kernel", "oops(", "--", "true")


class LinesAndTimelines(ProfileCase):
    seen = {}  # noqa: RUF012

    def launch(self, symbol, stem, **pages):
        gpu = {"ncu": {"pages": {stem: pages}}}
        profile = self.profile("--verbose", "--", self.program(symbol), gpu=gpu)
        return profile["launches"][0]

    def timeline(self, stem, **rows):
        header, _, row = captured(stem)
        duration_ns = float(row[header.index(DURATION)])
        return self.launch(stem, stem, samples=samples_page(duration_ns, **rows))["timeline"]

    def test_lines_are_tied_to_findings(self):
        launch = self.launch(SLOW, "bank_conflicts_slow", source=TRANSPOSE)
        self.assertEqual(
            [
                (each["line"], each["share_pct"], each["stall"], each["findings"])
                for each in launch["hot_lines"]
            ],
            [(13, 69, "mio", ["bank_conflicts"]), (9, 30, "long_sb", []), (14, 1, None, [])],
        )
        self.assertEqual(launch["hot_lines"][1]["text"], 'tile[y][x] = in[i]; // "a","b",')
        self.assertIn("k.cu:13: out[j] = tile[x][y];", self.said)
        pages = {"ncu": {"pages": {"bank_conflicts_slow": {"source": TRANSPOSE}}}}
        again = self.sonde("diagnose", "--json", self.directory / "report.ncu-rep", gpu=pages)
        self.assertEqual(json.loads(again.stdout)["launches"], [launch])

    def example(self, name):
        """Each example is profiled only once, and the tests of this class share the result."""
        if name not in self.seen:
            self.seen[name] = self.profile("--", self.program(f"{name}_slow")), self.said
        profile, self.said = self.seen[name]
        return profile["launches"][0]

    def test_in_each_capture_the_faulty_line_is_the_hottest(self):
        for name, words in FAULTY_LINES.items():
            with self.subTest(name):
                lines = self.example(name)["hot_lines"]
                self.assertIn(words, lines[0]["text"])
                for share in ("share_pct", "caused_pct"):
                    self.assertAlmostEqual(sum(line[share] for line in lines), 100, delta=1)

    def test_large_rates_are_written_out(self):
        self.assertRegex(
            self.example("imbalance")["reasoning"], r" \d{4,5} GFLOP/s.* \d{4} FLOP/byte"
        )

    def test_divergence_is_blamed_on_the_paths(self):
        (finding,) = self.example("divergence")["findings"]
        self.assertIn("(0.5f + PATH / 16.0f)", finding["lines"][0]["text"])

    def test_a_wait_in_a_queue_counts_for_the_line_that_fills_it(self):
        lines = self.example("bank_conflicts")["hot_lines"][:2]
        self.assertEqual(
            [(each["line"], each["caused_pct"], each["share_pct"]) for each in lines],
            [(13, 75.5, 21.9), (9, 19, 72.5)],
        )
        self.assertEqual(self.said.count("= tile[threadIdx.x][threadIdx.y + i];"), 2)
        self.assertRegex(self.said, r"75\.5% bank_conflicts\.cu:13.* 21\.9%")

    def test_an_inlined_instruction_counts_once_and_for_its_caller(self):
        launch = self.example("atomics")
        lines = launch["hot_lines"] + launch["findings"][0]["lines"]
        self.assertEqual({Path(line["file"]).name for line in lines}, {"atomics.cu"})
        self.assertEqual((lines[0]["line"], lines[0]["share_pct"]), (6, 47.5))

    def test_an_instruction_listed_twice_under_one_line_counts_once(self):
        """The result is the same whether or not the line's totals include the repeat."""
        once = self.launch(SLOW, "bank_conflicts_slow", source=TRANSPOSE)
        for times in (1, 2):
            rows = re.findall(r'(?s)".*?"\n', TRANSPOSE)
            page = "".join(rows[:3])
            for line, instruction in zip(rows[3::2], rows[4::2]):
                place, totals = line.split('"-","-"')
                totals = re.sub(r"\d+", lambda count, by=times: str(by * int(count[0])), totals)
                page += f'{place}"-","-"{totals}{instruction * 2}'
            twice = self.launch(SLOW, "bank_conflicts_slow", source=page)
            self.assertEqual(twice, once)

    def test_captured_timelines(self):
        for name, share_pct, active_pct in (("imbalance", 88, 11), ("tail_effect", 50, 5)):
            tail = self.example(name)["timeline"]["tail"]
            self.assertEqual(tail["finding"], name)
            self.assertAlmostEqual(tail["share_pct"], share_pct, delta=2)
            self.assertAlmostEqual(tail["active_pct"], active_pct, delta=1)
        launch = self.example("bank_conflicts")
        means = {id: sum(row["pct"]) / 60 for id, row in launch["timeline"]["rows"].items()}
        dram = (
            launch["roofline"]["dram_bytes_per_s"] / launch["roofline"]["memory_roof_bytes_per_s"]
        )
        self.assertIsNone(launch["timeline"]["tail"])
        self.assertGreater(means["active"], 95)
        self.assertAlmostEqual(means["dram"], 100 * dram, delta=3)

    def test_samples_that_show_no_sm_at_work_are_not_plotted(self):
        self.assertIsNone(self.timeline("healthy_fma", active=[1e-9] * 50))

    def test_a_finding_about_instructions_blames_their_line(self):
        page = source_page(
            "k",
            (3, "x = in[i];", "LDG.E R2, [R4]", 900, 0, 0, 900, 0),
            (4, "atomicAdd(p, x);", "@P0 REDG.E.ADD.F32 [R2], R5", 100, 0, 0, 0, 0),
        )
        finding = self.launch("atomics_slow", "atomics_slow", source=page)["findings"][0]
        self.assertEqual(
            (finding["id"], [each["line"] for each in finding["lines"]]), ("atomics", [4])
        )

    def test_a_tail_is_called_out(self):
        timeline = self.timeline(
            "imbalance_slow", active=[1] * 30 + [0.12] * 90, dram=[50] * 30 + [0] * 90
        )
        self.assertEqual(
            timeline["tail"], {"share_pct": 75, "active_pct": 12, "finding": "imbalance"}
        )
        self.assertEqual(timeline["rows"]["dram"]["pct"], [50] * 15 + [0] * 45)
        self.assertIn(f"|{'#' * 15}{'-' * 45}|", self.process.stdout)
        rules = json.loads((ROOT / "templates/diagnosis/rules.json").read_text())["rules"]
        (cause,) = (rule["tail_cause"] for rule in rules if rule["id"] == "imbalance")
        self.assertIn(cause, (self.directory / "report.md").read_text())

    def test_an_even_launch_has_none(self):
        for active in ([0.3] + [1] * 97 + [0.5, 0.1], [1] * 12 + [0] * 4):
            self.assertIsNone(self.timeline("healthy_fma", active=active)["tail"])
        self.assertIn(
            " 12% ",
            self.timeline("small_grid_slow", active=[0.12] * 50)["summary"],
        )
        self.assertIsNone(self.timeline("healthy_fma", active=[1] * 4))


@unittest.skipUnless(NVIDIA_SAMPLES and shutil.which("ncu"), "it needs ncu and its samples")
class WithRealNcu(ProfileCase):
    def test_a_report_that_ncu_made(self):
        report = next(Path(NVIDIA_SAMPLES).glob("*/transposeCoalesced.ncu-rep"))
        real = {"ncu": {"real": {"ncu": shutil.which("ncu"), "report": str(report)}}}
        profile = self.profile("--", self.program("_Z18transposeCoalescedPfS_ii"), gpu=real)
        (launch,) = profile["launches"]
        self.assertIn("= tile[threadIdx.x]", launch["findings"][0]["lines"][0]["text"])
        self.assertEqual(
            (launch["timeline"]["tail"], max(launch["timeline"]["rows"]["active"]["pct"])),
            (None, 100),
        )
        for command in profile["ncu_commands"]:
            words = ["ncu", "--force-overwrite", *shlex.split(command)[1:-1], "true"]
            said = subprocess.run(words, capture_output=True, text=True, check=False)
            self.assertNotIn("--help", said.stdout + said.stderr)


class SpecPrograms(ProfileCase):
    GPU = {"ncu": {"pages": {"bank_conflicts_slow": {"source": TRANSPOSE}}}}  # noqa: RUF012

    def spec(self, run, *targets):
        return self.write("specs/spec.json", {"run": run, "targets": targets})

    def test_the_example(self):
        self.program(f"{FIXED} 1000", f"{SLOW} 3000", then='echo "$@" >>seen', name="matmul")
        run = self.recorded("run", SPECS / "with-program.json", gpu=self.GPU)
        self.assertEqual(run.status, 0, run.stdout)
        self.assertEqual((self.folder / "seen").read_text(), "2048\n" * 2)
        self.assert_near(run, "actual_boost_clock_mhz", 1530, 0.005)
        self.assertRegex(
            run.results["bottleneck_diagnosis"],
            r"memory.*bank_conflicts.*k.cu:13.*tile\[32\]\[33\]",
        )
        self.assertRegex(run.results["memory_hierarchy_analysis"], r"DRAM.{1,9}48\.4%.*93\.9%")
        self.assertEqual(
            (run.results["tensor_core_utilization"], run.results["warp_efficiency"]), (0, 100)
        )
        self.assertEqual(run.results[OCCUPANCY], run.evidence["program"]["values"][OCCUPANCY])
        self.assertTrue(80 < run.results[OCCUPANCY] < 100)
        self.assertRegex(run.target(OCCUPANCY)["reasoning"], "bank_conflicts_slow.* 75%")
        replay = self.recorded("replay", run.directory)
        self.assertEqual((replay.status, replay.output.read_bytes()), (0, run.output.read_bytes()))

    def test_metrics_are_the_programs_and_attributes_the_cards(self):
        targets = [
            "dram__bytes_read",
            "launch__nonsense",
            "launch__sm_count",
            "Tensor core util (%)",
        ]
        run = self.recorded("run", self.spec(str(self.program(PRODUCT)), *targets), gpu=self.GPU)
        self.assertEqual([run.results[name] for name in targets[:3]], [102684416, None, 46])
        self.assertGreater(run.results[targets[3]], 80)

    def test_hardware_is_probed_without_the_program_and_a_copy_asks_before_it_starts_one(self):
        run = self.recorded(
            "run", self.spec("./app", "sm_count", "bottleneck_diagnosis"), gpu=self.GPU
        )
        self.assertEqual(
            (run.status, run.results), (1, {"sm_count": 46, "bottleneck_diagnosis": None})
        )
        self.assertEqual(run.evidence["program"]["problem"], "no_program")
        self.assertIn("./app", run.target("bottleneck_diagnosis")["reasoning"])
        self.program(SLOW, then="touch ran")
        copy = shutil.copytree(run.directory, self.folder / "copy")
        for _ in range(2):
            self.assertIn("--run-program", self.sonde("resume", copy, gpu=self.GPU).stdout)
        self.assertEqual(self.recorded("replay", "--live", run.directory, gpu=self.GPU).status, 1)
        self.assertFalse((self.folder / "ran").exists())
        resumed = self.sonde("resume", copy, "--run-program", gpu=self.GPU)
        self.assertEqual(self.sonde("resume", run.directory, gpu=self.GPU).returncode, 0)
        self.assertEqual(resumed.returncode, 0, resumed.stdout)
        self.assertNotIn("not " + str(run.output), self.sonde("resume", run.directory).stderr)
        self.assertIn("bank_conflicts", run.results["bottleneck_diagnosis"])

    def test_without_counters_or_a_run_key(self):
        for run_key, gpu, problem, data in (
            (str(self.program(SLOW)), {"ncu": {"denied": True}}, "no_permission", "SYS_ADMIN"),
            ("app | tee log", self.GPU, "no_program", "|"),
            (None, self.GPU, None, '"run"'),
        ):
            run = self.recorded("run", self.spec(run_key, "warp_efficiency", "sm_count"), gpu=gpu)
            self.assertEqual(list(run.results.values()), [None, 46])
            self.assertEqual((run.evidence.get("program") or {}).get("problem"), problem)
            self.assertIn(data, run.target("warp_efficiency")["reasoning"])

    def test_a_page_that_cannot_be_read_is_reported(self):
        garbled = """[ "$1" = --import ] && grep -q '"full": true' "$2" &&
            { printf 'garbled\\n"row"\\n'; exit; }"""
        ncu = self.write("ncu", f'#!/bin/sh\n{garbled}\nexec {STAND_IN_NCU} "$@"\n')
        ncu.chmod(0o755)
        spec = self.spec(str(self.program(SLOW)), OCCUPANCY)
        run = self.recorded("run", spec, gpu=self.GPU, env={"SONDE_NCU": str(ncu)})
        self.assertEqual((run.status, run.results), (1, {OCCUPANCY: None}))
        self.assertIn(".ncu-rep", run.evidence["program"]["message"])
        self.assertIn(".ncu-rep", run.target(OCCUPANCY)["reasoning"])

    def test_plan_shows_the_command_and_starts_nothing(self):
        self.program(then="touch ran", name="specs/my app")
        self.program(name="here")
        for run, command, found in (
            ("my app", ["specs/my app"], True),
            ("here -n 'a b' c\\ d \"\"", ["./here", "-n", "a b", "c d", ""], True),
            (["sh", "-c", "a | b", 7], ["sh", "-c", "a | b", "7"], True),
            ("N=4 ./here", ["env", "N=4", "./here"], True),
            ("./gone", ["./gone"], False),
            ("it's", None, False),
            ({"path": "x"}, None, False),
        ):
            spec = self.spec(run, "warp_efficiency").relative_to(self.folder)
            program = json.loads(self.sonde("plan", "--json", spec).stdout)["program"]
            self.assertEqual((program["command"], program["found"]), (command, found))
            self.assertIn(
                shlex.join(command) if command else '"run"',
                self.sonde("plan", spec).stdout,
            )
        self.assertFalse((self.folder / "ran").exists())
