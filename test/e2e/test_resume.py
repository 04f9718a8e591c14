"""`sonde resume`: no finished experiment is repeated, and none from another GPU is relied on."""

import json
import random
import resource
import subprocess
import time

from harness import CORE, DRAWS, EXAMPLE, SONDE, STRIDE, Run
from mock_model import BY_CONSTANT, MockModel, Raw, conclude, define, run_probe, write_chain
from simulated import MIB, SimulatedCase, template

NEW = "horner_imad_latency_cycles"
HONEST = {"scripts": [{"kind": "alu_chain", "cycles_per_operation": 5}]}
TURNS = [
    [define(NEW), write_chain(NEW, "first"), run_probe("sm_count", "sm_ids")],
    [write_chain(NEW, "second", BY_CONSTANT), run_probe("sm_count", "sm_residents")],
    [
        conclude(NEW, "first", "second", accept="measured"),
        conclude("sm_count", "sm_ids", "sm_residents"),
    ],
]


def experiments(run):
    """The quantity and probe of each finished experiment, which do not depend on noise."""
    done = {seen["id"] for seen in run.events("observation")}
    actions = {action["id"]: action for action in run.events("action")}
    return [(actions[id_]["quantity"], actions[id_]["probe"]) for id_ in sorted(done)]


class ResumeCase(SimulatedCase):
    def resume(self, run, *arguments, **machine):
        process = self.sonde("resume", run.directory, *arguments, **machine)
        return Run(process, run.directory, run.output)

    def start(self, targets, *arguments, gpu=None, **popen):
        self.runs += 1
        directory, output = self.folder / f"run{self.runs}", self.folder / f"out{self.runs}.json"
        spec = self.write("spec.json", {"targets": targets})
        process = subprocess.Popen(
            [SONDE, "run", spec, "--run-dir", directory, "-o", output, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment(gpu=gpu),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **popen,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process, Run(process, directory, output)

    def cut(self, run, length):
        transcript = run.directory / "transcript.jsonl"
        transcript.write_bytes(transcript.read_bytes()[:length])
        run.output.unlink()


class Killed(ResumeCase):
    def test_killed_at_seeded_points(self):
        gpu = {"noise": 0}
        whole = self.measure(CORE, gpu=gpu)
        size = (whole.directory / "transcript.jsonl").stat().st_size
        kills, unfinished = max(16, DRAWS // 2), 0
        for seed in range(kills):
            point = random.Random(seed).randrange(600, size * 9 // 10)
            process, run = self.start(CORE, gpu=gpu)
            transcript = run.directory / "transcript.jsonl"
            while process.poll() is None and not (
                transcript.exists() and transcript.stat().st_size >= point
            ):
                time.sleep(0.0002)
            process.kill()
            process.wait()
            kept = transcript.read_bytes()
            unfinished += not run.output.exists()
            with self.subTest(seed=seed):
                resumed = self.resume(run, gpu=gpu)
                self.assert_right(resumed)
                self.assertTrue(transcript.read_bytes().startswith(kept[: kept.rindex(b"\n")]))
                self.assertEqual(experiments(resumed), experiments(whole))
        self.assertGreater(unfinished, 0.8 * kills, "the kills came too late to test anything")


class Interrupted(ResumeCase):
    def test_a_full_disk(self):
        def fill_up():
            resource.setrlimit(resource.RLIMIT_FSIZE, (60000, 60000))

        process, run = self.start(EXAMPLE, preexec_fn=fill_up)
        self.assertEqual(process.wait(60), 1)
        self.assertEqual((run.directory / "transcript.jsonl").stat().st_size, 60000)
        self.assertIsNone(run.results["dram_latency_cycles"])
        resumed = self.resume(run)
        self.assert_right(resumed)
        replayed = self.recorded("replay", run.directory)
        self.assertEqual(replayed.output.read_bytes(), run.output.read_bytes())

    def test_a_time_limit_and_its_provisional_answers(self):
        gpu = {"faults": [{"kind": "chase_shared", "block": 1, "fault": "hang"}]}
        run = self.measure(["shmem_latency_cycles"], "--time-limit", 2, gpu=gpu)
        self.assert_status(run, "shmem_latency_cycles", "measured")
        resumed = self.resume(run, "--time-limit", 100)
        self.assert_right(resumed)
        self.assertEqual(len(resumed.actions("shared_ring")), 1)

    def test_what_failed_for_a_dying_worker_is_tried_again(self):
        run = self.measure(
            ["peak_fp32_tflops"],
            gpu={
                "faults": [{"kind": kind, "fault": "crash"} for kind in ("sm_ids", "sm_residents")]
            },
        )
        self.assertEqual(run.results, {"peak_fp32_tflops": None})
        self.assert_right(self.resume(run))

    def test_a_finished_run_needs_no_gpu_and_is_left_as_it_is(self):
        run = self.measure(["sm_count"])
        before = run.events()
        run.output.unlink()
        self.assert_right(self.resume(run, gpu={"devices": 0}))
        self.assertEqual(run.events(), before)

    def test_a_run_in_progress_is_left_alone(self):
        marker = self.folder / "stuck"
        gpu = {"faults": [{"kind": "hold", "fault": "hang", "marker": str(marker)}]}
        process, run = self.start(EXAMPLE, "--kernel-timeout", 50, gpu=gpu)
        while not marker.exists() and process.poll() is None:
            time.sleep(0.01)
        resumed = self.resume(run)
        self.assertEqual(resumed.status, 2)
        self.assert_mentions(resumed.stderr, run.directory)
        self.assertEqual(run.events("resume"), [])
        # The live process is the only obstacle.
        process.kill()
        process.wait()
        self.assert_right(self.resume(run))

    def test_a_stored_output_path_replaces_only_results(self):
        run = self.measure(["sm_count"])
        run.output.write_text("my thesis")
        self.assertEqual(self.resume(run).status, 0)
        self.assertEqual(run.output.read_text(), "my thesis")
        self.assertEqual(json.loads((self.folder / "results.json").read_text()), {"sm_count": 46})

    def test_on_another_gpu_every_cited_experiment_is_run_again(self):
        run = self.measure(CORE)
        text = (run.directory / "transcript.jsonl").read_text()
        self.cut(run, text.index('"quantity":"dram_copy_bandwidth_gbps","probe"'))
        gpu = {"serial": 2, "sms": 80, "l2_bytes": 5 * MIB, "l1_latency": 50, "read_gbps": 1500}
        resumed = self.resume(run, gpu=gpu)
        self.assert_right(resumed, gpu)
        events = resumed.events()
        moved = next(i for i, event in enumerate(events) if event.get("another_card"))
        fresh = {event["id"] for event in events[moved:] if event["event"] == "observation"}
        for target in resumed.evidence["targets"].values():
            for estimate in target["estimates"]:
                self.assertLessEqual(set(estimate["observations"]), fresh)
        reads = resumed.actions("read_vector")
        rerun = [action["again"] for action in reads if "again" in action]
        self.assertEqual(rerun, [action["id"] for action in reads if action["id"] not in fresh])
        self.assertEqual(resumed.note_ids, ["gpu_changed"])
        self.assertEqual(resumed.evidence["notes"], [resumed.events("note")[0]["text"]])
        self.assertEqual(self.recorded("replay", run.directory).evidence, resumed.evidence)


class OtherGpus(ResumeCase):
    def test_a_third_gpu_before_the_second_has_caught_up(self):
        run = self.measure(CORE)
        text = (run.directory / "transcript.jsonl").read_text()
        self.cut(run, text.index('"quantity":"dram_copy_bandwidth_gbps","probe"'))
        self.assertEqual(self.resume(run, "--step", stdin="r\nr\nq\n", gpu={"serial": 2}).status, 1)
        gpu = {"serial": 3, "sms": 9}
        self.assert_right(self.resume(run, gpu=gpu), gpu)

    def test_launch_configurations_sizes_and_methods_are_found_anew(self):
        targets = ["dram_read_bandwidth_gbps", "dram_write_bandwidth_gbps"]
        recording = self.measure(targets, gpu={"free_bytes": 200 * MIB, "l2_bytes": 4 * MIB})
        for gpu in (
            {"best_threads": 256, "best_bytes_per_thread": 128, "l2_bytes": 4 * MIB},
            {"architecture": 75},
            {"l2_bytes": 60 * MIB},
        ):
            live = self.recorded("replay", recording.directory, "--live", gpu=gpu)
            fresh = self.measure(targets, gpu=gpu)
            for name in targets:
                self.assert_near(live, name, fresh.results[name], 0.003)


class WithModel(ResumeCase):
    def assert_done(self, run, status="measured"):
        """A model's probes are verified only with the real NVRTC, which gives machine code."""
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        self.assert_near(run, NEW, 5, 0.01, status)
        self.assertEqual(run.target(NEW)["concluded_by"], "model")
        self.assertEqual(run.evidence["model"]["turns"], 3)

    def test_an_outage(self):
        server = MockModel(self, TURNS[0], Raw("down", 503), *TURNS[1:])
        options = [*server.options(), "--no-fallback", "--model-retries", 0]
        machine = {"gpu": HONEST, "env": {"API_KEY": "sk-typed-url"}, "real_nvrtc": True}
        run = self.measure([NEW, "sm_count"], *options, **machine)
        self.assertNotEqual(run.target(NEW)["concluded_by"], "model")
        self.assertIn("sonde resume", run.stderr)
        resumed = self.resume(run, **machine)
        self.assert_done(resumed, "verified")
        self.assert_mentions(resumed.stderr, server.url, "--base-url")
        self.assertEqual(server.requests[2].body, server.requests[1].body)
        self.assertEqual(
            ["authorization" in each.headers for each in server.requests],
            [True, True, False, False],
        )
        self.assertEqual(len(run.actions("first")), 1)

    def test_retyping_the_url_keeps_the_provider_and_brings_the_key(self):
        server = MockModel(self, Raw("down", 401), *TURNS)
        machine = {"gpu": HONEST, "env": {"ANTHROPIC_API_KEY": "sk-typed-url"}}
        run = self.measure(
            [NEW, "sm_count"], *server.options("anthropic"), "--no-fallback", **machine
        )
        self.assert_done(self.resume(run, "--base-url", server.url, **machine))
        self.assertEqual(server.requests[-1].headers["x-api-key"], "sk-typed-url")

    def test_the_planner_does_not_stand_in_unasked(self):
        env = {"BASE_MODEL": "mock", "BASE_URL": MockModel(self).url}
        run = self.measure(["sm_count"], "--no-fallback", env=env)
        self.assertEqual(self.resume(run).status, 2)
        self.assert_right(self.resume(run, "--fallback"))

    def test_cut_after_every_event_of_a_conversation(self):
        def by_turn(request):
            turn = sum(each["role"] == "assistant" for each in request.body["messages"])
            # An exception would drop the connection, and each resume would then retry for seconds.
            return TURNS[turn] if turn < len(TURNS) else Raw("the script is over", 403)

        server = MockModel(self, *[by_turn] * 500)
        run = self.measure([NEW, "sm_count"], *server.options("anthropic"), gpu=HONEST)
        whole, done = (run.directory / "transcript.jsonl").read_bytes(), experiments(run)
        lines = whole.splitlines(keepends=True)
        for count in range(2, len(lines), STRIDE):
            self.write(run.directory / "transcript.jsonl", b"".join(lines[:count]))
            replies, asked = len(run.events("reply")), len(server.requests)
            with self.subTest(count=count):
                self.assert_done(self.resume(run, gpu=HONEST))
                self.assertEqual(len(server.requests) - asked, 3 - replies)
                self.assertEqual(experiments(run), done)

    def reply(self, run, calls, **machine):
        """Resumes with a reply as a chat model writes it: calls as JSON, each source in a block."""
        text = "Here is my plan.\n"
        for each in calls:
            arguments = dict(each["arguments"])
            source = arguments.pop("source", None)
            text += f"```json\n{json.dumps({**each, 'arguments': arguments}, indent=1)}\n```\n"
            text += f"```cuda\n{source}```\n" if source else ""
        return self.resume(run, "--reply", self.write("reply.md", text), **machine)

    def test_a_conversation_by_file_across_gpus(self):
        self.write("out1.json", '{"earlier": 1}')
        run = self.measure([NEW, "sm_count"], "--provider", "file", gpu=HONEST)
        self.assertEqual((run.status, run.results), (4, {"earlier": 1}))
        self.assert_mentions(run.stderr, "request.md", "--reply")
        self.assertEqual(self.resume(run, gpu=HONEST).status, 4)
        self.assertEqual(self.reply(run, TURNS[0], gpu=HONEST).status, 4)
        stale = self.reply(run, TURNS[0], gpu=HONEST)
        self.assertEqual((stale.status, len(run.events("reply"))), (2, 1))
        self.assert_mentions(stale.stderr, "reply.md")
        self.assertEqual(self.reply(run, TURNS[1], gpu={**HONEST, "serial": 2}).status, 4)
        request = (run.directory / "request.md").read_text()
        self.assert_mentions(
            request,
            run.events("model")[0]["system"],
            "### write_probe",
            NEW,
            "Here is my plan",
            *(result["text"] for result in run.events("result")),
            template("prompts/another_card.md"),
        )
        self.assertRegex(run.events("result")[2]["text"], r"sm_ids\b.*\b46\b")
        self.assert_mentions(request.splitlines()[-1], 3)  # the turn that is asked for
        last = self.reply(run, TURNS[2], gpu={**HONEST, "serial": 3, "sms": 20}, real_nvrtc=True)
        self.assert_done(last, "verified")
        self.assertEqual(last.results["sm_count"], 20)
        self.assertEqual(self.reply(run, TURNS[0]).status, 2)

    def test_a_paused_run_can_go_on_through_a_server(self):
        run = self.measure([NEW, "sm_count"], "--provider", "file", gpu=HONEST)
        self.reply(run, TURNS[0], gpu=HONEST)
        server = MockModel(self, *TURNS[1:])
        self.assert_done(self.resume(run, *server.options(), gpu=HONEST))
