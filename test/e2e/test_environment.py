"""What sonde finds out about a GPU that has a locked clock, masked SMs, reduced shared memory, a
driver that reports wrong values, or another process on it."""

import time

from harness import CORE, mentions
from simulated import A100, CLAIMS, HOSTILE_3090, MIB, RTX_3090, RTX_4090, SimulatedCase, truths

CLOCK, READ = "actual_boost_clock_mhz", "dram_read_bandwidth_gbps"
ATTRIBUTES = [*CLAIMS, "mps"]


class EnvironmentCase(SimulatedCase):
    def check(self, gpu, *found, targets=("sm_count",), **options):
        run = self.measure(list(targets), gpu=gpu, **options)
        self.assert_right(run, gpu)
        self.assertEqual(run.found, set(found), run.stdout)
        for finding in run.evidence["environment"]:
            self.assert_mentions(run.stdout, finding["id"], finding["summary"])
        return run

    def skipped(self, run):
        return {(each["id"], each["check"]) for each in run.evidence["environment_skipped"]}


class OrdinaryGpus(EnvironmentCase):
    def test_boost_and_a_small_drop_under_load_are_no_finding(self):
        for gpu in (RTX_3090, RTX_4090, A100, {}):
            for nvml in (1, 0):
                with self.subTest(gpu=gpu.get("name"), nvml=nvml):
                    run = self.check({**gpu, "nvml": nvml}, targets=CORE)
                    self.assertEqual(
                        self.skipped(run), set() if nvml else {("api_mismatch", "nvml")}
                    )

    def test_a_laptop_that_boosts_far_and_an_nvml_that_knows_nothing(self):
        self.check({**RTX_4090, "clock_mhz": 2400, "rated_clock_mhz": 1470})
        self.check({"nvml_lies": {"max_clock_mhz": 0, "bus_bits": 0, "cores": 0}})

    def test_gaps_in_the_ids_are_no_mask(self):
        for nvml in (1, 0):
            self.check({"first_sm_id": 3, "sm_id_stride": 2, "nvml": nvml})

    def test_every_run_checks_four_things_and_lists_the_rest(self):
        run = self.check({})
        self.assertEqual(
            self.skipped(run),
            {("clock_limited", "dram_bandwidth_gbps"), ("api_mismatch", "l2_cache_size_kb")},
        )
        checked = {
            CLOCK,
            "max_shmem_per_block_kb",
            "max_shmem_per_block_optin_kb",
            "gpu_time_share_pct",
        }
        self.assertLessEqual(checked, set(run.evidence["supporting"]))
        self.assertEqual(
            [(each["source"], each["value"]) for each in run.target("sm_count")["claims"]],
            [("driver", 46), ("nvml", 46)],
        )


class Clocks(EnvironmentCase):
    def cause(self, gpu, *also, **options):
        finding = self.check(gpu, "clock_limited", *also, **options).finding("clock_limited")
        return finding["clock"], finding["cause"]

    def test_a_lock(self):
        for nvml in (1, 0):
            gpu = {
                **RTX_3090,
                "clock_mhz": 825,
                "light_clock_mhz": 825,
                "throttle_bits": 0,
                "nvml": nvml,
            }
            self.assertEqual(self.cause(gpu, targets=[CLOCK]), ("core", "lock"))
        self.assertEqual(
            self.cause({**A100, "clock_mhz": 1350, "rated_clock_mhz": 1410}), ("core", "lock")
        )

    def test_throttling_is_told_from_a_lock(self):
        gpu = {"clock_mhz": 1200, "light_clock_mhz": 1530, "rated_clock_mhz": 1530}
        for bits, cause in ((0, "throttling"), (0x4, "power"), (0x40, "temperature")):
            self.assertEqual(self.cause({**gpu, "throttle_bits": bits}), ("core", cause))

    def test_a_false_rated_clock_is_no_lock_and_hides_none(self):
        for khz in (900000, 2500000, 2000000000):
            run = self.check({"lies": {"clock_khz": khz}}, "api_mismatch")
            self.assertEqual(run.false_claims()[CLOCK]["claimed"], khz / 1000)
        hidden = {"clock_mhz": 825, "rated_clock_mhz": 1530, "lies": {"clock_khz": 825000}}
        self.assertEqual(self.cause(hidden, "api_mismatch"), ("core", "lock"))

    def test_a_lock_on_a_gpu_that_boosts_is_found_without_a_rated_clock(self):
        for mhz, claim, bits in ((1395, None, 0), (900, 900000, 0), (1800, 1695000, 0x2)):
            lock = {"clock_mhz": mhz, "light_clock_mhz": mhz, "throttle_bits": bits}
            self.assertEqual(
                self.cause({**RTX_3090, **lock, "lies": {"clock_khz": claim}}), ("core", "lock")
            )

    def test_a_gpu_that_slows_as_it_warms_is_throttled_and_disputed_until_it_settles(self):
        gpu = {"clock_mhz": 1400, "cold_clock_mhz": 1900, "rated_clock_mhz": 1900, "warm_up_s": 5}
        self.assertEqual(
            self.measure([CLOCK], "--sustain", 60, gpu=gpu).finding("clock_limited")["cause"],
            "throttling",
        )
        self.assert_status(
            self.measure([CLOCK], "--sustain", 10, gpu={**gpu, "warm_up_s": 30}), CLOCK, "disputed"
        )

    def test_slowed_memory(self):
        gpu = {**RTX_3090, "memory_clock_mhz": 5001, "read_gbps": 450, "write_gbps": 440}
        self.assertEqual(self.cause(gpu), ("memory", "lock"))
        self.assertEqual(self.cause({**gpu, "nvml": 0}, targets=[READ]), ("memory", "unknown"))

    def test_few_sms_that_cannot_fill_the_bus_are_no_slowed_memory(self):
        self.check(
            {**A100, "sms": 8, "total_sms": 108, "read_gbps": 500}, "sm_masked", targets=[READ]
        )

    def test_sustain_gives_the_warm_clock_and_its_curve(self):
        gpu = {"cold_clock_mhz": 1560, "warm_up_s": 8, "rated_clock_mhz": 1560}
        self.assertGreater(self.measure([CLOCK], gpu=gpu).results[CLOCK], 1530 * 1.001)
        run = self.measure([CLOCK], "--sustain", 90, gpu=gpu)
        self.assert_near(run, CLOCK, 1530, 0.001)
        held = run.target(CLOCK)["estimates"][0]
        self.assertTrue(90 <= held["held_s"] < 100, held["held_s"])
        (first_s, first), *_, (last_s, last) = held["held_curve"]
        self.assertTrue(first_s < 1 and first > 1555 and last_s >= 90 and last < 1531)
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)

    def test_sustain_must_fit_the_time_limit(self):
        run = self.measure([CLOCK], "--sustain", 30, "--time-limit", 20)
        self.assertEqual(run.status, 2)
        self.assert_mentions(run.stderr, "--sustain", "--time-limit", 20)
        self.assertFalse(run.output.exists() or run.directory.exists())


class Masks(EnvironmentCase):
    def mask(self, gpu, *also, **options):
        run = self.check({"sms": 20, "total_sms": 46, **gpu}, "sm_masked", *also, **options)
        finding = run.finding("sm_masked")
        return finding["usable"], finding["total"], finding["total_source"]

    def test_the_total_comes_from_nvml_or_the_chip(self):
        self.assertEqual(self.mask({}), (20, 46, "nvml"))
        self.assertEqual(self.mask({"nvml": 0}), (20, 46, "chip"))
        self.assertEqual(self.mask({"nvml_lies": {"cores": 128}}, "api_mismatch"), (20, 46, "chip"))

    def test_a_mask_is_found_when_the_driver_reports_a_wrong_count(self):
        for nvml in (1, 0):
            self.assertEqual(self.mask({"nvml": nvml, "lies": {"sms": 20}})[:2], (20, 46))
            self.assertEqual(
                self.mask({"nvml": nvml, "lies": {"sms": 99}}, "api_mismatch")[:2], (20, 46)
            )

    def test_under_mps_the_thread_percentage_variable_is_ignored(self):
        env = {"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE": "10"}
        self.assertEqual(self.mask({"mps": 1}, env=env), (20, 46, "nvml"))
        blind = self.check({"sms": 20, "total_sms": 46, "mps": 1, "nvml": 0}, env=env)
        self.assertIn(("sm_masked", "total"), self.skipped(blind))

    def test_a_mig_slice_is_a_mask_and_no_api_mismatch(self):
        lies = {
            "sms": 42,
            "bus_bits": 2560,
            "memory_bytes": 20 << 30,
            "name": f"{A100['name']} MIG 3g.20gb",
        }
        self.check(
            {**A100, "sms": 42, "total_sms": 108, "read_gbps": 720, "lies": lies},
            "sm_masked",
            targets=[READ],
        )

    def test_nvml_alone_cannot_make_a_mask(self):
        self.check({"nvml_lies": {"cores": 12800}}, "api_mismatch")

    def test_a_resume_under_a_mask_or_a_lock_measures_again(self):
        for gpu, found in (
            ({"sms": 20, "total_sms": 46}, "sm_masked"),
            ({"clock_mhz": 825, "rated_clock_mhz": 1530}, "clock_limited"),
        ):
            run = self.measure(["sm_count", CLOCK, "peak_fp32_tflops"])
            transcript = run.directory / "transcript.jsonl"
            text = transcript.read_text()
            transcript.write_text(text[: text.index('{"event":"action","id":5,')])
            self.sonde("resume", run.directory, gpu=gpu)
            self.assert_right(run, gpu)
            self.assertEqual(run.found, {found})

    def test_reduced_shared_memory(self):
        gpu = {"shared_limit": 32 << 10, "shared_optin_limit": 64 << 10}
        limits = self.check(gpu, "shmem_limited").finding("shmem_limited")["limits"]
        self.assertEqual(
            [(each["measured"], each["usual"]) for each in limits], [(32, 48), (64, 227)]
        )
        self.check({**gpu, "lies": {"shared_limit": 48 << 10}}, "shmem_limited", "api_mismatch")


class WrongReportedValues(EnvironmentCase):
    def test_no_attribute_changes_a_value(self):
        honest = self.measure(CORE, gpu={"noise": 0}).results
        for lie in (0, 1, 2**31 - 1, -5, None):
            lies = {**dict.fromkeys(ATTRIBUTES, lie), "memory_bytes": max(lie or 0, 1), "name": "?"}
            for nvml in (1, 0):
                with self.subTest(lie=lie, nvml=nvml):
                    gpu = {"noise": 0, "lies": lies, "nvml": nvml}
                    # Without NVML, a bus that is reported as too wide looks like slowed memory.
                    also = ["clock_limited"] * (lie == 2**31 - 1 and not nvml)
                    run = self.check(gpu, "api_mismatch", *also, targets=CORE)
                    self.assertEqual(run.results, honest)

    def test_a_lower_minor_version_does_not_pick_the_code(self):
        run = self.check({**RTX_3090, "lies": {"minor": 0}}, "api_mismatch")
        self.assertEqual(run.events("device")[0]["architecture"], 86)

    def test_each_wrong_reported_value_is_listed_with_its_measurement(self):
        run = self.check(HOSTILE_3090, "clock_limited", "sm_masked", "api_mismatch", targets=CORE)
        claims = run.false_claims()
        for name, claimed in (("sm_count", 128), ("l2_cache_size_kb", 73728), (CLOCK, 2520)):
            self.assertEqual(
                (claims[name]["claimed"], claims[name]["measured"]), (claimed, run.results[name])
            )
        self.assertEqual(claims["bus width times memory clock"]["measured"], run.results[READ])
        self.assertEqual(claims["the name"]["nvml"], RTX_3090["name"])
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)


class CrossChecks(EnvironmentCase):
    FLOPS = "peak_fp32_tflops"

    def attempts(self, run, probe):
        """Attempt 1 is the first, 2 follows a conflict, and 3 follows a failed cross-check."""
        return sorted({action["attempt"] for action in run.actions(probe)})

    def assert_one_check_fails(self, run, name, tied):
        (failed,) = (each for each in run.target(name)["cross_checks"] if not each["holds"])
        self.assertIn(tied, failed["values"])
        self.assert_mentions(run.target(name)["reasoning"], failed["why"])
        self.assertNotIn(failed["rule"], run.target(name)["reasoning"])

    def test_those_that_hold_are_in_the_evidence(self):
        run = self.check({}, targets=CORE)
        for name, tied in (
            (READ, "claimed_pin_gbps"),
            (self.FLOPS, "sm_count"),
            ("shmem_bandwidth_gbps", "sm_count"),
            ("l2_latency_cycles", "l1_latency_cycles"),
            ("dram_latency_cycles", "l2_latency_cycles"),
        ):
            checks = run.target(name)["cross_checks"]
            self.assertTrue(all(each["holds"] for each in checks))
            self.assertTrue(any(tied in each["values"] for each in checks), name)

    def test_a_wrong_reported_value_is_investigated_and_disputes_nothing(self):
        run = self.check({"nvml": 0, "lies": {"bus_bits": 64}}, "api_mismatch", targets=[READ])
        self.assertEqual(self.attempts(run, "read_vector"), [1, 3])
        self.assert_status(run, READ, "verified", "agreed")
        self.assert_one_check_fails(run, READ, "claimed_pin_gbps")

    def test_a_peak_that_fills_too_few_lanes_is_disputed(self):
        run = self.measure([self.FLOPS], gpu={"bias": [{"kind": "fma", "factor": 1.4}]})
        self.assert_status(run, self.FLOPS, "disputed", "cross_check_failed")
        self.assertEqual(self.attempts(run, "sm_ids"), [1, 3])
        self.assert_one_check_fails(run, self.FLOPS, "sm_count")

    def test_measuring_again_overcomes_a_transient_error(self):
        gpu = {"bias": [{"kind": "fma", "factor": 1.4, "until_s": 0.47}]}
        run = self.check(gpu, targets=[self.FLOPS])
        self.assertEqual(self.attempts(run, "fma_chains"), [1, 2, 3])
        remark = run.conclusion(self.FLOPS)["remark"]
        self.assert_mentions(run.target(self.FLOPS)["reasoning"], remark)

    def test_the_other_quantity_of_a_failed_check_is_measured_again_too(self):
        gpu = {"bias": [{"kind": "chase_l1", "factor": 7, "until_s": 0.32}]}
        run = self.check(gpu, targets=["l1_latency_cycles", "l2_latency_cycles"])
        self.assertEqual(self.attempts(run, "l1_ring"), [1, 3])
        remark = run.conclusion("l1_latency_cycles")["remark"]
        self.assert_mentions(remark, "l2_latency_cycles")
        self.assert_mentions(run.target("l1_latency_cycles")["reasoning"], remark)


class OtherProcesses(EnvironmentCase):
    def test_the_fastest_launch_counts_where_a_bandwidth_test_only_just_fits_a_slice(self):
        card = {"read_gbps": 619, "write_gbps": 557, "copy_gbps": 550, "l2_bytes": 15 << 20}
        card.update(best_threads=256, free_bytes=2 << 30, noise=0.0016)
        for seed in (9, 11):
            gpu = {**card, "time_share": 0.218, "slice_us": 1364, "slip": 0.1, "seed": seed}
            self.assert_right(self.measure(["dram_write_bandwidth_gbps"], gpu=gpu), gpu)

    SAFE = [
        "actual_boost_clock_mhz",
        "sm_count",
        "max_shmem_per_block_kb",
        "max_shmem_per_block_optin_kb",
    ]

    def test_launches_are_fitted_between_its_slices(self):
        gpu = {"time_share": 0.5, "far_latency": 420, "slip": 0.2}
        run = self.check(gpu, "shared_gpu", targets=CORE)
        self.assertEqual(run.finding("shared_gpu")["time_share_pct"], 50)
        self.assertGreater(run.finding("shared_gpu")["repeats_dropped"], 0)
        self.assertEqual(run.note_ids, ["time_sliced"])
        self.assert_mentions(run.stderr, *run.evidence["notes"])
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)

    def test_a_process_that_takes_little_time_is_found_too(self):
        gpu = {"time_share": 0.96}
        run = self.measure(CORE, gpu=gpu)
        self.assertEqual(run.found, {"shared_gpu"})
        self.assertIn("peak_fp32_tflops", self.assert_nothing_wrong(run, gpu))

    def test_a_process_that_arrives_between_the_two_spins_of_a_check(self):
        targets = ["l2_latency_cycles"]
        for arrival_ms in range(400, 270, -5):
            gpu = {"time_share": 0.5, "shared_after_s": arrival_ms / 1e3}
            run = self.measure(targets, gpu=gpu)
            ids = [action["id"] for action in run.actions("gap_watch")]
            checks = [each["points"][0] for each in run.events("observation") if each["id"] in ids]
            gaps = [[spin["value"][0] < 995 for spin in check["runs"]] for check in checks]
            if [False, True] in gaps:
                self.assertEqual(gaps[gaps.index([False, True]) + 1], [True] * 3)
                self.assertEqual(run.found, {"shared_gpu"})
                return
        self.fail("no arrival fell within a check")

    def test_slices_longer_than_a_contention_check_and_gaps_too_short_to_see(self):
        for gpu in (
            {"time_share": 0.5, "slice_us": 6000},
            {"time_share": 0.5, "slice_us": 30000},
            {"time_share": 0.996},
        ):
            with self.subTest(gpu=gpu):
                self.assert_nothing_wrong(self.measure(CORE, gpu=gpu), gpu)

    def test_what_will_not_fit_is_disputed_and_a_resume_mends_it(self):
        gpu = {"time_share": 0.5, "slice_us": 500}
        run = self.measure(["peak_fp32_tflops", "l1_latency_cycles"], gpu=gpu)
        self.assertEqual(self.assert_nothing_wrong(run, gpu), ["l1_latency_cycles"])
        self.assert_status(run, "peak_fp32_tflops", "disputed")
        self.assertTrue(run.target("peak_fp32_tflops")["estimates"][0]["disturbed"])
        self.assertEqual(self.sonde("resume", run.directory).returncode, 0)
        self.assert_near(run, "peak_fp32_tflops", *truths({})["peak_fp32_tflops"])

    def test_half_of_a_split_cache_is_not_taken_for_the_whole(self):
        gpu = {"time_share": 0.5, "far_latency": 420, "l2_bytes": 100 * MIB, "read_gbps": 100}
        run = self.measure(["l2_cache_size_kb", "dram_latency_cycles"], gpu=gpu)
        self.assertEqual(self.assert_nothing_wrong(run, gpu), [])

    def test_a_process_that_comes_and_goes(self):
        for after, until in ((0.3, 9), (0.5, 0.8), (0.7, 1), (0.9, 1.6)):
            gpu = {"time_share": 0.5, "shared_after_s": after, "shared_until_s": until}
            with self.subTest(gpu=gpu):
                self.check(gpu, "shared_gpu", targets=CORE)

    def test_beside_another_mps_client_no_latency_or_rate_is_verified(self):
        for seen_by in (
            {"nvml": 0, "crowding": 1.3},
            {"nvml": 0, "crowding": 1.015},
            {"mps_clients": 2},
        ):
            gpu = {"mps": 1, **seen_by}
            run = self.measure(CORE, gpu=gpu)
            self.assertEqual(run.found, {"shared_gpu"})
            self.assertEqual(self.assert_nothing_wrong(run, gpu), self.SAFE)
            self.assertNotIn(None, run.results.values())

    def test_a_live_replay_checks_for_contention_too(self):
        recording = self.check({}, targets=["peak_fp32_tflops"])
        live = self.recorded("replay", recording.directory, "--live", gpu={"time_share": 0.5})
        self.assert_right(live)
        self.assertEqual(live.found, {"shared_gpu"})

    def test_the_time_share_as_a_target(self):
        run = self.measure(["gpu_time_share_pct"], gpu={"time_share": 0.4, "slip": 0})
        self.assert_near(run, "gpu_time_share_pct", 40, 0)


class LateKernels(EnvironmentCase):
    LATENCY = "shmem_latency_cycles"

    def late(self, seconds, *arguments, mps):
        self.finished = self.folder / f"finished{self.runs}"
        fault = {
            "kind": "chase_shared",
            "fault": "late",
            "seconds": seconds,
            "finished": str(self.finished),
            "marker": f"{self.finished}.marker",
        }
        return self.measure(
            [self.LATENCY], "--kernel-timeout", 0.5, *arguments, gpu={"mps": mps, "faults": [fault]}
        )

    def test_a_late_kernel_is_killed_only_without_mps(self):
        for mps in (0, 1):
            run = self.late(1.2, mps=mps)
            self.assert_right(run)
            self.assertIn("timeout", run.outcomes())
            self.assertEqual(self.finished.exists(), bool(mps))
            (late,) = (point for point in run.points() if point["outcome"] == "timeout")
            self.assertEqual(mentions(late["message"], "MPS"), bool(mps))
            self.assert_mentions(run.stderr, late["message"])

    def test_under_mps_a_kernel_that_outlasts_the_run_is_left_to_end(self):
        run = self.late(4, "--time-limit", 2.5, mps=1)
        (late,) = (point for point in run.points() if point["outcome"] != "ok")
        self.assert_mentions(late["message"], "MPS")
        self.assert_mentions(run.stderr, late["message"])
        self.assertEqual((late["outcome"], run.evidence["ended"]), ("timeout", "time_limit"))
        deadline = time.monotonic() + 20
        while not self.finished.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        self.assertTrue(self.finished.exists())
