"""The specs of grading harnesses, ncu's metrics, and the counter checks of --ncu and --explain, on
a real GPU."""

import shutil

from card import BANDS, Card
from harness import CORE, NCU_NAMED, PLAINLY_NAMED, SPECS

SMS, READ, WRITE, GPU_KHZ, MEMORY_KHZ, BUS, COMPUTE, MEMORY = NCU_NAMED
PEAK = ".avg.pct_of_peak_sustained_elapsed"


class Harness(Card):
    def assert_answered(self, run, status, source):
        self.assertEqual(run.status, 0, run.stdout)
        claims = run.evidence["driver_claims"]
        attributes = [
            "multiprocessor_count",
            "clock_rate_khz",
            "memory_clock_rate_khz",
            "memory_bus_width_bits",
        ]
        self.assertEqual(
            [run.results[name] for name in (SMS, GPU_KHZ, MEMORY_KHZ, BUS)],
            [claims[name] for name in attributes],
        )
        for name in (READ, WRITE, COMPUTE, MEMORY):
            self.assertEqual(
                (run.target(name)["status"], run.target(name)["source"]), (status, source)
            )
        if claims["name"] not in BANDS:
            return
        for name in (READ, WRITE):
            reference = 1e9 * BANDS[claims["name"]][run.target(name)["quantity"]][0] / 0.99
            self.assertAlmostEqual(run.results[name], reference, delta=0.02 * reference)
        self.assertTrue(95 <= run.results[COMPUTE] <= 100 and 90 <= run.results[MEMORY] <= 100)

    def need_ncu(self):
        if not shutil.which("ncu"):
            self.skipTest("ncu is not installed")

    def test_plain_names(self):
        run = self.measure(PLAINLY_NAMED)
        self.assertEqual({run.target(name)["status"] for name in PLAINLY_NAMED}, {"verified"})

    def test_ncus_names(self):
        self.need_ncu()
        run = self.measure(NCU_NAMED)
        self.keep(run, "ncu")
        self.assert_answered(run, "verified", "ncu")

    def test_ncus_names_with_ncu_hidden(self):
        run = self.measure(NCU_NAMED, env={"SONDE_NCU": "/none"})
        self.keep(run, "hidden")
        self.assert_answered(run, "measured", "timing")

    def test_counters_confirm_every_timed_probe(self):
        self.need_ncu()
        run = self.measure(CORE, "--ncu")
        self.keep(run, "witness")
        checks = [
            check["holds"] for name in CORE for check in run.target(name).get("counter_checks", [])
        ]
        self.assertEqual((run.status, checks), (0, [True] * 10), run.stdout)

    def explained(self, *arguments, **env):
        run = self.recorded("run", *arguments, "--explain", env=env)
        entries = {**run.evidence["supporting"], **run.evidence["targets"]}
        return run, entries, run.results["_evidence"]["counter_summary"]

    def assert_counters_confirm(self, tool, least, *arguments, **env):
        run, entries, summary = self.explained(*arguments, **env)
        self.keep(run, f"explain-{tool}")
        if not summary["tools"]:
            self.skipTest(summary["summary"])
        counts = {
            name: entry["instruction_count"]
            for name, entry in entries.items()
            if entry.get("instruction_count", {}).get("holds") is not None
        }
        self.assertEqual({name: each for name, each in counts.items() if not each["holds"]}, {})
        self.assertEqual((run.status, summary["tools"], summary["failed"]), (0, [tool], 0))
        self.assertGreaterEqual(len(counts), least)
        # This kernel does next to nothing outside its timed loop.
        self.assertTrue(95 <= counts["peak_fp32_tflops"]["share_pct"] <= 101, counts)
        for name in ("l1_latency_cycles", "l2_latency_cycles", "dram_latency_cycles"):
            self.assertEqual([each["holds"] for each in entries[name]["counter_checks"]], [True])
        self.assertEqual(
            [name for name in entries if "counter_checks_skipped" in entries[name]], []
        )

    def test_explain_confirms_every_probe_with_cupti(self):
        self.assert_counters_confirm("cupti", 33, "--all", SONDE_NCU="/none")

    def test_explain_falls_back_on_ncu(self):
        self.need_ncu()
        self.assert_counters_confirm("ncu", 9, SPECS / "core.json", SONDE_CUPTI="/none")

    def test_explain_needs_neither(self):
        run, _, summary = self.explained(
            SPECS / "core.json", SONDE_NCU="/none", SONDE_CUPTI="/none"
        )
        self.assertEqual((run.status, run.note_ids, summary["tools"]), (0, [], []))

    def test_other_metrics(self):
        self.need_ncu()
        least = {
            f"sm__pipe_tensor_op_hmma_cycle_active{PEAK}": 25,
            f"sm__pipe_fp64_cycles_active{PEAK}": 80,
            f"sm__inst_executed_pipe_xu{PEAK}": 80,
            f"sm__inst_executed_pipe_alu{PEAK}": 80,
            "sm__sass_thread_inst_executed_per_inst_executed": 31,
            "l2__throughput": 30,
            "dram__bytes_read": 1e9,
            "launch__registers_per_thread": 8,
            "device__attribute_l2_cache_size": 1e6,
        }
        mistyped = [
            "sm__nonsense.sum",
            "dram__nonsense",
            "launch__nonsense",
            "device__attribute_nonsense",
        ]
        run = self.measure([*least, *mistyped])
        self.keep(run, "metrics")
        self.assertEqual([name for name, value in run.results.items() if value is None], mistyped)
        for name, value in least.items():
            self.assert_status(run, name, "reported")
            self.assertGreaterEqual(run.results[name], value, name)

    def test_limits_and_reported_quantities(self):
        measured = ["warp_size", "max_threads_per_block", "max_threads_per_sm"]
        reported = ["memory_clock_mhz", "global_memory_size_mb", "gpu_temp_c", "power_limit_w"]
        run = self.measure([*measured, *reported, "bank_conflict_slowdown_ratio"])
        self.keep(run, "small")
        self.assertEqual((run.status, run.found), (0, set()), run.stdout)
        for name in measured:
            self.assert_near(run, name, run.evidence["driver_claims"][name], 0)
