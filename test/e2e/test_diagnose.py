"""The rules on real captures, the roofline, the model as judge, and sonde diff."""

import json
import statistics
import subprocess
import sys

from harness import ROOT
from mock_model import MockModel, Raw, call
from reports import (
    CAPTURES,
    COMPUTE,
    DRAM,
    DURATION,
    EXAMPLES,
    MEMORY,
    ReportCase,
    as_csv,
    captured,
    faults,
    raw_page,
)

KERNELS = (ROOT / "examples" / "kernels").glob("*.cu")
PLANTED = sorted({path.stem for path in KERNELS} - {"main", "healthy"})
WASTE = "derived__memory_l2_theoretical_sectors_global_excessive"


def stalled(reason, share, issue=0.3):
    return {
        COMPUTE: 30,
        MEMORY: 10,
        "smsp__issue_active.avg.per_cycle_active": issue,
        "smsp__average_warp_latency_per_inst_issued.ratio": 10,
        f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio": 10 * share,
    }


class Rules(ReportCase):
    def examples(self):
        return {each["kernel"].split("(")[0]: each for each in self.launches(EXAMPLES)}

    def test_the_planted_fault_ranks_first_and_is_gone_from_the_twin(self):
        examples = self.examples()
        self.assertGreaterEqual(len(PLANTED), 10)
        for fault in PLANTED:
            with self.subTest(fault):
                first = examples[f"{fault}_slow"]["findings"][0]
                self.assertEqual(first["id"], fault)
                self.assertTrue(first["evidence"] and first["fixes"])
                self.assertGreater(first["est_speedup_pct"], 20)
                self.assertNotIn(fault, faults(examples[f"{fault}_fixed"]))

    def test_a_healthy_kernel_is_told_its_limit_and_nothing_else(self):
        examples = self.examples()
        limits = {"memory": "dram_bound", "fma": "compute_bound", "tensor": "compute_bound"}
        for kind, limit in limits.items():
            launch = examples[f"healthy_{kind}"]
            (finding,) = launch["findings"]
            self.assertEqual((finding["id"], finding["kind"]), (limit, "limit"))
            self.assertIn(finding["cause"], launch["summary"])

    def test_kernels_of_pytorch_cublas_and_cudnn(self):
        launches = self.launches(CAPTURES / "h100-pytorch.csv")
        expected = {
            0: [],  # a BF16 matrix product, whose few global requests are mostly atomics
            1: ["no_tensor_cores"],  # the same in FP32
            2: [],  # an addition
            3: ["uncoalesced"],  # a transposing copy
            5: [],  # layer norm
            6: [],  # a sum
            7: ["atomics"],  # index_add
            8: ["uncoalesced"],  # a gather
            9: [],  # an FP64 matrix product
            10: [],  # attention
            12: [],  # a fill, which only writes
            13: ["small_grid"],  # a tiny softmax
        }
        self.assertEqual({index: faults(launches[index]) for index in expected}, expected)

    def test_names_play_no_part(self):
        rows = captured(*(f"{fault}_slow" for fault in PLANTED))
        before = [launch["findings"] for launch in self.launches(as_csv(rows))]
        for row in rows[2:]:
            row[rows[0].index("Kernel Name")] = "healthy_gemm"
        self.assertEqual([launch["findings"] for launch in self.launches(as_csv(rows))], before)

    def test_a_stall_counts_only_when_it_is_large_and_issue_slots_go_empty(self):
        for reason, fault in {"wait": "dependency", "no_instruction": "instruction_fetch"}.items():
            cases = stalled(reason, 0.5), stalled(reason, 0.25), stalled(reason, 0.5, issue=0.9)
            launches = self.launches(raw_page(*(("k", metrics) for metrics in cases)))
            self.assertEqual(list(map(faults, launches)), [[fault], [], []])

    def test_imbalance_without_the_busiest_sm(self):
        idle = {"sm__cycles_active.avg": 2e4, "gpc__cycles_elapsed.max": 1e5}
        launches = self.launches(raw_page(*(("k", {**idle, DURATION: ns}) for ns in (1e5, 2e4))))
        self.assertEqual(list(map(faults, launches)), [["imbalance"], []])

    def test_writes_beyond_what_is_stored(self):
        traffic = {DRAM: 85, "dram__bytes_read.sum": 1e8, "dram__bytes_write.sum": 1e9}
        sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"
        cases = {**traffic, sectors: 1e9 / 128}, {**traffic, sectors: 1e9 / 32}, traffic
        launches = self.launches(raw_page(*(("k", metrics) for metrics in cases)))
        self.assertEqual(list(map(faults, launches)), [["excess_writes"], [], ["excess_writes"]])

    def test_the_terminal_groups_by_kernel_with_the_costliest_first(self):
        runs = [("once", 5000), *[("often\x1b[2J", 2000)] * 3]
        report = self.write("r", raw_page(*((name, {DURATION: ns}) for name, ns in runs)))
        shown = self.sonde("diagnose", report).stdout
        self.assertLess(shown.index("often"), shown.index("once"))
        self.assertRegex(shown, r"often.*\n +3 \w+, 6 us")
        self.assertNotIn("\x1b", shown)
        self.assertEqual(len(self.launches(report, "--kernel", "^of+t")), 3)
        for pattern in ("nothing", "("):
            self.assertEqual(self.sonde("diagnose", report, "--kernel", pattern).returncode, 2)

    def test_the_terminal_leads_with_a_table_and_keeps_figures_for_verbose(self):
        report = self.write("r", as_csv(captured("bank_conflicts_slow")))
        launch, brief = self.launch(report), self.sonde("diagnose", report).stdout
        self.assertRegex(brief, r"^share .*\n +100% +1 +\d+ us +\d+ us +bank_conflicts +bank_c")
        self.assertRegex(brief, r"(?s)DRAM allows.*\n  1\. bank_conflicts\b")
        figures = (f"{launch[key]:.1f}%" for key in ("compute_sol_pct", "memory_sol_pct"))
        row = r"(?m)^ .* {} .* {}$".format(*figures)
        self.assertRegex(self.sonde("diagnose", report, "--verbose").stdout, row)
        self.assertNotRegex(brief, row)

    def test_a_filter_does_not_change_the_shares(self):
        report = self.write("r", raw_page(("a", {DURATION: 1000}), ("b", {DURATION: 3000})))
        self.assertIn("(25% of the time)", self.sonde("diagnose", report, "--kernel", "a").stdout)


def pipe(name):
    return f"sm__pipe_{name}_cycles_active.avg.pct_of_peak_sustained_active"


L1 = "l1tex__throughput.avg.pct_of_peak_sustained_active"
ISSUE = "smsp__issue_active.avg.per_cycle_active"
INSTRUCTIONS = "smsp__inst_executed.sum"
FFMA, FADD, HFMA, HADD = (
    f"smsp__sass_thread_inst_executed_op_{name}_pred_on.sum"
    for name in ("ffma", "fadd", "hfma", "hadd")
)
GLOBAL_LOADS, SHARED_LOADS = (f"sass__inst_executed_{kind}_loads" for kind in ("global", "shared"))
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"
WAVEFRONTS = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"
THEORETICAL = "sm__maximum_warps_per_active_cycle_pct"


class FromTheFloor(ReportCase):
    def of(self, metrics, name="k"):
        return self.launch(raw_page((name, metrics)))

    def test_the_floor_is_the_higher_of_bytes_and_arithmetic(self):
        launch = self.of({DURATION: 3e5, DRAM: 23})
        self.assertEqual((launch["floor"]["ns"], launch["floor"]["counts_both"]), (75000, False))
        self.assertRegex(launch["summary"], "^It takes 300 us; DRAM allows 75 us")
        floor = self.of({DURATION: 3e5, DRAM: 23, pipe("tensor"): 50})["floor"]
        self.assertEqual((floor["ns"], floor["bound"]), (150000, "compute"))
        self.assertIsNone(self.of({DURATION: 3e5})["floor"])

    def test_no_saving_goes_below_the_floor(self):
        for launch in self.launches(EXAMPLES) + self.launches(CAPTURES / "h100-pytorch.csv"):
            for finding in launch["findings"]:
                if finding["id"] not in ("fp64", "no_tensor_cores"):
                    left = 100 - launch["floor"]["share_pct"]
                    self.assertLessEqual(finding["est_speedup_pct"], left + 0.6, launch["kernel"])
        conflicted = {CONFLICTS: 5e5, WAVEFRONTS: 1e6, L1: 75}
        (finding,) = self.of({**conflicted, pipe("tensor"): 68})["findings"]
        self.assertEqual((finding["id"], finding["est_speedup_pct"]), ("bank_conflicts", 32))
        self.assertEqual(faults(self.of({**conflicted, pipe("tensor"): 95})), [])

    def test_estimates_are_near_what_the_fixes_saved(self):
        found = {each["kernel"].split("(")[0]: each for each in self.launches(EXAMPLES)}
        errors = []
        for fault in PLANTED:
            slow, fixed = found[f"{fault}_slow"], found[f"{fault}_fixed"]
            saved = 100 * (1 - fixed["duration_ns"] / slow["duration_ns"])
            errors.append(abs(slow["findings"][0]["est_speedup_pct"] - saved))
        self.assertLess(statistics.median(errors), 5)

    def test_too_many_loads_is_not_too_few(self):
        busy = {**stalled("long_scoreboard", 0.5), INSTRUCTIONS: 1e6, pipe("fma"): 20, DRAM: 5}
        for l1, in_global, in_shared, fault, words in (
            (90, 4e5, 0, "too_many_loads", "mostly global"),
            (90, 2e4, 4e5, "too_many_loads", "mostly from shared"),
            (30, 4e5, 0, "memory_latency", "too few loads"),
        ):
            launch = self.of({**busy, L1: l1, GLOBAL_LOADS: in_global, SHARED_LOADS: in_shared})
            self.assertEqual(faults(launch), [fault])
            self.assertIn(words, launch["summary"])

    def test_instructions_that_do_no_work(self):
        busy = {ISSUE: 0.85, COMPUTE: 85, MEMORY: 9, INSTRUCTIONS: 1e6, GLOBAL_LOADS: 1e4, FADD: 0}
        xu = "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active"
        for more, words in (
            ({FFMA: 0, xu: 50}, "divided"),
            ({FFMA: 0, "smsp__inst_executed_op_branch.sum": 9e4}, "branches"),
            ({FFMA: 32e4}, "indices"),
        ):
            (finding,) = self.of({**busy, **more})["findings"]
            self.assertEqual(finding["id"], "excess_instructions")
            self.assertIn(words, finding["cause"])
        for useful in ({FFMA: 32 * 8e5}, {FFMA: 0}):  # the second hashes integers
            self.assertEqual(faults(self.of({**busy, **useful})), [])

    def test_data_that_is_read_several_times(self):
        traffic = {
            DURATION: 4e5,
            DRAM: 80,
            "dram__bytes_read.sum": 3e8,
            "dram__bytes_write.sum": 1e8,
            "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": 1e8 / 32,
        }
        allocated = "profiler__replayer_bytes_mem_accessible.avg"
        (finding,) = self.of({**traffic, allocated: 2e8})["findings"]
        self.assertEqual((finding["id"], finding["est_speedup_pct"]), ("cache_misses", 50))
        self.assertEqual(faults(self.of({**traffic, allocated: 4e8})), [])

    def test_occupancy_is_named_only_as_a_cause(self):
        waiting = {**stalled("long_scoreboard", 0.6), THEORETICAL: 100}
        self.assertEqual(faults(self.of({**waiting, OCCUPANCY: 75})), ["memory_latency"])
        self.assertEqual(faults(self.of({**waiting, OCCUPANCY: 20})), ["low_occupancy"])
        at_peak = {COMPUTE: 91, MEMORY: 93, L1: 95, ISSUE: 0.2, THEORETICAL: 12.5, OCCUPANCY: 12}
        self.assertEqual([each["id"] for each in self.of(at_peak)["findings"]], ["compute_bound"])

    def test_a_half_instruction_used_as_a_move_is_no_arithmetic(self):
        work = {DURATION: 1e5, "dram__bytes.sum": 1e8, INSTRUCTIONS: 1e6, "CC": "9.0"}
        work |= {FFMA: 0, FADD: 32e4, HADD: 0}
        for share, precision in ((0.02, "FP32"), (0.4, "FP16")):
            roofline = self.of({**work, HFMA: 32e6 * share})["roofline"]
            self.assertEqual(roofline["precision"], precision)

    def test_a_few_metrics_say_what_they_can(self):
        use = "smsp__sass_average_data_bytes_per_sector_mem_global_op_%s.pct"
        launch = self.of({use % "ld": 100, use % "st": 25})
        self.assertEqual(faults(launch), ["uncoalesced"])
        self.assertIn("stores use only 25%", launch["summary"])
        counted = "l1tex__t_%s_pipe_lsu_mem_global_op_ld.sum"
        for sectors, found in ((32, ["uncoalesced"]), (16, [])):
            launch = self.of({counted % "requests": 10, counted % "sectors": 10 * sectors})
            self.assertEqual(faults(launch), found)
        self.assertRegex(self.of({CONFLICTS: 7000})["summary"], f"7000 .*{WAVEFRONTS}")
        full = {"smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct": 100}
        self.assertEqual(faults(self.of({CONFLICTS: 2e5, WAVEFRONTS: 1e6, **full})), [])
        self.assertIn("L1, ", self.of({COMPUTE: 70, MEMORY: 70, L1: 92})["summary"])
        labelled = {"Compute (SM) [%]": 20, "Stall Barrier": 6, "Stall Wait": 1, "Selected": 1}
        self.assertIn("75% of their time at barriers", self.of(labelled)["summary"])

    def test_a_library_kernel_gets_advice_for_its_caller(self):
        waiting = stalled("long_scoreboard", 0.6)
        cutlass = "void cutlass::Kernel2<cutlass_80_%s_128x64_tn_align%d>(T1::Params)"
        for name, library, operation, advice in (
            (cutlass % ("tensorop_s16816gemm_bf16", 1), "cuBLAS", "matrix product", ["pad"]),
            (cutlass % ("tensorop_s16816gemm_bf16", 8), "cuBLAS", "matrix product", []),
            (cutlass % ("simt_sgemm", 1), "cuBLAS", "matrix product", ["precision"]),
            (
                "void cudnn::ops::nchwToNhwcKernel<float>(T)",
                "cuDNN",
                "layout conversion",
                ["layout"],
            ),
            (
                "void at::native::k<4, at::native::CUDAFunctor_add<float>>(int)",
                "PyTorch",
                "add",
                [],
            ),
            (cutlass % ("tensorop_d884gemm", 1), "cuBLAS", "matrix product", []),
            (
                "void Kernel2<cutlass_75_s1688gemm_align1>(Params)",
                "cuBLAS",
                "matrix product",
                ["pad"],
            ),
            (
                "void vectorized_elementwise_kernel<4, CUDAFunctor_add<float>>(int)",
                "PyTorch",
                "add",
                [],
            ),
            ("triton_poi_fused_add_gelu_3", "torch.compile", "add_gelu", []),
        ):
            launch = self.of(waiting, name)
            found = launch["library"]
            self.assertEqual((found["name"], found["operation"]), (library, operation))
            self.assertEqual([each["id"] for each in found["advice"]], advice)
            self.assertNotIn("thread", json.dumps(launch["findings"][0]["fixes"]))
        for own in (
            "my_gemm_align1(float *)",
            "format::concat::softmax(float *)",
            "void my_norm<c10::Half>(at::PackedTensorAccessor<float>)",
            "hopper_gemm(float *)",
            "beats_cublas_and_cudnn(float *)",
        ):
            launch = self.of(waiting, own)
            self.assertIsNone(launch["library"])
            self.assertIn("thread", json.dumps(launch["findings"][0]["fixes"]))


class Ladders(ReportCase):
    def test_the_first_finding_is_the_labelled_one_but_for_the_known_misses(self):
        verdicts = {}
        for which in ("build", "score"):
            script, captures = ROOT / "test/ladders/score.py", ROOT / "test/fixtures/ncu/ladders"
            printed = subprocess.check_output([sys.executable, script, which, captures], text=True)
            rows = printed.split("\n\n")[0].splitlines()[1:]
            verdicts.update({row.split()[0]: row.split()[-1] for row in rows})
        self.assertEqual(len(verdicts), 90)
        self.assertEqual(
            {
                name
                for name, said in verdicts.items()
                if said not in ("right", "clean", "unlabelled", "unconfirmed")
            },
            {"gemm_1_tiled", "layernorm_3_shuffles"},
        )


class Roofline(ReportCase):
    WORK = (
        (DURATION, 1e6),
        ("dram__bytes.sum", 1e9),
        ("smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", 1e9),
        ("smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", 5e8),
    )

    def roofline(self, gpu, *options):
        metrics = {**dict(self.WORK), "device__attribute_display_name": gpu}
        return self.launch(raw_page(("k", metrics)), *options)["roofline"]

    def test_ceilings_are_measured_or_reported_or_from_a_datasheet(self):
        listed = self.roofline("NVIDIA A100-SXM4-40GB")
        self.assertEqual((listed["flops_per_s"], listed["intensity"]), (2.5e12, 2.5))
        self.assertEqual((listed["memory_roof_source"], listed["bound"]), ("datasheet", "memory"))
        self.assertAlmostEqual(listed["ridge_point"], 19500 / 1555, places=2)
        self.assertAlmostEqual(listed["share_of_roof_pct"], 100 * 1000 / 1555, places=2)
        self.assertIsNone(self.roofline("NVIDIA Z9")["ridge_point"])

        run = ROOT / "examples" / "h100"
        peak = json.loads((run / "results.json").read_text())["peak_fp32_tflops"]
        measured = self.roofline("NVIDIA Z9", "--ceilings", run)
        self.assertEqual(measured["compute_roof_source"], "measured")
        self.assertAlmostEqual(measured["compute_roof_flops_per_s"] / 1e12, peak, places=2)

        reported = self.launch(as_csv(captured("healthy_fma")))["roofline"]
        self.assertEqual(
            (reported["compute_roof_source"], reported["bound"]), ("report", "compute")
        )
        self.assertGreater(reported["share_of_roof_pct"], 90)


def verdict(*causes):
    fixes = [{"fix": f"Fix {number}.", "rationale": "It helps."} for number in (1, 2)]
    given = [
        {"cause": cause, "evidence": [{"metric": metric, "value": value}], "fixes": fixes}
        for cause, metric, value in causes
    ]
    bottleneck = {"kernel": 1, "category": "memory", "summary": "Slow.", "reasoning": "So."}
    return [call("report_bottlenecks", bottlenecks=[{**bottleneck, "causes": given}])]


class Judge(ReportCase):
    REPORT = raw_page(("k", {DURATION: 1000, COMPUTE: 12.5, MEMORY: 88.25, DRAM: 88.25}))
    TRUE, FALSE, INVENTED = ("true", DRAM, 88.3), ("false", COMPUTE, 99), ("invented", WASTE, 5)

    def judged(self, *script, options=()):
        self.server = MockModel(self, *script)
        return self.launch(self.REPORT, *self.server.options(), *options)

    def causes(self, launch):
        return launch["judge"]["bottlenecks"][0]["causes"]

    def test_it_is_told_all_and_held_to_the_counts(self):
        source = self.write("k.cu", "// the source")
        launch = self.judged(verdict(*[self.TRUE] * 3), options=["--source", source])
        (request,) = self.server.requests
        for words in ("// the source", "dram_bound", COMPUTE, "roofline"):
            self.assertIn(words, request.last_words)
        self.assertEqual([len(cause["fixes"]) for cause in self.causes(launch)], [1, 1])
        self.assertEqual(self.causes(launch)[0]["evidence"][0]["value"], 88.25)
        launch = self.judged(verdict(*[self.TRUE] * 3), options=["--causes", 3, "--fixes", 2])
        self.assertEqual([len(cause["fixes"]) for cause in self.causes(launch)], [2, 2, 2])

    def test_false_evidence_is_sent_back_once_and_then_dropped(self):
        launch = self.judged(verdict(self.FALSE), verdict(self.INVENTED, self.TRUE), "never asked")
        self.assertEqual(len(self.server.requests), 2)
        self.assertRegex(self.server.requests[1].last_words, rf'"false".*{COMPUTE}.* 12\.5.* 99')
        self.assertEqual([cause["cause"] for cause in self.causes(launch)], ["true"])
        self.assertEqual([each["claim"] for each in launch["judge"]["dropped"]], ["invented"])

    def test_the_rules_stand_when_the_model_fails(self):
        launch = self.judged(Raw({"error": "no"}, 403))
        self.assertNotIn("judge", launch)
        self.assertEqual(launch["findings"][0]["id"], "dram_bound")

    def test_through_files(self):
        options = ["--provider", "file"]
        paused = self.sonde("diagnose", self.write("r", self.REPORT), *options)
        self.assertEqual(paused.returncode, 4)
        self.assertIn(DRAM, paused.stdout)
        reply = self.write("reply", f"Here:\n```json\n{json.dumps(verdict(self.TRUE)[0])}\n```\n")
        launch = self.launch(self.REPORT, *options, "--reply", reply)
        self.assertEqual(self.causes(launch)[0]["cause"], "true")


class Diff(ReportCase):
    def diff(self, before, after, *options):
        files = self.write("before", before), self.write("after", after)
        process = self.sonde("diff", *files, "--json", *options)
        return process.returncode, json.loads(process.stdout)

    def test_renamed_kernels_are_paired_and_their_findings_compared(self):
        slow = as_csv(captured("uncoalesced_slow", "barrier_slow", "healthy_fma"))
        fixed = as_csv(captured("uncoalesced_fixed", "barrier_fixed", "healthy_fma"))
        _, diff = self.diff(slow, fixed)
        pairs = {pair["after"]["kernel"].split("(")[0]: pair for pair in diff["pairs"]}
        self.assertEqual(
            {name: pair["fixed"] for name, pair in pairs.items()},
            {"uncoalesced_fixed": ["uncoalesced"], "barrier_fixed": ["barrier"], "healthy_fma": []},
        )
        pair = pairs["uncoalesced_fixed"]
        self.assertAlmostEqual(pair["speedup"], 9.5, delta=0.1)
        self.assertIn("wasted sectors", [each["metric"] for each in pair["metrics"]])
        _, back = self.diff(fixed, slow, "--kernel", "barrier")
        self.assertEqual([pair["new"] for pair in back["pairs"]], [["barrier"]])

    def test_a_fault_that_cannot_be_checked_is_not_called_fixed(self):
        after = raw_page(("barrier_slow", {DURATION: 1000}))
        (pair,) = self.diff(as_csv(captured("barrier_slow")), after)[1]["pairs"]
        self.assertEqual((pair["fixed"], pair["not_comparable"]), ([], ["barrier"]))

    def test_the_gate_fails_when_slower_and_on_missing_data(self):
        before = raw_page(("a", {DURATION: 1000}), ("b", {DURATION: 1000}))
        for status, launches in [
            (0, [("b", {DURATION: 1050}), ("a", {DURATION: 10})]),
            (1, [("b", {DURATION: 1051}), ("a", {DURATION: 10})]),
            (1, [("a", {DURATION: 1000}), ("b", {COMPUTE: 5})]),
            (1, [("a", {DURATION: 1000})]),
        ]:
            after = raw_page(*launches)
            self.assertEqual(self.diff(before, after, "--fail-if-slower", 5)[0], status, launches)
            self.assertEqual(self.diff(before, after)[0], 0)
