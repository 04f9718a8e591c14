"""`sonde replay`: the results follow from the observations, with no GPU, compiler or model."""

import json
import re

from harness import CORE, EXAMPLE, ROOT, unwrapped
from simulated import MIB, SimulatedCase

NOTHING = {"LD_PRELOAD": "", "SONDE_NVRTC": "/none.so", "LD_LIBRARY_PATH": ""}


class ReplayCase(SimulatedCase):
    def replay(self, transcript, *arguments, **options):
        return self.recorded("replay", transcript, *arguments, env=NOTHING, **options)

    def altered(self, events):
        return self.write("altered.jsonl", "".join(json.dumps(event) + "\n" for event in events))


class Recordings(ReplayCase):
    def test_the_examples_replay_exactly(self):
        examples = sorted(ROOT.glob("examples/*/transcript.jsonl"))
        self.assertLessEqual({"h100", "h200"}, {path.parent.name for path in examples})
        for transcript in examples:
            with self.subTest(transcript.parent.name):
                run = self.replay(transcript)
                self.assertEqual(run.status, 0, run.stderr)
                # The notice that this is a recording says where and when it was made.
                gpu, time = run.evidence["card"]["model"], run.events("start")[0]["time"]
                self.assert_mentions(run.stderr, gpu, time)
                for name in ("results.json", "evidence.json"):
                    recorded = (transcript.parent / name).read_bytes()
                    self.assertEqual((run.directory / name).read_bytes(), recorded, name)

    def test_a_real_run_under_an_earlier_analysis_gives_its_results(self):
        fixture = ROOT / "test/fixtures/h100-core"
        run = self.replay(fixture)
        recorded = json.loads((fixture / "results.json").read_text())
        self.assertEqual((run.status, run.results), (0, recorded))

    def test_format_1_run_directories_still_open(self):
        fixture = ROOT / "test/fixtures/format-1"
        run = self.replay(fixture)
        self.assertEqual(run.results, json.loads((fixture / "results.json").read_text()))
        for path in fixture.rglob("*.*"):
            self.write(f"old/{path.relative_to(fixture)}", path.read_bytes())
        lines = (fixture / "transcript.jsonl").read_bytes().splitlines(keepends=True)
        self.write("old/transcript.jsonl", b"".join(lines[:-4]))
        gpu = {"scripts": [{"kind": "alu_chain", "cycles_per_operation": 5}]}
        self.assertEqual(self.sonde("resume", "old", gpu=gpu).returncode, 0)
        again = self.measure(list(run.results), "--templates", fixture / "templates", gpu=gpu)
        self.assert_near(again, "imad_latency_cycles", 5, 0.01)

    def test_a_dispute_and_a_tolerance_replay_too(self):
        gpu = {"bias": [{"kind": "chase_shared", "block": 1, "factor": 1.05}]}
        for arguments, status in (([], 1), (["--tolerance", 8], 0)):
            run = self.measure(["shmem_latency_cycles", "sm_count"], *arguments, gpu=gpu)
            again = self.replay(run.directory)
            self.assertEqual((again.status, again.evidence), (status, run.evidence))

    def test_todays_templates_play_no_part(self):
        run = self.measure(EXAMPLE)
        text = (run.directory / "transcript.jsonl").read_text()
        for old, new in (
            ("dram_ring", "gone_ring"),
            ("l2_cache_size_kb", "old_l2"),
            ("ring.cuh", "x.cuh"),
        ):
            text = text.replace(old, new)
        again = self.replay(self.write("old.jsonl", text))
        self.assertEqual((again.status, again.output.read_bytes()), (0, run.output.read_bytes()))

    def test_a_changed_conclusion_is_named(self):
        run = self.measure(EXAMPLE)
        events = run.events()
        next(e for e in events if e.get("quantity") == EXAMPLE[0] and "value" in e)["value"] = 400
        again = self.replay(self.altered(events))
        self.assertEqual((again.status, again.results), (1, run.results))
        self.assert_mentions(again.stderr, EXAMPLE[0], 400, run.results[EXAMPLE[0]])

    def test_a_changed_conclusion_of_analysis_3_is_named_too(self):
        events = self.measure(["sm_count"]).events()
        events[0]["analysis"] = 3
        next(event for event in events if event["event"] == "conclusion")["value"] = 50
        again = self.replay(self.altered(events))
        self.assertEqual((again.status, again.results), (1, {"sm_count": 46}))
        self.assert_mentions(again.stderr, "sm_count", 50, 46)

    def test_changed_observations_change_the_result(self):
        run = self.measure(["shmem_latency_cycles"])
        events = run.events()
        cited = [
            each["observations"][0] for each in run.target("shmem_latency_cycles")["estimates"]
        ]
        for observation in (e for e in events if e["event"] == "observation" and e["id"] in cited):
            for each in (each for point in observation["points"] for each in point["runs"]):
                each["cycles"] = [cycles // 2 for cycles in each["cycles"]]
        again = self.replay(self.altered(events))
        self.assertEqual(again.status, 1)
        self.assert_near(again, "shmem_latency_cycles", 13.5, 0.01)

    def test_another_analysis_is_shown_beside_and_is_no_error(self):
        events = self.measure(["sm_count"]).events()
        next(event for event in events if event["event"] == "conclusion")["value"] = 50
        for version in (2, events[0]["analysis"] + 1):
            events[0]["analysis"] = version
            again = self.replay(self.altered(events))
            self.assertEqual((again.status, again.results), (0, {"sm_count": 46}))
            self.assertRegex(again.stdout, r"sm_count +50 verified +46 verified +-8.0%")

    def test_a_cut_off_transcript_gives_what_it_holds(self):
        run = self.measure(["sm_count", "l1_latency_cycles"])
        text = (run.directory / "transcript.jsonl").read_text()
        cut = text.index('"probe":"l1_list","summary"')
        for length in (cut, text.rindex("\n", 0, cut) + 1, text.rindex("\n", 0, cut)):
            again = self.replay(self.write("cut.jsonl", text[:length]))
            self.assertEqual((again.status, again.results["sm_count"]), (1, 46))
            self.assert_near(again, "l1_latency_cycles", 35, 0.01, "measured")
            self.assertIsNone(again.evidence["ended"])
            self.assertRegex(unwrapped(again.stderr), r"\btranscript\b(?!\.jsonl)")
        self.assertNotIn("transcript", self.replay(run.directory).stderr)

    def test_damage_is_named_by_line(self):
        run = self.measure(["sm_count"])
        lines = (run.directory / "transcript.jsonl").read_text().splitlines(keepends=True)
        seen = next(i for i, line in enumerate(lines) if '"event":"observation"' in line)
        cases = [
            (0, lines[0].replace('"format":1', '"format":2'), ["d.jsonl:1", "format", 2]),
            (0, "", ["d.jsonl:1", '"start"']),
            (3, "garbage\n", ["d.jsonl:4", "JSON"]),
            (3, '{"event":"novel"}\n', ["d.jsonl:4", "novel"]),
            (seen - 1, "", [f"d.jsonl:{seen}", "observation", "action"]),
            (
                seen,
                lines[seen].replace('"records":46', '"records":45'),
                [f"d.jsonl:{seen + 1}", 45],
            ),
        ]
        for index, replacement, named in cases:
            damaged = self.write(
                "d.jsonl", "".join([*lines[:index], replacement, *lines[index + 1 :]])
            )
            again = self.replay(damaged)
            self.assertEqual(again.status, 2)
            self.assert_mentions(again.stderr, *named)
            self.assertFalse(again.output.exists() or again.directory.exists())

    def test_walking_through(self):
        run = self.measure(["sm_count"])
        walked = self.replay(run.directory, "--step", stdin="\nt\n\n")
        self.assertEqual((walked.status, walked.results), (0, run.results))
        self.assertRegex(walked.stdout, r"(?s)   1\| .*\b46 count.*sm_count .* open\b")
        first, second = run.events("verdict")[:2]
        self.assertEqual(second["verdict"], "agreed")
        hypothesis = run.events("action")[0]["hypothesis"]
        self.assert_mentions(walked.stdout, hypothesis, first["text"], second["text"])
        left = self.replay(run.directory, "--step", stdin="\n")
        self.assert_status(left, "sm_count", "measured")

    def test_live_runs_the_recorded_kernels_on_this_gpu(self):
        recording = self.measure(CORE)
        gpu = {"sms": 70, "l2_bytes": 9 * MIB, "dram_latency": 700, "shared_optin_limit": 65000}
        live = self.recorded("replay", recording.directory, "--live", gpu=gpu)
        self.assert_right(live, gpu)
        self.assertRegex(live.stdout, r"sm_count +46 verified +70 verified +\+52.2%")
        sources = [{probe["source"] for probe in run.events("probe")} for run in (recording, live)]
        self.assertEqual(*sources)
        self.assertEqual(self.replay(recording.directory, "--live").status, 3)

    def test_live_reads_no_file_that_a_transcript_names(self):
        events = self.measure(["sm_count"]).events()
        secret = self.write("secret.txt", "hunter2")
        next(event for event in events if event["event"] == "header")["text"] += (
            f'\n#include "{secret}"'
        )
        live = self.recorded("replay", self.altered(events), "--live", real_nvrtc=True)
        self.assertEqual(live.results, {"sm_count": None})
        self.assertFalse(re.search("hunter2", json.dumps(live.events()) + live.stderr))
