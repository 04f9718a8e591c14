"""The bundle's run.sh, on a simulated RTX 3090 that is locked, masked and wrongly reported."""

import json
import os
import shutil
import signal
import subprocess

from e2e.simulated import DRIVER, HOSTILE_3090, SimulatedCase
from harness import NCU_NAMED, PLAINLY_NAMED, ROOT
from mock_model import MockModel, conclude, run_probe


class Harness(SimulatedCase):
    def setUp(self):
        super().setUp()
        self.bundle = self.folder / "a bundle"
        shutil.copytree(
            ROOT / "build/bundle",
            self.bundle,
            copy_function=os.symlink,
            ignore=lambda *_: ["sonde", "run.sh"],
        )
        for name in ("sonde", "run.sh"):
            shutil.copy(ROOT / "build/bundle" / name, self.bundle)
        self.output = self.folder / "workspace/output.json"

    def start(self, targets, gpu, **env):
        environment = self.environment(gpu={**HOSTILE_3090, **gpu}, real_nvrtc=True)
        environment.update(
            SONDE_SPEC=str(self.write("spec.json", {"targets": targets})),
            SONDE_OUTPUT=str(self.output),
            SONDE_NVRTC=str(self.bundle / "cuda/lib64/libnvrtc.so.12"),
            TMPDIR=str(self.folder),
            **env,
        )
        return subprocess.Popen(
            [self.bundle / "run.sh"],
            cwd=self.folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def only_file(self):
        self.assertEqual(list(self.output.parent.iterdir()), [self.output])
        return json.loads(self.output.read_text())

    def answer(self, targets, gpu, status=0, **env):
        with self.start(targets, gpu, **env) as process:
            said = process.communicate(timeout=self.patience_s)[1]
        self.assertEqual(process.returncode, status, said)
        return self.only_file()

    def assert_answers(self, results, wanted):
        self.assertEqual(list(results), [*wanted, "_evidence"])
        for name, value in wanted.items():
            self.assertAlmostEqual(results[name], value, delta=0.01 * value, msg=name)
            self.assertNotIn(
                results["_evidence"]["targets"][name]["status"], ("disputed", "failed")
            )
        found = {each["id"] for each in results["_evidence"]["environment"]}
        self.assertEqual(found, {"clock_limited", "sm_masked", "api_mismatch"})

    def test_plain_names(self):
        results = self.answer(PLAINLY_NAMED, {"ncu": {}})
        self.assert_answers(
            results, dict(zip(PLAINLY_NAMED, [41, 825, 41 * 256 * 825e-6, 885, 6144, 33, 250]))
        )
        targets = results["_evidence"]["targets"]
        self.assertGreaterEqual(targets["actual_core_clock_mhz"]["methods"][0]["held_s"], 10)
        self.assertTrue(targets["l2_latency_cycles"]["counter_checks"][0]["holds"])

    def test_ncus_names_with_ncu_and_without(self):
        for gpu, khz in (({"ncu": {}}, 1695000), ({}, 2100000)):
            values = [41, 885e9, 860e9, khz, 9751000, 384, 100, 97]
            self.assert_answers(self.answer(NCU_NAMED, gpu), dict(zip(NCU_NAMED, values)))

    def test_a_model_is_used_where_one_is_set(self):
        probes = ("sm_ids", "sm_residents")
        server = MockModel(
            self, [*(run_probe("sm_count", name) for name in probes), conclude("sm_count", *probes)]
        )
        results = self.answer(
            ["num_sms"], {}, BASE_MODEL="mock", BASE_URL=server.url, API_KEY="key"
        )
        self.assertEqual((results["num_sms"], results["_evidence"]["model"]["turns"]), (41, 1))

    def test_the_bundled_libraries_stand_in_for_broken_ones(self):
        self.write("broken/libjansson.so.4", "not a library")
        path = f"{self.folder / 'broken'}:{DRIVER.parent}"
        results = self.answer(
            ["num_sms"], {}, LD_LIBRARY_PATH=path, LD_PRELOAD="", SONDE_SUSTAIN="0.2"
        )
        self.assertEqual(results["num_sms"], 41)

    def test_stopped_early(self):
        for stop in (os.kill, os.killpg):
            for how in {signal.SIGTERM, signal.SIGKILL if stop is os.killpg else signal.SIGHUP}:
                with self.start(
                    ["num_sms", "l1_latency"], {"faults": [{"kind": "chase_l1", "fault": "hang"}]}
                ) as process:
                    self.assertTrue(any("l1_ring" in line for line in process.stderr))
                    stop(process.pid, how)
                    process.communicate(timeout=self.patience_s)
                results = self.only_file()
                self.assertEqual((results["num_sms"], results["l1_latency"]), (41, None))

    def test_no_gpu_and_a_bad_spec(self):
        self.assertEqual(self.answer(["num_sms"], {"devices": 0}, status=3), {"num_sms": None})
        self.assertEqual(list(self.answer([], {}, status=2)), ["_evidence"])
