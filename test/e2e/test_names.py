"""How names and spec files are understood. `plan` and `list` need no GPU."""

import csv
import json
import random
import time

from harness import CORE, ROOT, SondeCase
from simulated import SimulatedCase

# The meanings in this table are model-labelled. An empty one marks a name that must be refused.
with open(ROOT / "test/fixtures/names.tsv", encoding="utf-8") as table:
    NAMES = {
        row["name"]: (row["means"] or None, row["unit"] or None)
        for row in csv.DictReader(table, delimiter="\t")
    }


class PlanCase(SondeCase):
    def plan(self, spec, *arguments):
        process = self.sonde("plan", self.write("spec.json", spec), "--json", *arguments)
        self.assertEqual((process.returncode, process.stderr), (0, ""))
        return {each["name"]: each for each in json.loads(process.stdout)["targets"]}

    def assert_meanings(self, wanted):
        planned = self.plan(list(wanted))
        got = {name: (each["quantity"], each["unit"]) for name, each in planned.items()}
        self.assertEqual({name: got[name] for name in wanted if got[name] != wanted[name]}, {})
        return planned


class Names(PlanCase):
    maxDiff = None

    def test_every_listed_spelling(self):
        for each in self.assert_meanings(NAMES).values():
            self.assertTrue(each["methods"] if each["quantity"] else each["reason"], each)

    def test_case_separators_and_order_do_not_matter(self):
        draw, wanted = random.Random(1), {}
        for words, meaning in (
            ("peak global memory read bandwidth gbps", ("dram_read_bandwidth_gbps", "GB/s")),
            ("actual l2 cache capacity mb", ("l2_cache_size_kb", "MiB")),
            ("shared bank conflict penalty ns", ("bank_conflict_penalty_cycles", "ns")),
            ("measured core clock frequency ghz", ("actual_boost_clock_mhz", "GHz")),
            ("max shared memory per_block bytes", ("max_shmem_per_block_kb", "bytes")),
        ):
            for _ in range(60):
                shuffled = draw.sample(words.split(), len(words.split()))
                case = draw.choice([str.lower, str.upper, str.title])
                separator = draw.choice(["_", "-", " ", ".", "__", ""])
                wanted[case("_".join(shuffled)).replace("_", separator)] = meaning
        self.assert_meanings(wanted)

    def test_a_name_that_is_not_understood_says_why(self):
        # Each reason names the quantities that come nearest, and the word or unit that is amiss.
        reasons = {
            "cache_latency": "l1_latency_cycles.*l2_latency_cycles",
            "dram_latency_gbps": r"(?=.*\bunit\b)(?=.*\bcycles\b).*dram_latency_cycles",
            "l2_odd_latency": '"odd".*l2_latency_cycles',
            "l2_hit_rate": "lts__t_sector_hit_rate.pct",
            "sm_cuont": "sm_count",
            "xyzzy": "sonde list",
        }
        for name, each in self.plan(list(reasons)).items():
            self.assertIsNone(each["quantity"])
            self.assertRegex(each["reason"], reasons[name])

    def test_a_users_quantity_brings_its_own_words(self):
        quantity = {
            "quantity": "mine",
            "definition": "Mine.",
            "unit": "cycles",
            "tolerance_pct": 2,
            "expect": [1, 9],
        }
        self.write("own/q.json", {**quantity, "names": ["warp latency", "l2 latency"]})
        planned = self.plan(["warp_latency_ns", "l2_latency"], "--templates", "own")
        self.assertEqual(planned["warp_latency_ns"]["quantity"], "mine")
        self.assertIsNone(planned["l2_latency"]["quantity"])
        self.assert_mentions(planned["l2_latency"]["reason"], "l2_latency_cycles", "mine")
        self.write("own/q.json", {**quantity, "names": ["wrap latency"]})
        process = self.sonde("plan", "spec.json", "--templates", "own")
        self.assertEqual((process.returncode, process.stdout), (2, ""))
        self.assert_mentions(process.stderr, "mine", '"wrap"')

    def test_a_users_quantity_may_be_what_no_built_in_one_is(self):
        quantity = {"definition": "Mine.", "unit": "%", "tolerance_pct": 2, "expect": [1, 100]}
        self.write("own/q.json", {**quantity, "quantity": "mine", "names": ["l2 hit rate"]})
        planned = self.plan(["l2_hit_rate", "l1_hit_rate"], "--templates", "own")
        self.assertEqual([each["quantity"] for each in planned.values()], ["mine", None])

    def test_typographic_characters_read_as_plain_ones(self):
        metric = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
        wanted = {}
        for space in "\u00a0\u2009\u202f\u3000":
            wanted[f"DRAM{space}latency{space}(ns)"] = ("dram_latency_cycles", "ns")
            wanted[f"How{space}big{space}is{space}L2?"] = ("l2_cache_size_kb", "KiB")
            wanted[metric + space] = (metric, "%")
        for invisible in "\u00ad\u200b\ufeff":
            wanted[f"{invisible}warp_si{invisible}ze"] = ("warp_size", "count")
        wanted["\uff2c\uff12 size \uff08MB\uff09"] = ("l2_cache_size_kb", "MiB")
        self.assert_meanings(wanted)

    def test_list_names_only_what_plan_understands(self):
        listed = json.loads(self.sonde("list", "--json").stdout)["quantities"]
        self.assert_meanings(
            {each["quantity"]: (each["quantity"], each["unit"]) for each in listed}
        )
        text = self.sonde("list").stdout
        self.assertTrue(all(name in text for name in CORE))
        self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_a_program_is_not_replaced_by_sondes_own_workload(self):
        planned = self.plan({"run": "./matmul", "targets": ["sm__throughput", "launch__sm_count"]})
        own = self.plan(["sm__throughput"])["sm__throughput"]
        self.assertNotEqual(planned["sm__throughput"]["workload"], own["workload"])
        self.assertIn("program", planned["sm__throughput"]["workload"])
        self.assertEqual(planned["launch__sm_count"]["quantity"], "sm_count")


class Files(PlanCase):
    WANTED = ["sm_count", "l2 é 😀"]

    def test_every_form(self):
        plain = json.dumps({"targets": self.WANTED}, ensure_ascii=False, indent=1)
        forms = [
            {"metrics": self.WANTED, "run": None, "note": None},
            self.WANTED * 2,
            {"targets": [{"name": "sm_count", "unit": "count"}, self.WANTED[1]]},
            *(
                plain.replace("\n", "\r\n").encode(code)
                for code in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
            ),
            '// a\n{"run": "//,]", /* b\n */ "targets": ["sm_count", # c\n "l2 é 😀", ], }',
        ]
        for form in forms:
            with self.subTest(form):
                self.assertEqual(list(self.plan(form)), self.WANTED)

    def test_standard_input_and_targets_with_no_file(self):
        for arguments, stdin in (
            (["-"], json.dumps(self.WANTED)),
            (["-", "--target", self.WANTED[1]], '["sm_count"]'),
            ([f"--target={name}" for name in self.WANTED], ""),
        ):
            process = self.sonde("plan", "--json", *arguments, stdin=stdin)
            self.assertEqual(
                [each["name"] for each in json.loads(process.stdout)["targets"]], self.WANTED
            )

    def test_tolerances(self):
        entries = [
            {"name": f"n{i}", "tolerance": each}
            for i, each in enumerate([0.05, 5, "5%", "0.2 %", 0, None])
        ]
        self.assertEqual(
            [each["tolerance_pct"] for each in self.plan(entries).values()],
            [5, 5, 5, 0.2, None, None],
        )

    def test_refusals_are_prompt_and_name_the_line(self):
        cases = {
            '[\n{"name": "a", "tolerance": "wide"}]': ["spec.json:2", '"tolerance"'],
            '[\n{"name": "a", "tolerance": -1}]': ["spec.json:2", '"tolerance"'],
            '[\n\n{"title": "a"}]': ["spec.json:3", '"name"'],
            '["a",\n/* b': ["spec.json:2", "comment"],
            "[,]": ["spec.json:1"],
            json.dumps(["a"] * 4097): ["spec.json:1", 4096],
            json.dumps(["a" * 513]): ["spec.json:1", 512],
            "[" * 100000: ["spec.json:1", "depth"],  # Jansson's word
        }
        for text, named in cases.items():
            began = time.monotonic()
            process = self.sonde("plan", self.write("spec.json", text))
            self.assertEqual((process.returncode, process.stdout), (2, ""))
            self.assert_mentions(process.stderr, *named)
            self.assertLess(time.monotonic() - began, 20)


class Answers(SimulatedCase):
    def test_each_is_in_the_unit_that_its_name_asks_for(self):
        wanted = {
            "dram_latency_ns": (590 / 1.53, "ns"),
            "l2_cache_size_mb": (24, "MiB"),
            "gpu_clock_ghz": (1.53, "GHz"),
            "shared_bandwidth_bytes_per_cycle": (46 * 128, "bytes/cycle"),
            "dram_read_bw_gib_s": (870 / 1.073741824, "GiB/s"),
            "l2_cache_latency": (230, "cycles"),
            "bank_conflict_slowdown_ratio": (89 / 27, "ratio"),
        }
        run = self.measure(list(wanted))
        for name, (value, unit) in wanted.items():
            self.assert_near(run, name, value, 0.005)
            self.assertEqual(run.target(name)["unit"], unit)
        self.assertAlmostEqual(
            run.target("l2_cache_size_mb")["estimates"][0]["value"], 24, delta=0.2
        )
        self.assert_mentions(run.target("dram_latency_ns")["reasoning"], "1530 MHz")
        # This name has no unit, so the answer says which one it is in.
        (mapped,) = (each for each in run.events("map") if each["target"] == "l2_cache_latency")
        self.assert_mentions(mapped["reason"], "l2_latency_cycles", "cycles")
        self.assert_mentions(run.target("l2_cache_latency")["reasoning"], mapped["reason"])
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)

    def test_limits_and_reported_quantities(self):
        gpu = {"threads_per_block": 1280, "lies": {"threads_per_sm": 4096, "memory_bytes": 1 << 40}}
        measured = {
            "warp_size": 32,
            "max_threads_per_block": 1280,
            "max_threads_per_sm": 1536,
            "sharedmem_max_allocation_bytes": 227 << 10,
        }
        reported = {
            "memory_clock_mhz": 11636,
            "global_memory_size_mb": 16384,
            "gpu_temp_c": 57,
            "power_limit_w": 285,
        }
        run = self.measure([*measured, *reported], gpu=gpu)
        self.assertEqual((run.status, run.results), (0, {**measured, **reported}))
        self.assertEqual(
            [run.target(name)["status"] for name in run.results],
            ["verified"] * 4 + ["reported"] * 4,
        )
        self.assertEqual(set(run.false_claims()), {"max_threads_per_sm", "the memory"})
        blind = self.measure(["gpu_temp_c"], gpu={"nvml": 0})
        self.assertEqual((blind.status, blind.results), (1, {"gpu_temp_c": None}))
        self.assertIn("NVML", blind.target("gpu_temp_c")["reasoning"])

    def test_a_conversion_by_the_measured_clock_is_no_surer_than_it(self):
        name, gpu = "dram_read_bandwidth_bytes_per_cycle", {"cold_clock_mhz": 1200, "warm_up_s": 20}
        self.assert_status(self.measure([name], gpu=gpu), name, "disputed", "agreed")

    def test_a_targets_own_tolerance(self):
        gpu = {"bias": [{"kind": "chase_shared", "block": 1, "factor": 1.05}]}
        run = self.measure([{"name": "smem_latency", "tolerance": 0.08}], gpu=gpu)
        self.assert_status(run, "smem_latency", "verified")
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)

    def test_a_target_with_no_file(self):
        run = self.recorded("run", "--target", "num_sms", gpu={"sms": 20, "total_sms": 46})
        self.assertEqual((run.results, run.target("num_sms")["card_total"]), ({"num_sms": 20}, 46))
