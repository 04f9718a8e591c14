"""The quantities of the link between two GPUs: --peer, --peer all, and compare's tables."""

import json

from harness import SONDE
from simulated import SimulatedCase

READ, WRITE = "peer_read_bandwidth_gbps", "peer_write_bandwidth_gbps"
LATENCY = "peer_memory_latency_ns"
LINK = {"read_gbps": 310, "write_gbps": 340, "latency_cycles": 1530}


class OnePair(SimulatedCase):
    def test_the_link_to_the_named_gpu_is_measured(self):
        gpu = {"devices": 3, "peers": {"2": LINK}}
        run = self.measure([READ, WRITE, LATENCY], "--peer", 2, gpu=gpu, real_nvrtc=True)
        for name, truth in ((READ, 310), (WRITE, 340), (LATENCY, 1000)):
            self.assert_near(run, name, truth, 0.02)
        card = run.evidence["card"]
        self.assertEqual((card["index"], card["peer"]["index"]), (0, 2))
        self.assertNotEqual(card["peer"]["uuid"], card["uuid"])
        self.assertEqual(run.note_ids.count("untested_on_hardware"), 3)
        self.assert_mentions(run.report.opening, card["peer"]["uuid"])
        replayed = self.recorded("replay", run.directory, gpu={"devices": 0})
        self.assertEqual(replayed.results, run.results)

    def test_without_a_peer_or_a_link_the_reason_says_what_to_do(self):
        cases = {"--peer": ((), {}), "nvidia-smi topo": (("--peer", 1), {"1": False})}
        for cure, (options, peers) in cases.items():
            run = self.measure([READ, "sm_count"], *options, gpu={"devices": 2, "peers": peers})
            self.assertEqual((run.status, run.results), (1, {READ: None, "sm_count": 46}))
            self.assert_mentions(run.target(READ)["reasoning"], cure)

    def test_a_plan_says_which_targets_need_a_peer(self):
        spec = self.write("spec.json", {"targets": [READ, "sm_count"]})
        planned = json.loads(self.sonde("plan", spec, "--json").stdout)["targets"]
        self.assertEqual([each["needs_peer"] for each in planned], [True, False])
        self.assertEqual(self.sonde("plan", spec).stdout.count("--peer"), 1)

    def test_a_peer_that_cannot_be_one_is_refused(self):
        older = f"""sed -u 's/,"peer":1//' | {SONDE} worker"""
        cases = (
            (2, "--peer", 0),
            (3, "--peer", 2),
            (3, "--peer", 1, "--worker", f"sh {self.write('older', older)}"),
            (3, "--peer", "all", "--device", 5),
            (2, "--peer", 1, "--together"),
        )
        messages = []
        for status, *options in cases:
            run = self.measure([READ], *options, gpu={"devices": 2})
            self.assertEqual((run.status, run.directory.exists()), (status, False), run.stderr)
            self.assert_mentions(run.stderr, "--peer")
            messages.append(run.stderr)
        self.assert_all_differ(messages)

    def test_all_has_the_links_quantities_only_with_a_link(self):
        for peers, has_link in (({}, True), ({"1": False}, False)):
            run = self.recorded("run", "--all", "--peer", 1, gpu={"devices": 2, "peers": peers})
            self.assertEqual(run.status, 0, run.stdout)
            self.assertEqual(READ in run.results, has_link)

    def test_a_run_that_lacked_its_peer_can_be_resumed_with_one(self):
        run = self.measure([READ], gpu={"devices": 2})
        self.sonde("resume", run.directory, "--peer", 1, gpu={"devices": 2})
        self.assert_near(run, READ, 190, 0.02)

    def test_resuming_with_another_peer_measures_again(self):
        gpu = {"devices": 3, "peers": {"2": LINK}}
        run = self.measure([READ], "--peer", 1, gpu=gpu)
        transcript = run.directory / "transcript.jsonl"
        lines = transcript.read_text().splitlines(keepends=True)
        transcript.write_text("".join(lines[:-1]))
        self.assertEqual(self.sonde("resume", run.directory, "--peer", 2, gpu=gpu).returncode, 0)
        self.assert_near(run, READ, 310, 0.02)


class EveryPair(SimulatedCase):
    def test_each_ordered_pair_gets_a_run_and_compare_shows_the_slow_link(self):
        gpu = {"devices": 3, "cards": {"2": {"peers": {"0": {"read_gbps": 24}}}}}
        run = self.measure([READ], "--device", "all", "--peer", "all", gpu=gpu)
        self.assertEqual(run.status, 0, run.stderr)
        pairs = [(a, b) for a in range(3) for b in range(3) if a != b]
        names = [f"gpu{a}-peer{b}" for a, b in pairs]
        self.assertEqual(sorted(path.name for path in run.directory.iterdir()), names)
        saved = json.loads((run.directory / "gpu2-peer1" / "settings.json").read_text())
        self.assertIn('"--peer": ["1"]', json.dumps(saved))

        compared = json.loads(self.sonde("compare", run.directory, "--json", "--cards", 3).stdout)
        self.assertEqual([(each["index"], each["peer"]) for each in compared["runs"]], pairs)
        (problem,) = compared["problems"]
        self.assertEqual((problem["id"], problem["quantity"]), ("outlier", READ))
        self.assertTrue(problem["run"].endswith("gpu2-peer0"))
        rows = [line.split() for line in self.sonde("compare", run.directory).stdout.splitlines()]
        (last,) = (row[1:] for row in rows if row[:1] == ["2"])
        self.assertEqual(
            [round(float(last[0])), round(float(last[1]), -1), last[2]], [24, 190, "-"]
        )
