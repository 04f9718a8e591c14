"""Targets that are named after ncu's metrics, and the counter checks of --ncu, with a stub ncu."""

import json
import signal
import subprocess

from harness import CORE, NCU_NAMED, SONDE, table_in
from mock_model import MockModel, call, conclude, run_probe
from simulated import HOSTILE_3090, MIB, SimulatedCase, answers_in

SMS, READ, WRITE, GPU_KHZ, MEMORY_KHZ, BUS, COMPUTE, MEMORY = NCU_NAMED
PEAK = ".avg.pct_of_peak_sustained_elapsed"


class CounterCase(SimulatedCase):
    def counted(self, targets, *arguments, gpu=None, ncu=None, **options):
        calls = self.write(f"calls{self.runs}", "")
        run = self.measure(
            targets,
            *arguments,
            gpu={**(gpu or {}), "ncu": {"calls": str(calls), **(ncu or {})}},
            **options,
        )
        run.calls = calls.read_text().splitlines()
        return run

    def assert_all(self, run, wanted, key="status"):
        self.assertEqual({name: run.target(name)[key] for name in wanted}, wanted)


class NcuNames(CounterCase):
    def assert_hostile_3090(self, run, gpu_khz):
        self.assertEqual(run.status, 0, run.stdout)
        self.assertEqual(
            [run.results[name] for name in (SMS, GPU_KHZ, MEMORY_KHZ, BUS)],
            [41, gpu_khz, 9751000, 384],
        )
        for name, value in ((READ, 885e9), (WRITE, 860e9), (COMPUTE, 100), (MEMORY, 97)):
            self.assertAlmostEqual(run.results[name], value, delta=0.01 * value, msg=name)
        self.assertEqual(run.target(SMS)["card_total"], 82)
        self.assertEqual(run.target(GPU_KHZ)["beside"]["value"], 825)
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)

    def test_one_run_of_ncu_answers_all_on_a_locked_masked_misreported_gpu(self):
        run = self.counted(NCU_NAMED, gpu=HOSTILE_3090)
        self.assert_hostile_3090(run, 1695000)
        self.assertEqual(len(run.calls), 1)
        self.assert_all(
            run, dict.fromkeys([READ, WRITE, COMPUTE, MEMORY], "verified") | {BUS: "reported"}
        )
        workloads = [
            run.target(name)["counter"]["workload"].split("_")[0]
            for name in (READ, WRITE, COMPUTE, MEMORY)
        ]
        self.assertEqual(workloads, ["read", "write", "fma", "read"])

    def test_without_ncu_timing_and_reported_values_are_used_and_labelled(self):
        missing, denied = (
            self.measure(NCU_NAMED, gpu=HOSTILE_3090),
            self.counted([*NCU_NAMED], "--ncu", gpu=HOSTILE_3090, ncu={"denied": True}),
        )
        for run, problem, remedy in (
            (missing, "missing", "Nsight Compute"),
            (denied, "no_permission", "SYS_ADMIN"),
        ):
            self.assert_hostile_3090(run, 2100000)
            (attempt,) = run.evidence["counters"]
            self.assertEqual((attempt["problem"], run.note_ids), (problem, ["no_counters"]))
            self.assertIn(remedy, attempt["cure"])
            self.assert_mentions(run.stderr, attempt["cure"])
            for name in (READ, WRITE, COMPUTE, MEMORY):
                self.assertEqual(
                    (run.target(name)["status"], run.target(name)["source"]), ("measured", "timing")
                )
                self.assertIsNone(run.target(name)["counter"]["value"])
                self.assert_mentions(run.target(name)["reasoning"], attempt["cure"])
        self.assertEqual(len(denied.calls), 1)

    def test_an_attribute_that_no_source_can_back_is_disputed(self):
        run = self.measure(
            [BUS, GPU_KHZ], gpu={**HOSTILE_3090, "nvml": 0, "lies": {"bus_bits": 192}}
        )
        self.assert_all(run, {BUS: "disputed", GPU_KHZ: "reported"})

    def test_the_bus_width_that_fits_the_bandwidth_wins_and_no_percentage_passes_100(self):
        run = self.counted(
            [BUS, MEMORY], gpu={"lies": {"bus_bits": 512}, "nvml_lies": {"bus_bits": 512}}
        )
        self.assertEqual((run.status, run.results[BUS]), (0, 320))
        self.assertIsNone(
            self.measure([MEMORY], gpu={"nvml_lies": {"memory_clock_mhz": 5000}}).results[MEMORY]
        )

    def test_a_resume_tries_ncu_again(self):
        run = self.measure([COMPUTE])
        self.sonde("resume", run.directory, gpu={"ncu": {}})
        self.assert_all(run, {COMPUTE: "ncu"}, "source")

    def test_a_counter_that_timing_contradicts_is_disputed(self):
        run = self.counted(
            [READ, "lts__throughput"], ncu={"bias": {READ: 0.8, "gpu__time_duration.sum": 1.25}}
        )
        self.assert_all(run, {READ: "disputed", "lts__throughput": "disputed"})

    def test_other_metrics_misspellings_and_newer_architectures(self):
        tensor = f"sm__pipe_tensor_op_hmma_cycle_active{PEAK}"
        wanted = {
            tensor: 60,
            "sm__sass_thread_inst_executed_per_inst_executed": 32,
            "device__attribute_l2_cache_size": 24 * MIB,
            "sm__nonsense.sum": None,
            "device__attribute_nonsense": None,
        }
        for architecture in (90, 120):
            run = self.counted([*wanted, "dram__bytes_read"], gpu={"architecture": architecture})
            streamed = run.actions("read_vector")[-1]["parameters"]["mib"] * MIB
            sizes = {streamed, run.actions("read_async")[-1]["parameters"]["mib"] * MIB}
            results = run.results
            self.assertIn(results.pop("dram__bytes_read"), sizes)
            self.assertEqual(results, wanted)
            self.assert_status(run, tensor, "reported")
            self.assertEqual([each for each in run.evidence["counters"] if "problem" in each], [])
            self.assert_mentions(
                run.target("sm__nonsense.sum")["reasoning"], "sm__nonsense.sum", "--query-metrics"
            )

    def test_without_ncu_a_false_attribute_gives_way_to_the_measurement(self):
        name = "device__attribute_l2_cache_size"
        self.assert_near(self.measure([name]), name, 24 * MIB, 0, "reported")
        self.assert_near(
            self.measure([name], gpu={"lies": {"l2_bytes": MIB}}), name, 24 * MIB, 0.01, "measured"
        )

    def test_a_resumed_run_and_a_live_replay_read_counters_too(self):
        run = self.counted([COMPUTE])
        transcript = run.directory / "transcript.jsonl"
        text = transcript.read_text()
        transcript.write_text(text[: text.index('{"event":"counters"')])
        self.assertEqual(self.sonde("resume", run.directory, gpu={"ncu": {}}).returncode, 0)
        live = self.recorded("replay", run.directory, "--live", gpu={"ncu": {}})
        for each in (run, live):
            self.assert_near(each, COMPUTE, 100, 0.01)


class CounterChecks(CounterCase):
    def test_ncu_runs_only_when_asked(self):
        self.assertEqual(self.counted([*CORE[:3], SMS]).calls, [])

    def test_two_runs_of_ncu_confirm_every_timed_probe(self):
        run = self.counted(CORE, "--ncu")
        self.assert_right(run)
        self.assertEqual(len(run.calls), 2)
        checked = [name for name in CORE if run.target(name).get("counter_checks")]
        self.assertEqual(len(checked), 10)
        for name in checked:
            for check in run.target(name)["counter_checks"]:
                self.assertTrue(check["holds"], name)
                self.assert_mentions(run.target(name)["reasoning"], check["why"])
        (check,) = run.target("dram_latency_cycles")["counter_checks"]
        self.assertIn("read_bytes", check["values"])

    def test_a_failed_counter_check_disputes_all_that_builds_on_it(self):
        bias = {
            "dram__bytes_read.sum": 0.5,
            "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum": 0,
        }
        disputed = ["dram_latency_cycles", "bank_conflict_penalty_cycles", "dram_bandwidth_gbps"]
        disputed.append("fp32_ridge_point")
        run = self.counted([*disputed, "l1_latency_cycles"], "--ncu", ncu={"bias": bias})
        self.assert_all(
            run, {**dict.fromkeys(disputed, "disputed"), "l1_latency_cycles": "verified"}
        )
        self.assertEqual(
            (run.status, self.recorded("replay", run.directory).evidence), (1, run.evidence)
        )
        read = "dram_read_bandwidth_gbps"  # which is no target here, but others are built on it
        self.assertRegex(run.report.results, r"\*\*DRAM read[^*]*disputed")
        self.assertRegex(run.report.problems, rf"\*\*{read}\b[^*]*\*\*: disputed")
        (check,) = run.evidence["supporting"][read]["counter_checks"]
        self.assertEqual(
            [
                result
                for names, why, result in table_in(run.report.checks)
                if read in names and "ncu" in why and check["why"] in why
            ],
            ["failed"],
        )

    def test_a_missing_ncu_lowers_no_status(self):
        self.assert_right(self.measure(CORE[:3], "--ncu"))

    def test_a_model_and_a_person_read_counters_too(self):
        shared, metric = "shmem_latency_cycles", "gpu__time_duration.sum"
        probes = [run_probe(shared, name) for name in ("shared_ring", "shared_list")]
        reads = [
            call("read_counters", probe="shared_ring", metrics=names)
            for names in ([metric], ["a,--clock-control"])
        ]
        server = MockModel(
            self, [*probes, *reads], [conclude(shared, "shared_ring", "shared_list")]
        )
        run = self.counted([shared, COMPUTE], *server.options(), "--no-fallback")
        self.assertEqual(run.status, 0, run.stdout)
        read, refused = run.events("result")[2:4]
        self.assertEqual((read["failed"], refused["failed"]), (False, True))
        self.assertRegex(read["text"], f"{metric} = [0-9.]+ ns")
        self.assert_mentions(server.requests[1].last_words, read["text"], refused["text"])
        self.assertNotIn("a,--clock-control", "".join(run.calls))
        self.assertNotIn("sm__throughput", json.dumps(server.requests[0].body))
        stepped = self.counted(
            ["sm_count"], command="step", stdin=f"n {metric}\n\nn {metric}, x.sum\nc\n"
        )
        # The first request comes before any kernel has run, so it is refused.
        too_early, _, answer = answers_in(stepped.stdout)[:3]
        self.assertRegex(too_early, "(?i)counters")
        self.assertEqual([each["by"] for each in stepped.evidence["counters"]], ["person"])
        self.assertRegex(answer, rf"{metric} = [0-9.]+ ns\nx\.sum: ")


class Explain(CounterCase):
    def test_one_key_holds_the_evidence(self):
        run = self.counted(
            ["l1_latency_ns", READ], "--explain", "--ncu", gpu={"sms": 20, "total_sms": 46}
        )
        self.assertEqual(list(run.results), ["l1_latency_ns", READ, "_evidence"])
        evidence = run.results["_evidence"]
        target = evidence["targets"]["l1_latency_ns"]
        self.assertEqual([each["method"] for each in target["methods"]], ["l1_ring", "l1_list"])
        self.assertEqual(target["reasoning"], run.target("l1_latency_ns")["reasoning"])
        self.assertEqual(evidence["environment"], run.evidence["environment"])
        self.assertEqual(evidence["kernels"]["l1_ring"]["timed_launches"], 5)
        self.assertIn("--clock-control", evidence["counters"][0]["command"])
        self.assert_mentions(evidence["summary"], "2 verified", run.finding("sm_masked")["summary"])
        self.assert_mentions(run.finding("sm_masked")["summary"], 20, 46)
        self.assertEqual(
            self.recorded("replay", run.directory).output.read_bytes(), run.output.read_bytes()
        )

    def test_checkpoints_outlive_a_kill(self):
        self.write("target_spec.json", ["sm_count", "shmem_latency_cycles"])
        gpu = {"faults": [{"kind": "chase_shared", "fault": "hang"}]}
        with subprocess.Popen(
            [SONDE, "run", "--checkpoint", "--kernel-timeout", "50"],
            cwd=self.folder,
            env=self.environment(gpu=gpu),
            stderr=subprocess.PIPE,
        ) as process:
            self.assertTrue(any(b"shared_ring" in line for line in process.stderr))
            process.send_signal(signal.SIGKILL)
        self.assertEqual(
            json.loads((self.folder / "results.json").read_text()),
            {"sm_count": 46, "shmem_latency_cycles": None},
        )
