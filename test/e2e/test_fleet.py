"""Measuring several GPUs with --device all and --together, and finding odd ones with compare."""

import errno
import json
import os
import random
import signal
import socket
import subprocess
import time

from harness import CORE, ROOT, SONDE
from simulated import SimulatedCase

READ, LATENCY = "dram_read_bandwidth_gbps", "dram_latency_cycles"
EXPECT = ROOT / "examples" / "expect"


def evidence_in(directory):
    return json.loads((directory / "evidence.json").read_text())


class CompareCase(SimulatedCase):
    def compare(self, *arguments):
        """Gives each problem as its id, its run directory's name and its quantity, if any."""
        process = self.sonde("compare", "--json", *arguments)
        self.comparison = json.loads(process.stdout)
        problems = self.comparison["problems"]
        self.assertEqual(
            (process.returncode, self.comparison["passed"]), (int(bool(problems)), not problems)
        )
        return {
            (
                each["id"],
                each["run"] and each["run"].split("/")[-1],
                *filter(None, [each.get("quantity")]),
            )
            for each in problems
        }


class EveryGpu(CompareCase):
    def sweep(self, gpu, *options, status=0, targets=("sm_count", READ)):
        spec = json.dumps(targets)
        process = self.sonde("run", "-", "--run-dir", "node", *options, gpu=gpu, stdin=spec)
        self.assertEqual(process.returncode, status, process.stderr)
        return process

    def test_each_gets_a_directory_with_its_identity_and_health(self):
        ill = {
            "sms": 40,
            "nvml_lies": {"link_width": 8, "ecc_uncorrected": 2},
            "throttle_bits": 0x40,
        }
        process = self.sweep(
            {"devices": 3, "cards": {"1": ill}}, "--device", "all", "-o", "out.json"
        )
        cards = [evidence_in(self.folder / f"node/gpu{index}")["card"] for index in range(3)]
        self.assertEqual(
            [(card["host"], card["index"], card["pci"]) for card in cards],
            [(socket.gethostname(), index, f"0000:{0x18 + index:x}") for index in range(3)],
        )
        self.assertEqual(len({card["uuid"] for card in cards}), 3)
        self.assertEqual(
            (cards[1]["health"]["link_width"], cards[1]["throttle_reasons"]), (8, ["temperature"])
        )
        self.assertEqual(
            [[alert["id"] for alert in card["alerts"]] for card in cards],
            [[], ["ecc_errors", "narrow_link", "throttled"], []],
        )
        self.assertEqual(json.loads((self.folder / "out-gpu1.json").read_text())["sm_count"], 40)
        self.assertRegex(process.stdout, r"(?s)GPU 1\b.*narrow_link.*GPU 2\b")
        ids = {
            ("outlier", "gpu1", "sm_count"),
            ("ecc_errors", "gpu1"),
            ("narrow_link", "gpu1"),
            ("throttled", "gpu1"),
        }
        self.assertLessEqual(ids, self.compare("node"))
        self.assertEqual({run for _, run, *_ in self.compare("node")}, {"gpu1"})

    def test_a_broken_gpu_does_not_stop_the_rest_and_compare_names_it(self):
        self.sweep({"devices": 3, "cards": {"0": {"broken": True}}}, "--together", status=3)
        self.assertEqual(self.compare("node"), {("unreadable", "gpu0")})

    def test_with_together_the_gpus_wait_for_each_other_and_sustain_the_load(self):
        self.write(
            "late",
            f'echo start >>log; mkdir "$(ls -d [0-9] | wc -l)" && [ -d 2 ] && sleep 1; '
            f"{SONDE} worker; echo end >>log",
        )
        self.sweep(
            {"devices": 3}, "--together", "--worker", "sh late", targets=["shmem_latency_cycles"]
        )
        self.assertEqual((self.folder / "log").read_text().split()[2:], ["start"] * 3 + ["end"] * 3)
        for index in range(3):
            evidence = evidence_in(self.folder / f"node/gpu{index}")
            self.assertEqual(evidence["card"]["together"], 3)
            self.assertGreaterEqual(
                evidence["supporting"]["actual_boost_clock_mhz"]["estimates"][0]["held_s"], 10
            )

    def test_an_interrupt_saves_the_current_gpus_run_which_can_be_resumed_alone(self):
        gpu = {
            "devices": 3,
            "cards": {
                "1": {
                    "sms": 9,
                    "faults": [{"kind": "chase_shared", "fault": "hang", "marker": "hung"}],
                }
            },
        }
        with subprocess.Popen(
            [
                SONDE,
                "run",
                "--target",
                "shmem_latency_cycles",
                "--target",
                "sm_count",
                "--device=all",
                "--run-dir=node",
            ],
            cwd=self.folder,
            env=self.environment(gpu=gpu),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            while process.poll() is None and not (self.folder / "hung").exists():
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.returncode, 1)
        self.assertEqual(
            {each for each in self.compare("node") if each[0] != "outlier"},
            {("in_doubt", "gpu1"), ("unreadable", "gpu2")},
        )
        self.assertEqual(self.sonde("resume", "node/gpu1", gpu=gpu).returncode, 0)
        self.assertEqual(
            json.loads((self.folder / "node/gpu1/results.json").read_text())["sm_count"], 9
        )

    def test_bad_usage(self):
        for line, *named in (
            ("step --device all", "--device", "all"),
            ("run --all --together --device 1", "--together", "--device"),
            ("run --all --device all -o -", "-o"),
            ("compare", "RUN_DIR"),
            ("compare x --expect gone.json", "gone.json", os.strerror(errno.ENOENT)),
        ):
            process = self.sonde(*line.split())
            self.assertEqual((process.returncode, process.stdout), (2, ""))
            self.assert_mentions(process.stderr, *named)
            self.assertEqual(list(self.folder.iterdir()), [])


class Comparing(CompareCase):
    def fake_run(self, name, source="h100", host="a", finding=None, **factors):
        """Copies a recorded run as another GPU's. Values get 0.2% of noise, times their factor."""
        evidence, noise = evidence_in(ROOT / "examples" / source), random.Random(name)
        for target, entry in evidence["targets"].items():
            exact = not entry.get("tolerance_pct")
            entry["value"] *= factors.get(target, 1) * (1 if exact else noise.uniform(0.998, 1.002))
        evidence["card"]["host"], evidence["driver_claims"]["uuid"] = host, name
        evidence["environment"] = [{"id": finding, "summary": "So."}] if finding else []
        return self.write(f"fleet/{host}/{name}/evidence.json", evidence).parent

    def test_two_clean_runs_pass_and_a_masked_one_does_not(self):
        gpus = ({}, {"seed": 2}, {"sms": 20, "total_sms": 46})
        first, second, masked = (self.measure(CORE, gpu=gpu).directory for gpu in gpus)
        self.assertEqual(self.compare(first, second), set())
        for order in ((first, masked), (masked, first)):
            problems = self.compare(*order)
            self.assertLessEqual({("sm_masked", "run3"), ("outlier", "run3", "sm_count")}, problems)
            self.assertEqual({run for _, run, *_ in problems}, {"run3"})
        self.assertRegex(
            self.sonde("compare", first, masked).stdout, r"sm_count +count +46 +20 +-56.5% +exact"
        )

    def test_one_step_of_the_clock_is_no_difference_and_two_are(self):
        clock = "actual_boost_clock_mhz"
        usual, one, two = (
            self.measure([clock], gpu={"clock_mhz": mhz}).directory for mhz in (1980, 1995, 2010)
        )
        self.assertEqual(self.compare(usual, one), set())
        self.assertEqual(self.compare(usual, two), {("outlier", "run1", clock)})
        self.assertEqual(self.compare(usual, one, "--tolerance", 0.5), {("outlier", "run1", clock)})

    def test_names_and_units_do_not_matter(self):
        first = self.measure(["dram_latency_ns", "read bandwidth of dram (TB/s)"]).directory
        second = self.measure([LATENCY, READ], gpu={"dram_latency": 650}).directory
        self.assertEqual(self.compare(first, second), {("outlier", "run2", LATENCY)})
        self.assertAlmostEqual(self.comparison["problems"][0]["gap_pct"], 100 * 60 / 590, delta=0.5)

    def test_outliers_are_found_within_each_gpu_model(self):
        for index in range(20):
            self.fake_run(
                f"h{index}", **{7: {READ: 0.95}, 9: {LATENCY: 1.1}, 11: {READ: 0.98}}.get(index, {})
            )
        for index in range(3):
            self.fake_run(f"newer{index}", "h200")
        self.assertEqual(
            self.compare("fleet"), {("outlier", "h7", READ), ("outlier", "h9", LATENCY)}
        )
        self.assertEqual([group["runs"] for group in self.comparison["groups"]], [20, 3])
        (slow,) = (each for each in self.comparison["problems"] if each["quantity"] == READ)
        self.assertAlmostEqual(slow["gap_pct"], -5, delta=0.5)
        self.assert_mentions(slow["summary"], READ, "GB/s")
        self.assertRegex(slow["summary"], r"\b[45](\.\d+)?%")
        after_its_name = self.sonde("compare", "fleet").stdout.partition("h7")[2]
        self.assert_mentions(after_its_name.partition("h9")[0], slow["summary"])
        self.assertEqual(self.compare("fleet", "--tolerance", 8), {("outlier", "h9", LATENCY)})

    def test_each_run_of_a_large_fleet_keeps_its_own_values_and_errors(self):
        slow, broken = (0, 63, 64, 129), (65, 128)
        for index in range(130):
            run = self.fake_run(f"h{index}", **({READ: 0.9} if index in slow else {}))
            if index in broken:
                (run / "evidence.json").write_text("{")
        self.assertEqual(
            self.compare("fleet"),
            {("outlier", f"h{index}", READ) for index in slow}
            | {("unreadable", f"h{index}") for index in broken},
        )

    def test_half_the_gpus_being_slow_hides_none(self):
        for index in range(8):
            self.fake_run(f"h{index}", **({READ: 0.8} if index % 2 else {}))
        self.assertEqual(
            self.compare("fleet"), {("outlier", f"h{index}", READ) for index in (1, 3, 5, 7)}
        )

    def test_a_quantity_that_varies_across_the_fleet_gets_a_wider_limit(self):
        for index in range(11):
            self.fake_run(
                f"h{index}", actual_boost_clock_mhz=0.85 if index == 10 else 0.98 + 0.004 * index
            )
        self.assertEqual(self.compare("fleet"), {("outlier", "h10", "actual_boost_clock_mhz")})

    def test_only_an_expectation_catches_a_node_that_is_all_alike(self):
        expect = ("--expect", EXPECT / "h100.json")
        for host, cards, changes, expected in (
            ("good", 8, {}, set()),
            ("short", 7, {}, {"card_count"}),
            ("slow", 8, {READ: 0.9}, {"out_of_bounds"}),
            ("late", 8, {LATENCY: 1.1}, {"out_of_bounds"}),
            ("shared", 8, {"finding": "shared_gpu"}, {"shared_gpu"}),
            ("other", 8, {"source": "h200"}, {"wrong_model"}),
        ):
            node = [self.fake_run(f"h{index}", host=host, **changes) for index in range(cards)]
            self.assertEqual(self.compare(*node), set())
            self.assertEqual(
                {each[0] for each in self.compare(*node, node[0], *expect)}, expected, host
            )
        lenient = self.write(
            "e.json", '{"hosts": 2, "allow": ["shared_gpu"], "minimums": {"typo": 1},}'
        )
        self.assertEqual(
            {each[0] for each in self.compare("fleet/shared", "--expect", lenient)},
            {"host_count", "not_measured"},
        )
        self.assertEqual(
            self.compare(ROOT / "examples/h200", "--expect", EXPECT / "h200.json", "--cards", 1),
            set(),
        )

    def test_what_cannot_be_read_is_listed(self):
        whole = (self.fake_run("good") / "evidence.json").read_text()
        self.write("fleet/a/cut/evidence.json", whole[:9000])
        self.write("fleet/a/killed/transcript.jsonl", "")
        self.write("fleet/a/newer/evidence.json", whole.replace('"format": 1', '"format": 2'))
        self.write("fleet/a/foreign/evidence.json", "[1]")
        names = ("cut", "killed", "newer", "foreign", "gone")
        self.assertEqual(self.compare("fleet", "gone"), {("unreadable", name) for name in names})

    def test_a_run_of_other_targets_does_not_pass_unseen(self):
        self.fake_run("h0"), self.fake_run("h1")
        evidence = evidence_in(self.fake_run("h2"))
        del evidence["targets"][READ]
        self.write("fleet/a/h2/evidence.json", evidence)
        self.assertEqual(self.compare("fleet"), {("not_measured", "h2")})

    def test_the_first_formats_evidence_is_read(self):
        fixture = ROOT / "test" / "fixtures" / "format-1"
        self.assertEqual(self.compare(fixture, fixture), set())
        self.assertIn("imad_latency_cycles", self.comparison["runs"][0]["values"])

    def test_nothing_passes_for_want_of_something_to_compare(self):
        good = self.fake_run("good")
        for change, problem in (
            (lambda evidence: evidence["targets"].pop(READ), "not_measured"),
            (lambda evidence: evidence["targets"][READ].update(value=None), "in_doubt"),
            (lambda evidence: evidence.update(ended="disconnected"), "in_doubt"),
        ):
            evidence = evidence_in(self.fake_run("odd"))
            change(evidence)
            odd = self.write("fleet/a/odd/evidence.json", evidence).parent
            self.assertEqual(self.compare(good, odd), {(problem, "odd")})
        self.fake_run("odd", "h200"), self.fake_run("peer")
        (self.folder / "fleet/a/link").symlink_to("nowhere")
        self.assertEqual(self.compare("fleet"), {("wrong_model", "odd"), ("unreadable", "link")})

    def test_a_run_that_is_named_twice_counts_once(self):
        slow, good = self.fake_run("slow", **{READ: 0.5}), self.fake_run("good")
        problems = self.compare(slow, f"{slow}/", slow / "evidence.json", good, "fleet")
        self.assertEqual((problems, len(self.comparison["runs"])), ({("outlier", "slow", READ)}, 2))

    def test_an_expectation_takes_any_target_name_and_refuses_mistakes(self):
        run = self.fake_run("good")
        for nanoseconds, problems in ((350, set()), (340, {("out_of_bounds", "good", LATENCY)})):
            bounds = {"minimums": {"num_sms": 132}, "maximums": {"dram_latency_ns": nanoseconds}}
            self.assertEqual(self.compare(run, "--expect", self.write("e.json", bounds)), problems)
        for mistake in ({"allow": ["sm_maskd"]}, {"model": ""}, {"minimums": {"sm_count": "132"}}):
            process = self.sonde("compare", run, "--expect", self.write("e.json", mistake))
            self.assertEqual((process.returncode, process.stdout), (2, ""), mistake)
