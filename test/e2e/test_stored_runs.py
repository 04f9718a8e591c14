"""Runs that an earlier version stored still replay and resume, and either end of --worker may be of
an earlier version.

The runs under fixtures/released were recorded by release 0.1.0, with a scripted model on the
simulator. That release did not read machine code. fixtures/format-2 was recorded in the same way
under analysis 5, which does."""

import json
import os
import shlex
import shutil
import unittest

from probe_cases import write_probe

from harness import CORE, ROOT, SONDE, Run
from mock_model import MockModel, call, conclude, define, write_chain
from model_probes import POPC, Probe
from simulated import SimulatedCase

FIXTURES = ROOT / "test" / "fixtures"
NEW = "horner_imad_latency_cycles"
RECORDED = "imad_dependent_issue_cycles"
RECORDED_GPU = {"sms": 4, "scripts": [{"kind": "alu_chain", "cycles_per_operation": 5}]}
RELEASED_SONDE = os.environ.get("SONDE_RELEASED")


class Transcripts(SimulatedCase):
    def assert_replays(self, folder):
        """The values and statuses must be those that the transcript's own conclusions hold."""
        run = self.recorded("replay", folder, env={"LD_PRELOAD": "", "SONDE_NVRTC": "/none"})
        self.assertEqual(run.status, 0, run.stderr)
        self.assertEqual(run.results, json.loads((folder / "results.json").read_text()))
        stored = Run(self.sonde("--version"), folder, None)
        for name in run.results:
            self.assert_status(run, name, stored.conclusion(name)["status"])
        return run

    def resume(self, fixture, *script):
        shutil.copytree(fixture, self.folder / "run")
        self.server = MockModel(self, *script)
        options = self.server.options()
        process = self.sonde("resume", "run", *options, gpu=RECORDED_GPU, real_nvrtc=True)
        return Run(process, self.folder / "run", self.folder / "results.json")

    def test_a_real_run_whose_probes_a_model_wrote(self):
        self.assert_replays(ROOT / "examples" / "model-written")

    def test_a_released_run_keeps_even_what_a_new_run_would_refuse(self):
        run = self.assert_replays(FIXTURES / "released" / "finished")
        # The compiler fused this chain's additions in pairs.
        self.assert_near(run, "iadd_latency_cycles", 2, 0.01, reason="agreed")
        # The model's probes read 27.4 and the templates 27, and all four went into the mean.
        self.assert_near(run, "shmem_latency_cycles", 27.2, 0.002)

    def test_a_released_run_that_was_paused_goes_on(self):
        """Its stored observations keep the rules of their time, and new ones do not."""
        old, new = "horner_latency_cycles", "popc_latency"
        undeclared = write_probe(new, "counts", Probe(None, POPC), "alu_chain")
        declared = write_probe(new, "counts", Probe("popc.b32", POPC), "alu_chain")
        mapping = call("map_target", target=new, unit="cycles", definition="A test.")
        run = self.resume(
            FIXTURES / "released" / "paused",
            [conclude(old, "first", "second"), mapping, undeclared, conclude(new, "counts")],
            [declared, conclude(new, "counts")],
        )
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        self.assert_near(run, old, 5, 0.01, reason="agreed")
        self.assertEqual(len(run.actions("first")), 1)
        # The stored guide does not know the key, so the refusal must name it.
        self.assert_mentions(self.server.requests[1].last_words, '"instruction"')
        self.assert_near(run, new, 5, 0.01, reason="timer_agreed")
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)

    def test_a_run_of_analysis_5_with_templates_of_format_2(self):
        fixture = FIXTURES / "format-2"
        run = self.assert_replays(fixture)
        self.assertEqual(run.events("start")[0]["analysis"], 5)
        self.assert_status(run, RECORDED, "verified", "timer_agreed")
        lines = (fixture / "transcript.jsonl").read_bytes().splitlines(keepends=True)
        kinds = [event["event"] for event in run.events()]
        shutil.copytree(fixture, self.folder / "cut")
        self.write("cut/transcript.jsonl", b"".join(lines[: kinds.index("result") + 1]))
        machine = {"gpu": RECORDED_GPU, "real_nvrtc": True}
        self.assertEqual(self.sonde("resume", "cut", **machine).returncode, 0)
        again = self.measure([RECORDED], "--templates", fixture / "templates", **machine)
        self.assert_near(again, RECORDED, 5, 0.01, reason="timer_agreed")


class Workers(SimulatedCase):
    # These edits of the agent's requests make a worker behave as the released one. That ignores a
    # job's "check", and does not know two kinds of request.
    AS_RELEASED = (
        r"""sed -u -E -e 's/,"check":"[a-z]+"//g' """
        r"""-e 's/"request":"(cubin|counters)"/"request":"unknown"/'"""
    )

    def worker_options(self, command):
        self.write("link", command)
        return "--worker", "sh link"

    def assert_works_with_an_old_worker(self, command):
        """Templates are compared by their source. Nothing of a model's can be checked."""
        machine = {"gpu": {**RECORDED_GPU, "sms": 46, "cupti": {}}, "real_nvrtc": True}
        calls = [define(NEW), write_chain(NEW, "chain"), conclude(NEW, "chain", accept="measured")]
        server = MockModel(self, calls)
        options = (*self.worker_options(command), *server.options())
        run = self.measure([NEW, "fp32_latency_cycles", "l1_latency_cycles"], *options, **machine)
        self.assertEqual((run.status, run.evidence["timing"]["workers"]), (0, 1), run.stderr)
        self.assert_near(run, NEW, 5, 0.01, "measured", "unchecked")
        for name in ("fp32_latency_cycles", "l1_latency_cycles"):
            self.assert_status(run, name, "verified", "agreed")
        self.assertEqual([point for point in run.points() if "code" in point], [])

    def test_a_worker_without_the_later_requests(self):
        self.assert_works_with_an_old_worker(
            f"{self.AS_RELEASED} | {shlex.quote(str(SONDE))} worker"
        )

    def test_a_worker_sends_the_later_fields_only_when_asked(self):
        command = f"{self.AS_RELEASED} | {shlex.quote(str(SONDE))} worker"
        run = self.measure([*CORE, "fp32_latency_cycles"], *self.worker_options(command))
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        fields = {key for point in run.points() for each in point["runs"] for key in each}
        self.assertEqual(fields & {"worker_cycles", "worker_sms", "unknown_sm_records"}, set())

    def test_a_unit_is_sent_once_only_to_a_worker_that_keeps_it(self):
        for replies, keeps in (("cat", True), ("sed -u s/keeps_units/unheard_of/", False)):
            command = f"tee requests | {shlex.quote(str(SONDE))} worker | {replies}"
            self.assert_right(self.measure(["sm_count"], *self.worker_options(command)))
            requests = map(json.loads, (self.folder / "requests").read_text().splitlines())
            units = [each["job"]["unit"] for each in requests if each["request"] == "run"]
            self.assertEqual({type(unit) for unit in units}, {int if keeps else dict})

    def test_the_number_of_a_unit_that_was_not_kept_is_refused(self):
        unit = {"source": 'extern "C" __global__ void nothing() {}', "headers": {}}
        requests = [
            {"request": "open", "protocol": 1, "units": [{**unit, "number": n} for n in (0, 2)]},
            *({"request": "cubin", "unit": number} for number in (0, 1, 2, -1)),
        ]
        process = self.sonde("worker", stdin="".join(json.dumps(each) + "\n" for each in requests))
        replies = [json.loads(line) for line in process.stdout.splitlines()[1:]]
        self.assertEqual([list(each) for each in replies], [["cubin"], *[["error"]] * 3])

    @unittest.skipUnless(RELEASED_SONDE, "SONDE_RELEASED does not name a released binary")
    def test_the_released_worker(self):
        self.assert_works_with_an_old_worker(f"{shlex.quote(RELEASED_SONDE)} worker")

    @unittest.skipUnless(RELEASED_SONDE, "SONDE_RELEASED does not name a released binary")
    def test_the_released_agent(self):
        options = self.worker_options(f"{shlex.quote(str(SONDE))} worker")
        self.assert_right(self.measure(CORE, *options, program=RELEASED_SONDE, real_nvrtc=True))
