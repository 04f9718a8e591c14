"""What --explain says was checked and found normal, and the counters that it and --ncu read through
the stand-ins for CUPTI and ncu."""

from harness import mentions, table_in
from mock_model import MockModel, call, run_probe
from simulated import HOSTILE_3090, SimulatedCase, answers_in, template

SHARED, L1, READ = "shmem_latency_cycles", "l1_latency_cycles", "dram_read_bandwidth_gbps"
BANKS = "bank_conflict_penalty_cycles"
INSTRUCTIONS, DURATION = "smsp__inst_executed.sum", "gpu__time_duration.sum"
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"
BUS = "device__attribute_fb_bus_width"


def tools_of(run):
    return [each["tool"] for each in run.evidence["counters"]]


def explanation(run):
    return run.results["_evidence"]


class FoundNormal(SimulatedCase):
    def normal(self, targets, *arguments, gpu=None):
        run = self.measure(targets, "--explain", *arguments, gpu=gpu)
        checks = explanation(run).get("environment_normal", [])
        self.assert_mentions(explanation(run)["summary"], *(each["summary"] for each in checks))
        return {(each["id"], each["check"]): each for each in checks}

    def test_a_healthy_gpu_has_each_check_with_its_figures(self):
        normal = self.normal([READ])
        for key, figures in {
            ("clock_limited", "actual_boost_clock_mhz"): {"measured_mhz": 1530, "rated_mhz": 1530},
            ("sm_masked", "sm_count"): {"usable": 46, "total": 46},
            ("shmem_limited", "max_shmem_per_block_optin_kb"): {"measured": 227, "usual": 227},
            ("shared_gpu", "gpu_time_share_pct"): {"time_share_pct": 100},
        }.items():
            self.assertEqual({name: normal[key][name] for name in figures}, figures)
            self.assert_mentions(normal[key]["summary"], *figures.values())
        self.assertAlmostEqual(
            normal["clock_limited", "dram_bandwidth_gbps"]["measured_gbps"], 870, delta=9
        )
        agreements = normal["api_mismatch", "reported_values"]["agreements"]
        self.assertIn(
            ("l2_cache_size_kb", 24576), [(each["claim"], each["claimed"]) for each in agreements]
        )

    def test_what_was_not_checked_or_not_normal_is_left_out(self):
        brief = self.normal(["sm_count"])
        self.assertNotIn(("clock_limited", "dram_bandwidth_gbps"), brief)
        self.assertFalse(
            mentions(brief["api_mismatch", "reported_values"]["summary"], "l2_cache_size_kb")
        )
        hostile = self.normal(["sm_count"], gpu={**HOSTILE_3090, "time_share": 0.5})
        self.assertEqual(
            {"clock_limited", "sm_masked", "shared_gpu"} & {name for name, _ in hostile}, set()
        )
        agreements = hostile["api_mismatch", "reported_values"]["agreements"]
        self.assertNotIn("sm_count", [each["claim"] for each in agreements])
        idle = self.normal(["sm_count"], "--time-limit", 0.001, gpu={"nvml": 0})
        self.assertEqual(idle, {})


class InstructionCounts(SimulatedCase):
    def counted(self, name, kind, per_operation, **tools):
        counters = [{"kind": kind, "per_operation": {INSTRUCTIONS: per_operation}}]
        return self.measure(
            [name], "--explain", gpu={"counters": counters, **tools}, real_nvrtc=True
        )

    def test_a_count_above_the_timed_codes_confirms_it(self):
        run = self.counted(SHARED, "chase_shared", 100, cupti={}, ncu={})
        count = run.target(SHARED)["instruction_count"]
        self.assertEqual((run.status, count["holds"], set(tools_of(run))), (0, True, {"cupti"}))
        # Each of the 46 blocks has one warp, whose loop is a few percent longer than its loads.
        self.assertAlmostEqual(count["share_pct"], 46 * 1.07, delta=2)
        self.assertEqual(explanation(run)["targets"][SHARED]["instruction_count"], count)
        self.assert_mentions(
            run.target(SHARED)["reasoning"], "CUPTI", count["counted"], count["share_pct"]
        )
        self.assertEqual(self.recorded("replay", run.directory).results, run.results)

    def test_a_count_below_it_disputes_the_value(self):
        run = self.counted(SHARED, "chase_shared", 40, ncu={})
        count = run.target(SHARED)["instruction_count"]
        self.assertEqual((run.status, count["holds"], count["tool"]), (1, False, "ncu"))
        self.assert_status(run, SHARED, "disputed")
        self.assertIn((SHARED, "failed"), [(row[0], row[2]) for row in table_in(run.report.checks)])
        self.assertFalse(mentions(run.target(SHARED)["reasoning"], "CUPTI"))

    def test_in_a_rate_the_threads_that_write_records_do_not_stand_for_all(self):
        run = self.counted("dram_read_bandwidth_gbps", "read", 1, cupti={})
        count = run.target("dram_read_bandwidth_gbps")["instruction_count"]
        counted = next(
            each
            for batch in run.events("counters")
            for each in batch["workloads"]
            if each["probe"] == count["probe"]
        )
        code = next(
            each["code"] for each in run.points() if each["parameters"] == counted["parameters"]
        )
        most, fewest = (
            sum(each[column] for each in code["instructions"].values()) for column in (0, 3)
        )
        self.assertLess(fewest, most)
        self.assertEqual(count["accounted"] % fewest, 0)
        self.assertNotEqual(count["accounted"] % most, 0)


class CountersForTheExplanation(SimulatedCase):
    def test_the_rules_are_applied_as_with_ncu(self):
        run = self.measure(
            [BANKS, L1], "--explain", gpu={"cupti": {"bias": {CONFLICTS: 0}}, "ncu": {}}
        )
        self.assertEqual(set(tools_of(run)), {"cupti"})
        for name, holds, status in ((BANKS, False, "disputed"), (L1, True, "verified")):
            target = explanation(run)["targets"][name]
            self.assertEqual([each["holds"] for each in target["counter_checks"]], [holds])
            self.assertEqual((target["status"], target["counter_tool"]), (status, "cupti"))
            self.assertEqual(
                [mentions(target["reasoning"], tool) for tool in ("CUPTI", "ncu")], [True, False]
            )
        summary = explanation(run)["counter_summary"]
        self.assertEqual((summary["tools"], summary["held"], summary["failed"]), (["cupti"], 1, 1))

    def test_without_tools_or_permission_only_the_explanation_differs(self):
        plain = self.measure([L1])
        for gpu in ({}, {"cupti": {"denied": True}, "ncu": {"denied": True}}):
            run = self.measure([L1], "--explain", gpu=gpu)
            self.assertEqual((run.status, run.note_ids, run.stdout), (0, [], plain.stdout))
            self.assertEqual(run.target(L1)["reasoning"], plain.target(L1)["reasoning"])
            self.assertEqual(run.report.problems, plain.report.problems)
            (attempt,) = run.evidence["counters"]
            self.assertFalse(mentions(run.stderr, attempt["cure"]))
            self.assert_mentions(
                explanation(run)["summary"], attempt["message"], attempt["cupti_problem"]
            )
            self.assertEqual(len(run.target(L1)["counter_checks_skipped"]), 1)
            self.assertEqual(self.sonde("resume", run.directory, gpu={"devices": 0}).returncode, 0)

    def test_no_counters_are_read_beside_another_process(self):
        run = self.measure([L1], "--explain", gpu={"cupti": {}, "time_share": 0.5})
        self.assertEqual((run.evidence["counters"], run.found), ([], {"shared_gpu"}))
        self.assertEqual(explanation(run)["counter_summary"]["tools"], [])

    def test_more_probes_than_one_request_holds(self):
        names = [f"copy{index}_cycles" for index in range(33)]
        for name in names:
            self.write(f"own/{name}.json", {"quantity": name, "like": L1})
        run = self.measure(names, "--explain", "--templates", "own", gpu={"cupti": {}})
        self.assertEqual([len(each["workloads"]) for each in run.evidence["counters"]], [32, 1])
        self.assertEqual({run.target(name)["counter_checks"][0]["holds"] for name in names}, {True})


class ChoiceOfTool(SimulatedCase):
    def test_ncu_still_gives_its_attributes_and_its_own_targets(self):
        metric = "dram__bytes_read.sum"
        run = self.measure(
            [READ, metric], "--ncu", gpu={"cupti": {"bias": {metric: 1.02}}, "ncu": {}}
        )
        self.assertEqual((tools_of(run)[-1], run.target(READ)["counter_tool"]), ("ncu", "cupti"))
        (check,) = run.target(READ)["counter_checks"]
        self.assertAlmostEqual(check["values"]["read_bytes"] / run.results[metric], 1.02, places=3)

        run = self.measure([L1], "--ncu", gpu={"cupti": {}, "ncu": {}})
        self.assertEqual(tools_of(run), ["cupti", "ncu"])
        self.assertEqual(run.evidence["counters"][1]["workloads"][0]["values"][BUS], 320)

    def test_checks_need_no_ncu_and_a_resume_fetches_its_attributes(self):
        run = self.measure([L1], "--ncu", gpu={"cupti": {}})
        self.assertTrue(run.target(L1)["counter_checks"][0]["holds"])
        (note,) = run.events("note")
        self.assert_mentions(note["text"], "CUPTI", "SONDE_NCU")
        self.sonde("resume", run.directory, gpu={"cupti": {}, "ncu": {}})
        self.assertEqual(tools_of(run), ["cupti", "ncu", "ncu"])
        self.assertIn(BUS, run.evidence["counters"][-1]["workloads"][0]["values"])

    def test_ncu_reads_what_cupti_lacks_and_otherwise_the_rule_is_reported(self):
        lacking = {"cupti": {"lacks": [CONFLICTS]}}
        run = self.measure([BANKS, L1], "--ncu", gpu={**lacking, "ncu": {}})
        self.assertEqual(
            [run.target(name)["counter_tool"] for name in (BANKS, L1)], ["ncu", "cupti"]
        )
        for option in ("--ncu", "--explain"):
            run = self.measure([BANKS], option, gpu=lacking)
            self.assert_status(run, BANKS, "verified")
            (skipped,) = run.target(BANKS)["counter_checks_skipped"]
            self.assert_mentions(skipped["reason"], "CUPTI", CONFLICTS)
            self.assert_mentions(run.target(BANKS)["reasoning"], skipped["why"], skipped["reason"])
            self.assert_mentions(run.report.problems, BANKS, skipped["reason"])

    def test_a_rule_with_no_finite_value_is_reported_beside_one_that_holds(self):
        counters = template(f"quantities/{L1}.json")["counters"]
        counters["checks"].append({"holds": "1 / (records - records) > 0", "why": "it is odd"})
        self.write("own/mine.json", {"quantity": "mine", "like": L1, "counters": counters})
        target = self.measure(["mine"], "--ncu", "--templates", "own", gpu={"ncu": {}}).target(
            "mine"
        )
        self.assertEqual([each["holds"] for each in target["counter_checks"]], [True])
        self.assertEqual([each["why"] for each in target["counter_checks_skipped"]], ["it is odd"])

    def test_a_person_and_a_model_get_cupti_first(self):
        keys = f"\nn x.sum\nn {DURATION}\nn {BUS}\nq\n"
        run = self.measure(["sm_count"], command="step", stdin=keys, gpu={"cupti": {}, "ncu": {}})
        _, unknown, by_cupti, by_ncu = answers_in(run.stdout)[:4]
        self.assertRegex(unknown, r"^ncu .*\n?.*x\.sum: ")
        self.assertRegex(by_cupti, rf"^CUPTI .*\n{DURATION} = \d")
        self.assertRegex(by_ncu, rf"^ncu .*\n{BUS} = 320")
        self.assertEqual(tools_of(run), ["cupti", "ncu", "cupti", "cupti", "ncu"])

        read = call("read_counters", probe="shared_ring", metrics=[DURATION, BUS])
        server = MockModel(self, [run_probe(SHARED, "shared_ring"), read])
        run = self.measure([SHARED], *server.options(), "--max-steps", 1, gpu={"cupti": {}})
        result = run.events("result")[1]
        self.assertFalse(result["failed"])
        self.assertRegex(result["text"], rf"^CUPTI .*\n{DURATION} = \d.*\n{BUS}: CUPTI .*\nncu ")
