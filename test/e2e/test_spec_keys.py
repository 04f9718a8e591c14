"""A spec's keys: a target's "unit" is followed, and a key that is ignored gets a warning."""

import json

from mock_model import MockModel, call
from simulated import SimulatedCase

LATENCY = "dram_latency_cycles"
METRIC = "sm__throughput.avg.pct_of_peak_sustained_elapsed"


class KeysCase(SimulatedCase):
    def plan(self, spec):
        """Returns each target's quantity and unit, and the warnings."""
        process = self.sonde("plan", self.write("spec.json", spec), "--json", "--quiet")
        self.assertEqual(process.returncode, 0, process.stderr)
        targets = json.loads(process.stdout)["targets"]
        return [(each["quantity"], each["unit"]) for each in targets], process.stderr


class Units(KeysCase):
    def test_a_unit_that_fits_is_followed_in_silence(self):
        for name, unit, meaning in (
            ("dram_latency", "ns", (LATENCY, "ns")),
            ("dram_latency", "Nanoseconds", (LATENCY, "ns")),
            ("dram_latency", "\u00b5s", (LATENCY, "us")),
            ("dram_latency", "cycles per load", (LATENCY, "cycles")),
            ("dram_latency", "", (LATENCY, "cycles")),
            ("dram_latency", None, (LATENCY, "cycles")),
            (LATENCY, "clock cycles", (LATENCY, "cycles")),
            ("How big is the L2?", "MB", ("l2_cache_size_kb", "MiB")),
            ("memory bandwidth", "GiB/s", ("dram_bandwidth_gbps", "GiB/s")),
            ("sm_count", "count", ("sm_count", "count")),
            (METRIC, "percent", (METRIC, "%")),
            # In these the unit tells which quantity is meant.
            ("L2", "MB", ("l2_cache_size_kb", "MiB")),
            ("bank_conflict_penalty", "x", ("bank_conflict_slowdown_ratio", "ratio")),
            ("l2_hit_rate", "%", (None, None)),
        ):
            with self.subTest(name=name, unit=unit):
                self.assertEqual(self.plan([{"name": name, "unit": unit}]), ([meaning], ""))

    def test_any_other_gets_a_warning(self):
        for name, unit, meaning in (
            ("dram_latency", "GB/s", (None, None)),
            ("dram_latency", "furlongs", (None, None)),
            ("smem_bandwidth", "bytes/cycle/SM", (None, None)),
            ("dram_latency_ns", "us", (LATENCY, "ns")),
            (LATENCY, "ns", (LATENCY, "cycles")),
            ("warp_size", "threads", ("warp_size", "count")),
            (METRIC, "GB/s", (METRIC, "%")),
        ):
            with self.subTest(name=name, unit=unit):
                meanings, warnings = self.plan([{"name": name, "unit": unit}])
                self.assertEqual(meanings, [meaning])
                self.assert_mentions(warnings, name, '"unit"')

    def test_a_run_and_its_replays_answer_in_that_unit(self):
        run = self.measure([{"name": "dram_latency", "unit": "ns"}])
        self.assert_near(run, "dram_latency", 590 / 1.53, 0.005)
        self.assertEqual(run.target("dram_latency")["unit"], "ns")
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)
        live = self.recorded("replay", run.directory, "--live")
        self.assert_near(live, "dram_latency", 590 / 1.53, 0.005)

    def test_power_is_converted_between_its_units(self):
        run = self.measure(["power_limit_w", "power_limit_mw", {"name": "TDP", "unit": "kW"}])
        watts = run.results["power_limit_w"]
        self.assertGreater(watts, 0)
        self.assert_near(run, "power_limit_mw", watts * 1000, 1e-6, status="reported")
        self.assert_near(run, "TDP", watts / 1000, 1e-6, status="reported")

    def test_a_run_gives_no_value_in_another_unit(self):
        run = self.measure([{"name": "l1_latency", "unit": "furlongs"}], "--quiet")
        self.assertEqual((run.status, run.results), (1, {"l1_latency": None}))
        self.assert_mentions(run.stderr, "l1_latency", "furlongs")
        self.assert_mentions(run.target("l1_latency")["reasoning"], "furlongs", "cycles")

    def test_a_unit_that_may_mean_bits_gives_no_bytes(self):
        meanings, warnings = self.plan([{"name": "l2 bandwidth", "unit": "Gb/s"}])
        self.assertIsNone(meanings[0][0])
        self.assert_mentions(warnings, "Gb/s")

    def test_a_model_is_held_to_the_unit(self):
        targets = [{"name": "pad", "unit": "ns"}, {"name": "odd pad", "unit": "GB/s"}]
        server = MockModel(
            self,
            [
                call("map_target", target=name, quantity="shmem_latency_cycles", unit="cycles")
                for name in ("pad", "odd pad")
            ],
        )
        run = self.measure(targets, *server.options())
        self.assert_near(run, "pad", 27 / 1.53, 0.01)
        self.assertIsNone(run.results["odd pad"])
        self.assert_mentions(server.requests[1].last_words, "GB/s")


class IgnoredKeys(KeysCase):
    def test_each_is_named_once_with_its_line(self):
        meanings, warnings = self.plan(
            '{"title": "a",\n"targets": [\n{"name": "sm_count", "tolerence": 5},\n'
            '{"name": "l1_latency", "tolerence": 5, "unit": 3}],\n"metrics": ["x"],\n"run": 7}'
        )
        self.assertEqual(meanings, [("sm_count", "count"), ("l1_latency_cycles", "cycles")])
        lines = {"title": 1, "tolerence": 3, "unit": 4, "metrics": 5, "run": 6}
        for key, line in lines.items():
            self.assertRegex(" ".join(warnings.split()), f'spec.json:{line}: [^"]*"{key}"')
        self.assertEqual(warnings.count("spec.json:"), len(lines))

    def test_a_repeated_target_keeps_its_first_unit(self):
        meanings, warnings = self.plan([{"name": "dram_latency", "unit": u} for u in ("ns", "us")])
        self.assertEqual(meanings, [(LATENCY, "ns")])
        self.assert_mentions(warnings, "spec.json:1", '"unit"')

    def test_very_many_are_cut_short(self):
        _, warnings = self.plan({"targets": ["sm_count"], **{f"k{i}": 1 for i in range(5000)}})
        self.assertEqual(warnings.count("spec.json:"), 21)

    def test_a_run_warns_too_and_still_measures(self):
        run = self.measure([{"name": "sm_count", "precision": 2}], "--quiet")
        self.assertEqual((run.status, run.results), (0, {"sm_count": 46}))
        self.assert_mentions(run.stderr, '"precision"')
