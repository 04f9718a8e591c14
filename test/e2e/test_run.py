"""What `sonde run` measures, and how its planner adapts."""

import json
import re

from harness import CORE, EXAMPLE
from simulated import MIB, SimulatedCase, truths


class WholeRun(SimulatedCase):
    def test_core_through_the_real_compiler(self):
        gpu = {"far_latency": 420}
        run = self.measure(CORE, gpu=gpu, real_nvrtc=True)
        self.assert_right(run, gpu)
        self.assertEqual(list(run.results), CORE)
        self.assertEqual(run.output.read_bytes(), (run.directory / "results.json").read_bytes())
        self.assertEqual(run.events("device")[0]["code"], "cubin")
        ids = {seen["id"] for seen in run.events("observation")}
        for name in CORE:
            target = run.target(name)
            self.assertRegex(run.stdout, rf"{name} +[0-9.]+ {re.escape(target['unit'])} +verified")
            self.assertEqual(target["value"], run.results[name])
            reasons = {"dram_bandwidth_gbps": "derived", "peak_fp32_tflops": "timer_agreed"}
            self.assertEqual(target["reason"], reasons.get(name, "agreed"))
            methods = {estimate["method"] for estimate in target["estimates"]}
            self.assertEqual(len(methods), 2)
            for estimate in target["estimates"]:
                self.assertLessEqual(set(estimate["observations"]), ids)
                self.assertGreaterEqual(estimate["spread"], 0)
        kernels = {path.name.split("-")[0] for path in (run.directory / "kernels").glob("*.cu")}
        self.assertEqual(kernels, {action["probe"] for action in run.events("action")})
        for path in (run.directory / "kernels").iterdir():
            self.assertNotIn("{{", path.read_text())

    def test_each_action_states_its_hypothesis_before_its_observation(self):
        events = self.measure(EXAMPLE).events()
        self.assertEqual((events[0]["format"], events[0]["analysis"]), (1, 6))
        self.assertEqual((events[-1]["event"], events[-1]["reason"]), ("end", "finished"))
        actions = [index for index, event in enumerate(events) if event["event"] == "action"]
        self.assertGreater(len(actions), 10)
        for index in actions:
            action, observation, verdict = events[index : index + 3]
            self.assertTrue(action["hypothesis"])
            self.assertLessEqual(*action["expect"])
            self.assertEqual((observation["event"], verdict["event"]), ("observation", "verdict"))

    def test_default_paths_and_a_new_directory_each_time(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        for _ in range(2):
            self.assertEqual(self.sonde("run").returncode, 0)
        self.assertEqual(json.loads((self.folder / "results.json").read_text()), {"sm_count": 46})
        self.assertEqual(len(list(self.folder.glob("sonde-runs/*/transcript.jsonl"))), 2)

    def test_shared_needs_are_measured_once(self):
        run = self.measure(CORE)
        concluded = [event["quantity"] for event in run.events("conclusion")]
        self.assertCountEqual(concluded, [*CORE, "gpu_time_share_pct", "sm_slowdown_pct"])
        self.assertEqual(len(run.actions("sm_ids")), 1)
        self.assertEqual(len(run.actions("clock_gpu_timer")), 1)

    def test_the_other_shared_limit_is_shown_beside(self):
        run = self.measure(["max_shmem_per_block_kb"])
        self.assertEqual(run.results, {"max_shmem_per_block_kb": 48})
        self.assertEqual(run.target("max_shmem_per_block_kb")["beside"]["value"], 227)
        self.assertRegex(run.stdout, r"\(max_shmem_per_block_optin_kb\) +227 KiB")

    def test_device_picks_the_gpu(self):
        run = self.measure(["sm_count"], "--device", 2, gpu={"devices": 3})
        self.assertEqual(run.evidence["driver_claims"]["name"], "Simulated GPU 2")


class OtherGpus(SimulatedCase):
    def check(self, gpu, targets=CORE, **options):
        run = self.measure(targets, gpu=gpu, **options)
        self.assert_right(run, gpu)
        return run

    def test_the_last_of_two_steps_is_the_capacity(self):
        run = self.check({"far_latency": 430, "l2_bytes": 40 * MIB}, ["l2_cache_size_kb"])
        loads, atomics = (
            [round(plateau["latency"], -1) for plateau in estimate["curve"]["plateaus"]]
            for estimate in run.target("l2_cache_size_kb")["estimates"]
        )
        self.assertEqual((loads, atomics), ([230, 430, 590], [300, 590]))

    def test_a_cache_larger_than_the_first_sweep_is_still_found(self):
        self.check({"l2_bytes": 400 * MIB}, ["l2_cache_size_kb"])

    def test_the_launch_configuration_is_tuned(self):
        for threads in (256, 1024):
            gpu = {"best_threads": threads, "best_bytes_per_thread": 128}
            run = self.check(gpu, ["dram_read_bandwidth_gbps"])
            confirmed = run.actions("read_vector")[-1]["parameters"]
            self.assertEqual((confirmed["threads"], confirmed["depth"]), (threads, 8))

    def test_buffers_shrink_to_the_free_memory(self):
        run = self.check({"free_bytes": 900 * MIB})
        self.assertIn("out_of_memory", run.outcomes())

    def test_a_bandwidth_test_too_short_to_time_is_disputed(self):
        gpu = {"free_bytes": 2048 * MIB, "read_gbps": 4700}
        run = self.measure(["dram_read_bandwidth_gbps"], gpu=gpu)
        self.assert_near(run, "dram_read_bandwidth_gbps", 4700, 0.02, "disputed")

    def test_too_little_memory_gives_no_inflated_rate(self):
        gpu = {"free_bytes": 100 * MIB}
        run = self.measure(["dram_read_bandwidth_gbps"], gpu=gpu)
        self.assertEqual((run.status, run.results), (1, {"dram_read_bandwidth_gbps": None}))
        self.assert_flawed(run, "dram_read_bandwidth_gbps", "too_little_memory")
        needed_mib = re.search(r"(\d+) MiB", run.target("dram_read_bandwidth_gbps")["reasoning"])[1]
        self.assertAlmostEqual(int(needed_mib), 6 * 24, delta=3)
        self.assert_mentions(run.stdout, run.target("dram_read_bandwidth_gbps")["reasoning"])

    def test_the_load_is_sustained_until_the_clock_settles(self):
        run = self.check({"cold_clock_mhz": 1800, "warm_up_s": 0.25}, ["actual_boost_clock_mhz"])
        held = run.target("actual_boost_clock_mhz")["estimates"][0]
        self.assertGreater(held["held_s"], 1)
        self.assertLess(abs(held["drift_pct"]), 0.05)

    def test_wrong_reported_values_change_no_result(self):
        lies = {"sms": 999, "l2_bytes": 1024, "clock_khz": None, "shared_limit": 7}
        run = self.check({"lies": {**lies, "memory_bytes": 1, "major": 12}})
        self.assertEqual(run.target("sm_count")["claims"][0]["value"], 999)
        self.assertEqual(run.target("actual_boost_clock_mhz")["claims"], [])
        self.assertEqual(run.events("device")[0]["architecture"], 90)

    def test_an_unknown_architecture_gets_ptx(self):
        run = self.check({"architecture": 190}, ["sm_count"], real_nvrtc=True)
        self.assertEqual(run.events("device")[0]["code"], "ptx")

    def test_on_few_sms_a_second_instruction_reads_with_the_fastest_shape(self):
        name = "dram_read_bandwidth_gbps"
        gpu = {"sms": 12, "best_threads": 128, "best_bytes_per_thread": 16 * 16}
        run = self.measure([name], gpu=gpu)
        self.assert_status(run, name, "verified")
        estimates = {each["method"]: each for each in run.target(name)["estimates"]}
        for method in ("read_vector", "read_vector_past_l1"):
            self.assert_mentions(estimates[method]["account"], "threads=128", "depth=16")

    def test_an_older_architecture_gets_other_methods(self):
        run = self.check({"architecture": 75}, ["dram_read_bandwidth_gbps"])
        estimates = run.target("dram_read_bandwidth_gbps")["estimates"]
        self.assertEqual([each["method"] for each in estimates], ["read_vector", "read_run"])


class Disagreements(SimulatedCase):
    LATENCY = "shmem_latency_cycles"

    def biased(self, *arguments, **bias):
        """Measures with a bias on shared_list, whose block is one thread, and not shared_ring."""
        gpu = {"bias": [{"kind": "chase_shared", "block": 1, **bias}]}
        return self.measure([self.LATENCY], *arguments, gpu=gpu)

    def test_a_lasting_conflict_is_retried_then_disputed(self):
        run = self.biased(factor=1.1)
        self.assertEqual(run.status, 1)
        self.assert_near(run, self.LATENCY, 27, 0.01, "disputed", "conflict")
        self.assertEqual([action["attempt"] for action in run.actions("shared_list")], [1, 2])
        self.assertIn("conflict", [verdict["verdict"] for verdict in run.events("verdict")])

    def test_tolerance_decides_what_agrees(self):
        self.assert_status(self.biased("--tolerance", "12%", factor=1.1), self.LATENCY, "verified")
        self.assert_status(self.biased("--tolerance", 0.5, factor=1.01), self.LATENCY, "disputed")

    def test_other_parameters_settle_a_conflict(self):
        gpu = {"bias": [{"kind": "chase_l1", "block": 1, "min_footprint": 4096, "factor": 1.2}]}
        run = self.measure(["l1_latency_cycles"], gpu=gpu)
        self.assert_right(run)
        self.assertLess(run.actions("l1_list")[-1]["parameters"]["bytes"], 4096)

    def test_a_third_method_is_brought_to_a_conflict(self):
        # read_async never tries 1024 threads, the only block size that is fast here.
        slowed = [{"kind": "read", "block": size, "factor": 1.3} for size in (128, 256, 512)]
        gpu = {"best_threads": 1024, "bias": slowed}
        run = self.measure(["dram_read_bandwidth_gbps"], gpu=gpu)
        self.assert_right(run)
        self.assertTrue(run.actions("read_run"))
        target = run.target("dram_read_bandwidth_gbps")
        (slower,) = (each for each in target["estimates"] if each["method"] == "read_async")
        self.assertEqual((target["reason"], slower["state"]), ("agreed", "steady"))
        self.assertLess(slower["value"], (1 - target["tolerance_pct"] / 100) * target["value"])
        # The verdict follows the accounts of the methods, and names the one that it set aside.
        verdict = target["reasoning"].rpartition(target["estimates"][-1]["account"])[2]
        self.assert_mentions(verdict, "read_async")

    def test_a_noisy_method_is_repeated_and_confirms_nothing(self):
        run = self.biased(noise=0.2)
        tried = [(each["attempt"], each["repeats"]) for each in run.actions("shared_list")]
        self.assertEqual(tried, [(1, 5), (1, 10), (2, 5), (2, 10)])
        self.assertEqual(run.status, 0)
        self.assert_near(run, self.LATENCY, 27, 0.01, "measured", "one_method")

    def test_repeating_overcomes_mild_noise(self):
        run = self.biased(noise=0.012)
        self.assert_right(run)
        self.assertGreater(len(run.actions("shared_list")), 1)

    def test_a_clock_that_never_settles_makes_rates_disputed(self):
        targets = ["actual_boost_clock_mhz", "peak_fp32_tflops", self.LATENCY]
        run = self.measure(targets, gpu={"cold_clock_mhz": 1200, "warm_up_s": 20})
        self.assertEqual(
            [run.target(name)["status"] for name in targets], ["disputed", "disputed", "verified"]
        )
        self.assertEqual(run.target("peak_fp32_tflops")["reason"], "clock_drifting")

    def test_a_value_with_no_stable_method_is_disputed(self):
        run = self.measure([self.LATENCY], gpu={"bias": [{"kind": "chase_shared", "noise": 0.3}]})
        self.assertEqual(run.status, 1)
        self.assert_near(run, self.LATENCY, 27, 0.4, "disputed", "noisy")

    def test_two_methods_past_the_physical_limit_give_nothing(self):
        gpu = {"bias": [{"kind": "shared_read", "factor": 0.3}]}
        run = self.measure(["shmem_bandwidth_gbps"], gpu=gpu)
        self.assertEqual((run.status, run.results), (1, {"shmem_bandwidth_gbps": None}))
        self.assert_flawed(run, "shmem_bandwidth_gbps", "physical_check", "sm_count")

    def test_the_highest_of_three_is_a_lower_bound_without_one(self):
        gpu = {"faults": [{"kind": "read", "fault": "wrong_proof"}]}
        run = self.measure(["dram_bandwidth_gbps", "fp32_ridge_point"], gpu=gpu)
        self.assert_near(run, "dram_bandwidth_gbps", 840, 0.01, "measured")
        # The ridge point divides by that bound. No key says which way it may be off.
        self.assertRegex(run.target("fp32_ridge_point")["reasoning"], "too high|upper bound")
        self.assertNotIn("lower_bound", run.target("fp32_ridge_point"))
        self.assertIs(run.target("dram_bandwidth_gbps")["lower_bound"], True)

    def test_time_limit_keeps_what_is_known(self):
        gpu = {"faults": [{"kind": "chase_shared", "block": 1, "fault": "hang"}]}
        targets = ["sm_count", self.LATENCY, "peak_fp32_tflops"]
        run = self.measure(targets, "--time-limit", 3, "--kernel-timeout", 50, gpu=gpu)
        self.assertEqual(run.status, 1)
        self.assert_near(run, "sm_count", *truths({})["sm_count"])
        self.assert_near(run, self.LATENCY, 27, 0.01, "measured")
        self.assertIsNone(run.results["peak_fp32_tflops"])
        self.assert_status(run, "peak_fp32_tflops", "failed", "not_observed")
        conclusion = run.conclusion("peak_fp32_tflops")
        self.assertIs(conclusion["provisional"], True)
        self.assert_mentions(run.target("peak_fp32_tflops")["reasoning"], conclusion["remark"])
        self.assertRegex(conclusion["remark"], "time.limit")
        self.assertEqual(run.events("end")[0]["reason"], "time_limit")
