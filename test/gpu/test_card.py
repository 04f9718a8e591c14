"""Measurements, kernel faults and a scripted model on a real GPU that no other process uses."""

import json
import time

from card import Card
from harness import CORE, ROOT
from mock_model import BY_CONSTANT, MockModel, conclude, define, write_chain


class Core(Card):
    def test_ten_runs_are_verified_and_in_band_and_find_nothing(self):
        for index in range(10):
            run = self.measure(CORE)
            self.assertIn(run.status, (0, 1), run.stderr)
            self.keep(run, f"core{index}")
            self.assertEqual(run.evidence["environment"], [])
            self.assertEqual(run.evidence["environment_skipped"], [])
            self.assert_in_bands(run)

    def test_the_fallback_methods_work(self):
        names = [f"dram_{way}_bandwidth_gbps" for way in ("read", "write", "copy")]
        for name in names:
            quantity = json.loads((ROOT / "templates/quantities" / f"{name}.json").read_text())
            quantity["methods"].reverse()
            self.write(f"reversed/{name}.json", quantity)
        run = self.measure(names, "--templates", "reversed")
        self.keep(run, "reserve")
        for name in names:
            reserve = run.target(name)["estimates"][0]
            self.assertEqual(reserve["state"], "steady", reserve["account"])
            self.assertGreater(reserve["value"], 0.95 * run.results[name])

    def test_sustain(self):
        clock = "actual_boost_clock_mhz"
        run = self.measure([clock], "--sustain", 3)
        self.keep(run, "sustain")
        self.assert_in_bands(run)
        by_method = {each["method"]: each for each in run.target(clock)["estimates"]}
        self.assertGreaterEqual(by_method["clock_gpu_timer"]["held_curve"][-1][0], 3)
        held, brief = (by_method[f"clock_{timer}_timer"]["value"] for timer in ("gpu", "host"))
        self.assertAlmostEqual(held, brief, delta=0.003 * brief)


class Faults(Card):
    def survive(self, body, outcome):
        self.add_bad_probe(body)
        run = self.measure(["shmem_latency_cycles"], "--templates", "own", "--kernel-timeout", 1)
        self.assertIn(outcome, run.outcomes())
        self.assertEqual(run.status, 0, run.stdout)
        self.assert_in_bands(run)
        return run

    def test_bad_address(self):
        run = self.survive("*(volatile int *)job.operations = 1;", "fault")
        self.assertIn("ILLEGAL_ADDRESS", run.stderr)
        self.assertEqual(run.evidence["timing"]["workers"], 3)

    def test_kernel_that_overstays(self):
        began = time.monotonic()
        wait = "for (u64 began = sonde_ns(); sonde_ns() - began < 8000000000ull;) {}"
        self.survive(wait, "timeout")
        self.assertLess(time.monotonic() - began, 16, "the two kernels were waited for")

    def test_printf_stays_out_of_the_protocol(self):
        run = self.survive(r'printf("{\"outcome\": \"fault\"}\n");', "ok")
        self.assertNotIn("fault", run.outcomes())
        self.assertTrue(any("outcome" in point.get("printed", "") for point in run.points()))


class ScriptedModel(Card):
    TARGET = "horner_imad_latency_cycles"

    def drive(self, *script):
        server = MockModel(self, *script)
        return self.measure([self.TARGET], *server.options(), "--no-fallback"), server

    def test_new_probes_and_a_fault(self):
        target = self.TARGET
        run, server = self.drive(
            [define(target), write_chain(target, "first", "*(volatile u32 *)(u64)x = x")],
            [write_chain(target, "first"), write_chain(target, "second", BY_CONSTANT)],
            [conclude(target, "first", "second")],
        )
        self.keep(run, "scripted")
        self.assertRegex(server.requests[1].last_words, "fault: .*CUDA_ERROR")
        self.assert_status(run, target, "verified", "timer_agreed")
        self.assertTrue(3.9 < run.results[target] < 6.2, "4 to 6 cycles since Volta")
        again = self.measure([target], "--templates", run.directory / "templates")
        self.assert_near(again, target, run.results[target], 0.01)

    def test_a_loop_that_the_compiler_folds_is_refused(self):
        target = self.TARGET
        run, server = self.drive([define(target), write_chain(target, "folded", "x += one")])
        (estimate,) = run.target(target)["estimates"]
        # What is left of the loop is one addition, or one multiply-add, by the architecture.
        self.assertIn(estimate["flaw"], ("wrong_instruction", "folded"))
        self.assert_flawed(run, target, estimate["flaw"])
        self.assert_mentions(server.requests[1].last_words, estimate["account"])
        self.assertIsNone(run.results[target])


class Replay(Card):
    def test_recorded_kernels_run_live(self):
        recorded = self.measure(CORE)
        live = self.recorded("replay", recorded.directory, "--live")
        self.assertEqual(live.status, 0, live.stdout)
        for name, value in recorded.results.items():
            self.assert_near(live, name, value, 0.03)
