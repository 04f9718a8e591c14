"""What goes wrong in the worker becomes an observation, and no worker is left behind."""

import json
import signal
import subprocess
import time
from pathlib import Path

from harness import SONDE, Run
from simulated import SimulatedCase, template

LATENCY = "shmem_latency_cycles"


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except OSError:
        return False


def child_of(parent):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rsplit(") ", 1)[1].split()[1]) == parent:
                return int(stat.parent.name)
        except OSError:
            continue
    return None


class WorkerFailures(SimulatedCase):
    def with_fault(self, fault, once=True, **selector):
        entry = {"kind": "chase_shared", "fault": fault, **selector}
        if once:
            entry["marker"] = str(self.folder / f"{fault}.struck")
        return self.measure([LATENCY], "--kernel-timeout", 1, gpu={"faults": [entry]})

    def test_one_failure_costs_a_worker_and_no_answer(self):
        for fault, outcome in [
            ("bad_address", "fault"),
            ("hang", "timeout"),
            ("crash", "worker_died"),
        ]:
            with self.subTest(fault):
                run = self.with_fault(fault)
                self.assert_right(run)
                self.assertEqual(run.outcomes().count(outcome), 1)
                self.assertIn(outcome, run.stderr)
                self.assertEqual(run.evidence["timing"]["workers"], 2)

    def test_a_method_that_always_faults_is_given_up(self):
        run = self.with_fault("bad_address", once=False, block=1)
        self.assert_near(run, LATENCY, 27, 0.01, "measured")
        self.assertEqual(run.outcomes().count("fault"), 2)
        self.assertIn("ILLEGAL_ADDRESS", run.target(LATENCY)["reasoning"])

    def test_a_wrong_checksum_or_an_impossible_timing_is_refused(self):
        for fault, flaw, *named in [
            ("wrong_proof", "wrong_checksum", "record 0"),
            ("overlong_timing", "implausible_timing"),
        ]:
            with self.subTest(fault):
                run = self.with_fault(fault, once=False)
                self.assertEqual((run.status, run.results), (1, {LATENCY: None}))
                self.assert_flawed(run, LATENCY, flaw, *named)
                self.assertIn(flaw, [verdict.get("flaw") for verdict in run.events("verdict")])

    def test_what_a_kernel_prints_is_not_taken_for_a_reply(self):
        run = self.with_fault("printf", once=False)
        self.assert_right(run)
        # The search for the shared-memory limits ends in refused launches in every run.
        self.assertEqual(set(run.outcomes()), {"ok", "refused"})
        observation = run.events("observation")[run.actions("shared_list")[0]["id"] - 1]
        self.assertIn("forged", observation["points"][0]["printed"])
        self.assertNotIn("forged", run.stdout + run.stderr)

    def with_source(self, source, *arguments, **options):
        self.write("own/shared_list.cu", source)
        run = self.measure([LATENCY], "--templates", "own", *arguments, **options)
        self.assert_near(run, LATENCY, 27, 0.01, "measured")
        return run

    def assert_not_run(self, run, outcome, *named):
        estimate = run.target(LATENCY)["estimates"][1]
        self.assertEqual((estimate["method"], estimate["flaw"]), ("shared_list", "not_run"))
        self.assertIn(outcome, run.outcomes())
        self.assert_mentions(estimate["account"], outcome, *named)
        self.assert_mentions(run.target(LATENCY)["reasoning"], estimate["account"])

    def test_compile_error(self):
        run = self.with_source('#include "sonde.cuh"\nint broken = nowhere;\n', real_nvrtc=True)
        (failed,) = [point for point in run.points() if point["outcome"] == "compile_error"]
        self.assertRegex(failed["message"], r"probe.cu\(2\).*nowhere")

    def test_missing_kernel(self):
        run = self.with_source("// nothing here\n")
        self.assert_not_run(run, "compile_error", "chase")

    def test_compile_deadline(self):
        source = template("probes/shared_list.cu") + "// STALL_THE_COMPILER\n"
        run = self.with_source(source, "--compile-timeout", 1)
        self.assert_not_run(run, "timeout", "1 s")
        self.assertIn("compil", run.target(LATENCY)["estimates"][1]["account"])


class Lifetime(SimulatedCase):
    def start_stuck_run(self):
        marker = self.folder / "stuck"
        gpu = {"faults": [{"kind": "hold", "fault": "hang", "marker": str(marker)}]}
        spec = self.write("spec.json", {"targets": ["sm_count", "actual_boost_clock_mhz"]})
        agent = subprocess.Popen(
            [SONDE, "run", spec, "--run-dir", "run", "--kernel-timeout", "50"],
            cwd=self.folder,
            env={**self.environment(gpu=gpu), "OPENAI_API_KEY": "sk-hidden", "API_KEY": "sk-too"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.addCleanup(agent.wait)
        self.addCleanup(agent.kill)
        wait_for(marker.exists)
        return agent, child_of(agent.pid)

    def test_a_killed_agent_takes_its_worker_along(self):
        agent, worker = self.start_stuck_run()
        self.assertTrue(is_running(worker))
        self.assertNotIn(b"sk-", Path(f"/proc/{worker}/environ").read_bytes())
        agent.kill()
        wait_for(lambda: not is_running(worker))

    def test_an_interrupt_writes_what_is_known(self):
        agent, worker = self.start_stuck_run()
        agent.send_signal(signal.SIGINT)
        self.assertEqual(agent.wait(30), 1)
        self.assertFalse(is_running(worker))
        run = Run(agent, self.folder / "run", self.folder / "results.json")
        self.assertEqual(run.results, {"sm_count": 46, "actual_boost_clock_mhz": None})
        self.assertEqual(run.events("end")[0]["reason"], "interrupted")

    def test_the_worker_answers_bad_requests_and_goes_on(self):
        requests = [
            "nonsense",
            '{"request": "run"}',
            '{"request": "open", "protocol": 99}',
            '{"request": "open", "protocol": 1}',
            '{"request": "run", "job": {"records": -1}}',
        ]
        process = self.sonde("worker", stdin="\n".join(requests) + "\n")
        replies = [json.loads(line) for line in process.stdout.splitlines()]
        self.assertEqual(["error" in reply for reply in replies], [True, True, True, False, True])
        self.assertEqual((process.returncode, replies[3]["architecture"]), (0, 90))
