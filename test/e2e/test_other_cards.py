"""Runs on simulated GPUs that are shared, warming, noisy or unlike an H100. Each must give the
right value, or say exactly which of its values are in doubt."""

import csv
import os
import re
import unittest
from pathlib import Path

from harness import CORE, Run
from simulated import (
    A100,
    B200,
    BROKEN_TCGEN05,
    CARDS,
    L4,
    LAPTOP,
    MIB,
    RTX_3090,
    RTX_5090,
    T4,
    SimulatedCase,
    truths,
)

CLOCK, L2 = "actual_boost_clock_mhz", "l2_cache_size_kb"
READ, FP32, TENSOR = "dram_read_bandwidth_gbps", "peak_fp32_tflops", "peak_tensor_fp16_tflops"
DRAM_RATES = [name for name in CORE if name.startswith("dram") and "bandwidth" in name]
NEED_BOUNDS = ["l2_latency_cycles", "dram_latency_cycles", *DRAM_RATES]
CHASES = ("chase_global", "chase_atomic")


def slower(kinds, factor, **selectors):
    return [{"kind": kind, "factor": factor, **selectors} for kind in kinds]


class CardCase(SimulatedCase):
    def assert_true_values(self, run, gpu, names):
        for name in names:
            with self.subTest(name):
                self.assert_near(run, name, *truths(gpu)[name])

    def assert_no_formula(self, run):
        for name in run.results:
            self.assertNotRegex(run.target(name)["reasoning"], r"[<>=]=|\* [KM]iB", name)


class Cards(CardCase):
    def test_every_card_gives_its_core_targets(self):
        for name, card in CARDS.items():
            with self.subTest(name):
                run = self.measure(CORE, gpu=card)
                self.assert_right(run, card)
                self.assertNotIn("api_mismatch", run.found)

    def test_nanoseconds_are_those_of_the_chase(self):
        run = self.measure(["dram_latency_ns", "l1_latency_ns"], gpu=T4)
        self.assert_near(run, "dram_latency_ns", 550 / 1.59, 0.01)
        self.assert_near(run, "l1_latency_ns", 32 / 1.59, 0.01)

    def test_a_rate_may_run_at_a_higher_clock_than_the_measured_one(self):
        gpu = {**L4, "bias": [{"kind": "l1_read", "clock_mhz": 2040}]}
        run = self.measure(["l1_bandwidth_gbps"], gpu=gpu)
        self.assert_near(run, "l1_bandwidth_gbps", 58 * 128 * 2.04, 0.01)

    def test_two_methods_at_two_clocks_are_compared_per_cycle(self):
        run = self.measure([FP32])
        first = run.actions("fma_tile")[0]["id"]
        spent_ns = sum(
            each["event_ns"]
            for seen in run.events("observation")[: first - 1]
            for point in seen["points"]
            for each in point["runs"]
        )
        gpu = {"bias": [{"kind": "fma", "clock_mhz": 1640, "until_s": spent_ns / 1e9}]}
        run = self.measure([FP32], gpu=gpu)
        self.assert_near(run, FP32, 46 * 256 * 1.64e-3, 0.01, reason="agreed")
        values = [each["value"] for each in run.target(FP32)["estimates"]]
        self.assertGreater(max(values) / min(values), 1.05)

    def test_a_chip_without_tensor_cores_has_no_tensor_peak(self):
        peaks = [TENSOR, "peak_tensor_int8_tops", "mma_sync_fp16_tflops"]
        run = self.measure(peaks, gpu=LAPTOP)
        for name in peaks:
            self.assert_flawed(run, name, "absent")
        everything = self.recorded("run", "--all", gpu=LAPTOP)
        self.assertEqual(everything.status, 0, everything.stdout)
        self.assertLessEqual(set(peaks), set(everything.evidence["left_out"]))
        self.assert_near(self.measure([TENSOR], gpu=T4), TENSOR, 40 * 1024 * 0.99e-3, 0.01)

    def test_a_tensor_peak_is_a_lower_bound_only_where_a_faster_instruction_exists(self):
        for gpu, is_bound in (({**B200, "faults": BROKEN_TCGEN05}, True), (RTX_5090, False)):
            run = self.measure([TENSOR], "--explain", gpu=gpu)
            explained = run.results["_evidence"]
            self.assertEqual("lower_bound" in run.target(TENSOR), is_bound)
            self.assertEqual("lower_bound" in explained["targets"][TENSOR], is_bound)
            self.assertEqual(TENSOR in explained["summary"], is_bound)
            self.assertEqual(len(re.findall(rf"(?m)^{TENSOR}", run.stdout)), 1 + is_bound)

    def test_compare_says_which_value_is_only_a_lower_bound(self):
        bound = self.measure([TENSOR], gpu={**B200, "faults": BROKEN_TCGEN05}).directory
        peak = self.measure([TENSOR], gpu=B200, real_nvrtc=True).directory
        said = " ".join(self.sonde("compare", peak, bound).stdout.split())
        self.assert_mentions(said, f"{TENSOR} is at least", "lower bound in 1 run")
        self.assertNotIn("lower bound", self.sonde("compare", peak, peak).stdout)


class SizeOfL2(CardCase):
    def test_a_tlb_shoulder_is_not_taken_for_it(self):
        for start in (9, 16, 64):
            gpu = {**RTX_3090, "bias": slower(CHASES, 1.1, min_footprint=start * MIB)}
            run = self.measure([L2], gpu=gpu)
            self.assert_true_values(run, gpu, [L2])
            self.assertNotIn("api_mismatch", run.found)
            self.assertAlmostEqual(run.target(L2)["witness"]["value"], 6144, delta=600)

    def test_curves_that_agree_against_the_witness_are_disputed(self):
        early_rise = slower(["sweep"], 3, min_footprint=6 * MIB, max_footprint=24 * MIB)
        flat_after = slower(["sweep"], 3 * 299 / 590, min_footprint=24 * MIB)
        run = self.measure(
            [L2], gpu={"bias": early_rise + flat_after, "step_start": 1, "step_end": 1.001}
        )
        self.assert_status(run, L2, "disputed", "witness_disagrees")

    def test_without_a_witness_it_is_only_measured(self):
        run = self.measure([L2], gpu={"faults": [{"kind": "sweep", "fault": "wrong_proof"}]})
        self.assert_near(run, L2, 24576, 0.03, "measured", "unwitnessed")

    def test_the_largest_fits_between_time_slices(self):
        gpu = {**B200, "l2_bytes": 128 * MIB, "time_share": 0.65, "slice_us": 2100}
        run = self.measure(CORE, gpu=gpu)
        self.assert_right(run, gpu)
        self.assertEqual(run.found, {"shared_gpu"})
        steady = {
            each["method"] for each in run.target(L2)["estimates"] if each["state"] == "steady"
        }
        self.assertIn("filled_loads", steady)
        self.assertNotIn("curve_loads", steady)

    def test_a_gradual_step_neither_verifies_it_nor_blames_the_driver(self):
        run = self.measure([L2], gpu={"step_start": 0.9, "step_end": 1.5})
        self.assert_status(run, L2, "measured", "gradual_step")
        self.assertEqual(run.found, set())

    def test_the_cache_fills_again_once_a_neighbour_has_left(self):
        gpu = {"time_share": 0.5, "slice_us": 300, "shared_until_s": 0.2}
        self.assert_true_values(self.measure([L2], gpu=gpu), gpu, [L2])

    def test_a_curve_with_a_late_shoulder(self):
        mib_and_cycles = [
            (0.1, 33),
            (0.2, 33),
            (0.3, 280),
            (26, 280),
            (36, 490),
            (57, 510),
            (66, 680),
            (100, 685),
            (120, 750),
        ]
        curve = [(mib * MIB, cycles) for mib, cycles in mib_and_cycles]
        run = self.measure([L2], gpu={"l2_bytes": 60 * MIB, "latency_curve": curve})
        self.assert_near(run, L2, 61440, 0.03)

    @unittest.skipUnless("SONDE_CURVES" in os.environ, "SONDE_CURVES names no published curves")
    def test_published_curves(self):
        folder = Path(os.environ["SONDE_CURVES"])
        with open(folder / "INDEX.tsv") as index:
            rows = list(csv.DictReader(index, delimiter="\t"))
        for row in rows:
            lines = (folder / row["file"]).read_text().splitlines()[1:]
            curve = [[float(cell) for cell in line.split()] for line in lines]
            kib = int(row["true_l2_kib"])
            run = self.measure([L2], gpu={"l2_bytes": kib << 10, "latency_curve": curve})
            status, error = run.target(L2)["status"], run.results[L2] / kib - 1
            print(f"{row['file']}: {status}, {error:+.1%}")
            near = [size for size, _ in curve if 0.5 < size / (kib << 10) < 2]
            if status == "verified" and max(b / a for a, b in zip(near, near[1:])) < 1.06:
                self.assertLess(abs(error), 0.05, row["file"])


class Doubt(CardCase):
    def test_a_disputed_size_reaches_only_what_needs_it_exactly(self):
        exact = ["l2_partitions", "l2_far_latency_cycles"]
        gpu = {
            **A100,
            "bias": slower(
                ["chase_atomic"], 552 / 268, min_footprint=35 * MIB, max_footprint=39 * MIB
            )
            + slower(["chase_atomic"], 1.5, min_footprint=39 * MIB, max_footprint=41 * MIB),
        }
        run = self.measure([L2, *exact, *NEED_BOUNDS], gpu=gpu)
        self.assert_status(run, L2, "disputed")
        self.assertTrue(run.target(L2)["at_least"] < 40960 < run.target(L2)["at_most"])
        for name in exact:
            self.assert_status(run, name, "disputed", "input_disputed")
        self.assert_true_values(run, gpu, NEED_BOUNDS)

    def test_a_disputed_count_of_sms_reaches_what_is_launched_by_it(self):
        gpu = {"bias": slower(["sm_residents"], 0.9)}
        run = self.measure(["sm_count", FP32, "l1_latency_cycles"], gpu=gpu)
        self.assert_status(run, "sm_count", "disputed", "conflict")
        self.assert_status(run, FP32, "disputed", "input_disputed")

    def test_short_time_slices_leave_no_target_without_a_value(self):
        gpu = {"l2_bytes": 50 * MIB, "read_gbps": 240, "write_gbps": 230, "copy_gbps": 225}
        for slice_us in (150, 900):
            gpu.update(time_share=0.7, slice_us=slice_us, slip=0.4)
            run = self.measure(CORE, gpu=gpu)
            self.assertNotIn(None, run.results.values())
            verified = self.assert_nothing_wrong(run, gpu)
            self.assert_no_formula(run)
        self.assertIn("l2_latency_cycles", verified)

    def test_a_drifting_clock_disputes_only_the_rates_of_the_sms(self):
        gpu = {**T4, "cold_clock_mhz": 1590, "warm_up_s": 20}
        run = self.measure(CORE, gpu=gpu)
        disputed = {name for name in CORE if run.target(name)["status"] != "verified"}
        self.assertEqual(disputed, {CLOCK, FP32, "shmem_bandwidth_gbps"})
        self.assert_nothing_wrong(run, gpu)

    def test_a_missing_size_is_named_with_its_cause(self):
        faults = [{"kind": kind, "fault": "wrong_proof"} for kind in ("sweep", *CHASES)]
        run = self.measure([L2, READ, "dram_bandwidth_gbps"], gpu={"faults": faults})
        cause = run.target(L2)["estimates"][0]["account"]
        for name in (READ, "dram_bandwidth_gbps"):
            self.assert_mentions(run.target(name)["reasoning"], L2, cause)
        self.assert_no_formula(run)

    def test_a_missing_instruction_is_named_by_the_architecture(self):
        run = self.measure(["peak_tensor_fp8_tflops"], gpu=RTX_3090)
        self.assert_mentions(run.target("peak_tensor_fp8_tflops")["reasoning"], "sm_86")

    def test_too_little_memory_is_said_with_the_amount(self):
        gpu = {"free_bytes": 150e6, "memory_bytes": 16 << 30, "l2_bytes": 32 * MIB}
        run = self.measure(["dram_bandwidth_gbps"], gpu=gpu)
        amounts = re.findall(r"(\d+) MiB", run.target("dram_bandwidth_gbps")["reasoning"])
        self.assertAlmostEqual(int(amounts[0]), 6 * 32, delta=5)

    def test_the_amount_that_is_asked_for_is_no_more_than_a_run_takes(self):
        name = "dram_loaded_latency_cycles"
        run = self.measure([name], gpu={"free_bytes": 150e6})
        asked_mib = int(re.findall(r"(\d+) MiB", run.target(name)["reasoning"])[0])
        self.assertLess(asked_mib, 500)
        self.assert_status(self.measure([name], gpu={"free_bytes": 500 * MIB}), name, "measured")

    def test_a_stream_that_memory_keeps_too_short_names_the_cure(self):
        run = self.measure([READ], gpu={"free_bytes": 350e6, "memory_bytes": 16 << 30})
        self.assert_status(run, READ, "disputed")
        self.assert_mentions(run.target(READ)["reasoning"], "processes that hold memory")


class Searches(CardCase):
    def test_a_warming_clock_is_verified_only_where_it_settles(self):
        for cold_mhz, warm_up_s in ((1800, 0.05), (1800, 1.5), (1512, 3), (1400, 0.4)):
            gpu = {"clock_mhz": 1500, "cold_clock_mhz": cold_mhz, "warm_up_s": warm_up_s}
            with self.subTest(gpu):
                run = self.measure([CLOCK], gpu=gpu)
                self.assert_near(run, CLOCK, 1500, 0.005)
                held_s = run.target(CLOCK)["estimates"][0]["held_s"]
                said_s = re.findall(r"([\d.]+) s\b", run.target(CLOCK)["reasoning"])[-1]
                self.assertAlmostEqual(float(said_s), held_s, delta=0.05 * held_s)

    def test_a_slow_drift_that_a_long_load_has_shown_is_not_forgotten(self):
        run = self.measure([CLOCK], gpu={"cold_clock_mhz": 1640, "warm_up_s": 20})
        self.assert_status(run, CLOCK, "disputed", "drifting")
        self.assert_mentions(run.target(CLOCK)["reasoning"], "--sustain")

    def test_noise_does_not_choose_the_launch(self):
        verified = 0
        for seed in range(12):
            gpu = {"noise": 0.02, "best_threads": 1024, "seed": seed}
            run = self.measure([READ], gpu=gpu)
            if run.target(READ)["status"] == "verified":
                verified += 1
                self.assert_near(run, READ, 870, 0.015)
        self.assertGreaterEqual(verified, 10)

    def test_a_launch_that_won_its_sweep_by_luck_is_overtaken(self):
        """Blocks of 128 threads are the fastest at first, and 2% slower than the best later."""
        gpu = {"best_threads": 256, "best_bytes_per_thread": 64}
        repeated = set()
        for until_ms in range(250, 450, 10):
            luck = {"kind": "read", "block": 128, "factor": 0.975, "until_s": until_ms / 1e3}
            run = self.measure([READ], gpu={**gpu, "bias": [luck]})
            with self.subTest(until_ms=until_ms):
                self.assertGreater(run.target(READ)["estimates"][0]["value"], 0.995 * 870)
            actions = [each for each in run.actions("read_vector") if not each.get("sweep")]
            repeated.add(tuple(each["parameters"]["threads"] for each in actions[1:]))
        self.assertIn((128, 256), repeated)

    def test_with_few_sms_every_reading_kernel_is_tried(self):
        for sms, count in ((132, 2), (40, 6)):
            run = self.measure([READ], gpu={"sms": sms, "total_sms": 132, "read_gbps": 3200})
            self.assertEqual(len(run.target(READ)["estimates"]), count)

    def test_streams_are_sized_by_time(self):
        run = self.measure([READ], gpu=LAPTOP)
        longest_ns = max(
            each["event_ns"]
            for seen in run.events("observation")
            if seen["id"] == run.actions("read_vector")[-1]["id"]
            for each in seen["points"][0]["runs"]
        )
        self.assertAlmostEqual(longest_ns, 4e6, delta=5e5)

    def test_streams_stay_out_of_the_hosts_memory(self):
        gpu = {"memory_bytes": 6 << 30, "free_bytes": 14 << 30}
        gpu["bias"] = slower(("read", "write", "copy"), 6, min_footprint=3 << 30)
        run = self.measure(DRAM_RATES, gpu=gpu)
        self.assert_right(run, gpu)
        self.assertEqual(run.found, set())
        gpu = {
            "memory_bytes": 4 << 30,
            "bias": slower(["read"], 1.2, min_footprint=3 << 30),
            "free_bytes": 14 << 30,
        }
        self.assert_right(self.measure([READ], gpu=gpu), gpu)

    def test_the_edge_of_the_gpus_memory_is_not_taken_for_a_tlbs_reach(self):
        gpu = {"memory_bytes": 6 << 30, "free_bytes": 14 << 30}
        gpu["bias"] = slower(["tlb_walk"], 3, min_footprint=5 << 30)
        self.assertIsNone(self.measure(["tlb_reach_mb"], gpu=gpu).results["tlb_reach_mb"])

    def test_the_host_link_is_right_on_a_gpu_whose_l2_could_hold_the_transfer(self):
        links = ["host_to_device_bandwidth_gbps", "device_to_host_bandwidth_gbps"]
        usual, run = self.measure(links), self.measure(links, gpu={"l2_bytes": 128 * MIB})
        for name in links:
            self.assert_status(run, name, "verified")
            self.assertAlmostEqual(run.results[name] / usual.results[name], 1, delta=0.01)

    def test_noise_that_lifts_a_peak_over_its_limit_leaves_a_guess(self):
        for seed in range(4):
            run = self.measure([FP32, "shmem_bandwidth_gbps"], gpu={"noise": 0.08, "seed": seed})
            self.assertNotIn(None, run.results.values())


class Resuming(CardCase):
    def test_an_idle_gpu_clears_the_dispute_of_the_host_link(self):
        name = "host_to_device_bandwidth_gbps"
        run = self.measure([name], gpu={"time_share": 0.5, "slice_us": 300})
        self.assertEqual(run.status, 1)
        self.assertEqual(self.sonde("resume", run.directory).returncode, 0)

    def resumed(self, **change):
        """Stops a run before its last stream, and resumes it on a GPU with this change."""
        run = self.measure([READ, "dram_copy_bandwidth_gbps"], gpu={"nvml": change.get("nvml", 1)})
        transcript = run.directory / "transcript.jsonl"
        text = transcript.read_text()
        end = text.index('"quantity":"dram_copy_bandwidth_gbps","probe"')
        transcript.write_text(text[: text.rindex("\n", 0, end) + 1])
        self.assertEqual(run.conclusion(READ)["status"], "verified")
        run = Run(self.sonde("resume", run.directory, gpu=change), run.directory, run.output)
        return run, run.events("device")[-1].get("another_card", False)

    def test_a_slower_memory_is_measured_again(self):
        slowed = {"read_gbps": 500, "write_gbps": 480, "copy_gbps": 460, "memory_clock_mhz": 6700}
        for nvml in (1, 0):
            gpu = {**slowed, "rated_memory_clock_mhz": 11636, "nvml": nvml}
            self.assert_right(self.resumed(**gpu)[0], gpu)

    def test_another_power_limit_is_a_change_and_a_neighbour_is_none(self):
        self.assertTrue(self.resumed(nvml_lies={"power_limit_mw": 150000})[1])
        self.assertFalse(self.resumed(time_share=0.5)[1])
        self.assertFalse(self.resumed()[1])

    def test_a_change_that_only_a_light_load_or_the_link_shows(self):
        for name, change, truth in (
            ("l1_latency_ns", {"light_clock_mhz": 1900}, 35 / 1.9),
            ("host_to_device_bandwidth_gbps", {"upload_gbps": 11}, 11),
        ):
            run = self.measure([name])
            transcript = run.directory / "transcript.jsonl"
            transcript.write_text("".join(transcript.read_text().splitlines(True)[:-1]))
            self.sonde("resume", run.directory, gpu=change)
            self.assert_near(run, name, truth, 0.02)

    def test_memory_that_has_become_free_is_used(self):
        for free_mib in (100, 400):
            run = self.measure([READ], gpu={"free_bytes": free_mib * MIB, "memory_bytes": 16 << 30})
            self.assertEqual(run.status, 1)
            self.assertEqual(self.sonde("resume", run.directory).returncode, 0)
            self.assert_true_values(run, {}, [READ])
