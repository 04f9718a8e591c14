"""sonde profile with CUPTI: a program's steady state and ranges, and a kernel's first findings."""

import csv
import json
import re
import shlex

from harness import ROOT
from programs import ADD, FIXED, PRODUCT, SLOW, TRANSPOSE, ProfileCase
from reports import captured, faults

TRACED = ROOT / "test" / "sim" / "traced.py"
UNALIGNED = "_ZN7cutlass7Kernel2I52cutlass_75_tensorop_bf16_s1688gemm_256x128_tn_align1EEvi"


class Programs(ProfileCase):
    def traced(self, lines, *options, gpu=None, **more):
        script = self.write("script", "\n".join(lines) + "\n")
        gpu = {"cupti": {}} if gpu is None else gpu
        profile = self.profile(*options, "--", TRACED, script, gpu=gpu, **more)
        self.totals = [(each["launches"], each["total_ns"]) for each in profile["kernels"]]
        self.commands = [shlex.split(each) for each in profile["ncu_commands"]]
        return profile

    def test_a_long_run_is_timed_whole_and_without_ncu(self):
        profile = self.traced([f"{PRODUCT} 3000 8", f"{SLOW} 1000 8", f"{FIXED} 10"] * 15000)
        self.assertEqual(self.totals, [(15000, 45e6), (15000, 15e6), (15000, 15e4)])
        self.assertEqual((profile["timed_by"], profile["idle_pct"]), ("cupti", 0))
        self.assertEqual((len(self.commands), profile["message"]), (1, None))
        self.assertRegex(self.said, r"^share .* 75% 15000 .* compute_bound cuBLAS: matrix product")
        self.assertRegex(self.said, r"0\.2% 15000 .* \(not profiled\) bank_conflicts_fixed ")

    def test_an_autotuners_trials_are_left_out(self):
        shapes = ("5000000 4096", "900000 1024", "200000 256")
        trials = [line for shape in shapes for line in [f"{ADD} 80000", f"{SLOW} {shape}"] * 25]
        steady = [f"{SLOW} 200000 256", f"{FIXED} 100000"] * 20
        for gpu in ({"cupti": {}}, {}):
            for epilogue in ([], [f"{ADD} 5000 7"] * 2, [f"{ADD} 50 7"] * 7):
                profile = self.traced(trials + steady + epilogue, gpu=gpu)
                self.assertEqual(profile["launches"][0]["duration_ns"], 200000)
                self.assertEqual(len(self.totals), 2)
                self.assertAlmostEqual(self.totals[0][1] / self.totals[1][1], 2)
                self.assertIn("per-launch-config", self.commands[-1])
                self.assertIn("--skip 0", profile["message"])
        profile = self.traced(trials + steady, "--skip", 0)
        self.assertEqual(self.totals[0][0], 95)
        self.assertIn(5e6, [each["duration_ns"] for each in profile["launches"]])

    def test_an_earlier_phase_of_other_work_is_not_warm_up(self):
        self.traced([f"{PRODUCT} 9000"] * 30 + [f"{SLOW} 1000"] * 30)
        self.assertEqual(self.totals, [(30, 270000), (30, 30000)])

    def test_a_few_like_launches_after_varied_work_are_no_steady_state(self):
        varied = [line for n in range(1, 99) for line in (f"{PRODUCT} 9000 {n}", f"{ADD} 500 {n}")]
        self.traced(varied + [f"{ADD} 500 7"] * 8)
        self.assertEqual(self.totals, [(98, 882000), (106, 53000)])

    def test_a_launch_outside_the_range_is_not_taken_for_one_of_its_shape(self):
        lines = [f"{SLOW} 5 64", f"{SLOW} 9000 256", "push step", f"{SLOW} 1000 256", "pop"]
        for options in (("--range", "step"), ("--skip", 2)):
            self.assertEqual(self.traced(lines, *options)["launches"][0]["duration_ns"], 1000)

    def test_a_trial_that_is_profiled_by_mistake_is_named_as_one(self):
        trials = [f"{SLOW} 9000 {blocks}" for blocks in range(1000, 1050)]
        steady = [f"{SLOW} 1000 256"] * 20
        self.write("script.again", "\n".join(trials * 2 + steady))
        self.assert_mentions(self.traced(trials + steady)["message"], "1000 blocks", "256")

    def test_launches_before_an_abrupt_exit_are_kept(self):
        profile = self.traced([f"{SLOW} 1000"] * 5 + ["_exit"])
        self.assertEqual((profile["timed_by"], self.totals), ("cupti", [(5, 5000)]))
        self.assert_mentions(profile["message"], "_exit")

    def test_ranges_and_skip(self):
        lines = [
            *(f"{SLOW} 1", "push other", f"{SLOW} 2", "push a step", f"{SLOW} 4", "push inner"),
            *("pop", "start", f"{SLOW} 8", "pop", f"{SLOW} 16", "pop", "stop", f"{SLOW} 32"),
            *("push a step", f"{SLOW} 64", "pop"),
        ]
        for options, total_ns in (
            ((), 24),
            (("--range", "cudaProfilerStart"), 24),
            (("--range", "a step"), 76),
            (("--range", "a step", "--skip", 1), 72),
            (("--skip", 5), 96),
        ):
            profile = self.traced(lines, *options)
            self.assertEqual(self.totals[0][1], total_ns, options)
            self.assertIn("--disable-profiler-start-stop", self.commands[0])
        self.assertEqual(profile["launches"][0]["duration_ns"], 64)
        for options, cause in (
            (("--range", "setp"), '"setp"'),
            (("--skip", 7), r"none of the 7\b"),
        ):
            self.assertRegex(self.traced(lines, *options, status=2)["message"], cause)
        self.assertEqual(self.traced(lines, "--range", "a/b", gpu={})["timed_by"], "ncu")
        for command in self.commands:
            self.assertIn("--nvtx-include=a\\/b/", command)

    def test_a_gpu_that_waits_for_the_host(self):
        self.assertEqual(self.traced([f"{ADD} 2000 1 18000"] * 100)["idle_pct"], 90)
        self.assertRegex(self.said, "no kernel for 90%.*CUDA graph")
        self.assertIn("CUDA graph", (self.directory / "report.md").read_text())
        start_up = [f"{ADD} 2000", f"{ADD} 2000 1 900000000"]
        self.assertEqual(self.traced(start_up + [f"{ADD} 2000 1 500"] * 100)["idle_pct"], 20)
        self.assertNotIn("CUDA graph", self.said)

    def test_ncu_does_the_timing_if_cupti_records_nothing(self):
        profile = self.profile("--", self.program(SLOW), gpu={"cupti": {}})
        self.assertEqual((profile["timed_by"], profile["problem"]), ("ncu", None))
        self.assertEqual(self.traced([f"{SLOW} 5"] * 3, "--max-launches", 2)["timed_by"], "ncu")

    def test_an_unprofiled_kernel_is_named_by_its_operation(self):
        profile = self.traced([f"{SLOW} 900", f"{UNALIGNED} 100"], "--top", 1)
        self.assertIn("cutlass::Kernel2<cutlass_75", profile["kernels"][1]["kernel"])
        self.assertIn("(not profiled) cuBLAS: matrix product", self.said)

    def test_small_kernels_with_one_cause_get_their_advice_together(self):
        copies = [f"triton_poi_fused_mm_t_{index} 30" for index in range(3)]
        others = [f"{SLOW} 800", "triton_poi_fused_addmm_gelu_0 70", f"{UNALIGNED} 40"]
        (advice,) = self.traced(others + copies, "--top", 1)["further_advice"]
        self.assertEqual((advice["id"], advice["share_pct"]), ("pad", 9))
        self.assert_mentions(self.said, "9% of the time", advice["fix"])
        self.assertIn("50304", (self.directory / "report.md").read_text())
        self.assertEqual(self.traced(others, "--top", 1)["further_advice"], [])


def counters(kernel, **changes):
    """Returns what CUPTI would read for a captured kernel."""
    wanted = json.loads((ROOT / "templates/diagnosis/counters.json").read_text())["metrics"]
    header, _, row = captured(kernel)
    return {name: float(cell) for name, cell in zip(header, row) if name in wanted} | changes


class Kernels(ProfileCase):
    # The captured kernels had 512 MiB, which takes seconds to simulate. So the buffer and the bytes
    # that DRAM moves are both this many times smaller.
    shrinking = 128

    def shrunk(self, kernel):
        found = counters(kernel)
        moved = [name for name in found if re.fullmatch(r"dram__bytes_\w+\.sum", name)]
        return found | {name: found[name] / self.shrinking for name in moved}

    def quick(self, *options, launches=("bank_conflicts_slow",), ncu=None, cupti=None, **more):
        self.write("k.cu", "__global__ void bank_conflicts_slow(double *x) { *x = 1; }")
        gpu = {
            "cupti": {"launches": list(map(self.shrunk, launches)), **(cupti or {})},
            "ncu": ncu or {"pages": {"bank_conflicts_slow": {"source": TRANSPOSE}}},
        }
        launch = ("--grid", 4600, "--block", 256, "--arg", f"[{(1 << 26) // self.shrinking}]=0")
        return self.profile("k.cu", *launch, *options, gpu=gpu, **more)

    def test_findings_need_no_ncu(self):
        self.shrinking = 1
        profile = self.quick("--no-lines")
        (launch,) = profile["launches"]
        self.assertEqual((profile["counters_from"], profile["ncu_commands"]), ("cupti", []))
        self.assertEqual((faults(launch), launch["floor"]["bound"]), (["bank_conflicts"], "memory"))
        again = self.sonde("diagnose", "--json", self.directory / "report.csv")
        self.assertEqual(json.loads(again.stdout)["launches"], [launch])
        page = dict(
            zip(*list(csv.reader((self.directory / "report.csv").read_text().splitlines()))[::2])
        )
        self.assertEqual(float(page["profiler__replayer_bytes_mem_accessible.avg"]), 1 << 29)
        self.assertEqual(float(page["launch__grid_size"]), 4600)

    def test_hot_lines_follow_the_findings(self):
        profile = self.quick()
        self.assertEqual(profile["counters_from"], "ncu")
        self.assertEqual(self.process.stdout.count("could save"), 1)
        self.assertRegex(self.said, r"could save.*1\. bank_conflicts At k\.cu:13.*Hot lines")
        self.quick(launches=["barrier_slow"])
        self.assertRegex(self.said, r"1\. barrier.*change the findings.*1\. bank_conflicts")

    def test_the_ceilings_are_measured_after_the_findings(self):
        self.quick("--bytes", 1e6, "--no-lines")
        self.assertFalse((self.directory / "ceilings").exists())
        profile = self.quick("--bytes", 1e6)
        self.assertEqual(profile["timing"]["roofline"]["memory_roof_source"], "measured")
        self.assertRegex(self.said, r"could save.*of the measured ceiling.*Hot lines")

    def test_either_tool_may_fail(self):
        profile = self.quick(ncu={"denied": True})
        self.assertEqual((profile["counters_from"], profile["problem"]), ("cupti", "no_permission"))
        self.assertEqual(faults(profile["launches"][0]), ["bank_conflicts"])
        self.assertIn("no hot lines", profile["message"])
        for broken in (
            {"denied": True},
            {"fails_in": ["cuptiRangeProfilerStop"]},
            {"launches": []},
        ):
            profile = self.quick("--no-lines", cupti=broken)
            self.assertEqual((profile["counters_from"], profile["problem"]), ("ncu", None))
