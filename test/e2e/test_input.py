"""Bad input and missing parts get a clear message, and lose nothing."""

import json
import subprocess

from harness import SONDE
from simulated import SimulatedCase, template

EARLIER = '{"earlier": 1}\n'


class Refusals(SimulatedCase):
    def assert_refused(self, status, message, *arguments, **options):
        results = self.write("results.json", EARLIER)
        process = self.sonde(*arguments, **options)
        self.assertEqual((process.returncode, process.stdout), (status, ""), process.stderr)
        self.assertRegex(process.stderr, message)
        self.assertEqual(results.read_text(), EARLIER)
        self.assertFalse((self.folder / "sonde-runs").exists())
        return process

    def test_bad_specs(self):
        cases = {
            '{\n"targets": [\n"sm_count"\n"x"]}': r"spec.json:4:\d+: .*expected",
            '{"run": {"targets": 1},\n\n"targets": [\n"a",\n7]}': "spec.json:5: a target must be",
            '{\n"targets": "sm_count"}': 'spec.json:2: "targets" must be an array',
            '{"targets": []}': 'spec.json:1: "targets" must be an array of 1 to',
            '\n{"target": ["sm_count"]}': 'spec.json:2: no "targets"',
            "": "spec.json:1:",
            "[" * 5000: "spec.json:1:.*depth",
            " " * (2 << 20): "spec.json: larger than",
        }
        for text, message in cases.items():
            with self.subTest(text[:40]):
                self.write("spec.json", text)
                self.assert_refused(2, message, "run", "spec.json")
        self.assert_refused(2, "target_spec.json: No such file", "run")
        self.assert_refused(2, r"\.: Is a directory", "run", ".")

    def test_bad_usage(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        self.write("used/file", "")
        cases = {
            "run --tolerance nan": "--tolerance takes a number",
            "run --tolerance 0": "--tolerance takes a number",
            "run --time-limit 5x": "--time-limit takes a number",
            "run --device 1.5": "--device takes a whole number",
            "run --device": "--device needs N",
            "run --fast": "unknown option --fast",
            "run a b": 'unexpected argument "b"',
            "run -o nowhere/out.json": "nowhere/out.json: No such file",
            "run -o used": "used: is a directory",
            "run -o target_spec.json": "would overwrite the input",
            "run --run-dir used": "never overwritten",
            "run --run-dir new -o new/transcript.jsonl": "own record",
            "run --run-dir new -o new": "own record",
            "run --templates nowhere": "nowhere: No such file",
            "run --templates used": "holds no .json",
            "walk": 'unknown command "walk"',
        }
        for line, message in cases.items():
            with self.subTest(line):
                self.assert_refused(2, message, *line.split())

    def test_no_gpu_or_no_nvrtc(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        process = self.assert_refused(3, "no usable GPU.*sonde doctor", "run", gpu={"devices": 0})
        self.assertEqual(len(process.stderr.splitlines()), 1)
        self.assert_refused(3, "there is no GPU 1", "run", "--device=1")
        self.assert_refused(3, "NVRTC was not found", "run", env={"SONDE_NVRTC": "/none.so"})
        self.assert_refused(3, "run nothing that NVRTC", "run", gpu={"architecture": 35})

    def test_no_driver(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        self.write("lib/libcuda.so.1", "not a library")
        env = {"LD_PRELOAD": "", "LD_LIBRARY_PATH": str(self.folder / "lib")}
        self.assert_refused(3, "no NVIDIA driver", "run", env=env)
        doctor = self.sonde("doctor", env=env)
        self.assertEqual(doctor.returncode, 3)
        self.assertRegex(doctor.stdout, r"(?s)driver +missing.*Install NVIDIA's.*nvrtc +ok")
        self.assertRegex(doctor.stdout, r"(?s)--worker.*examples/h100")

    def test_bad_templates_name_their_file(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        probe, quantity = template("probes/l1_ring.json"), template("quantities/sm_count.json")
        cases = [
            ("{", "own/t.json:1:1"),
            ({**probe, "recrods": 1}, 'own/t.json: unknown key "recrods"'),
            ({**probe, "format": 2, "novel": 1}, "own/t.json: .*newer"),
            ({**probe, "records": "blocks +"}, 'own/t.json: "records": in "blocks \\+"'),
            ({**probe, "records": "blokcs"}, "own/t.json: a formula names blokcs"),
            ({**probe, "probe": "lonely"}, "own/t.json: its source, lonely.cu, is missing"),
            ({**probe, "probe": "../up"}, "own/t.json: .*letters"),
            ({**probe, "proof": {"each": 7}}, "own/t.json: proof: a constant proves nothing"),
            ({**probe, "steps": probe["steps"][:1]}, 'own/t.json: .*must have a "timer"'),
            ({**probe, "reducer": {"kind": "distinct"}}, "own/t.json: the reducer gives a count"),
            ({**quantity, "needs": ["l1_latency_cycles"]}, "round in a circle"),
            ({**quantity, "unit": "parsecs"}, 'own/t.json: "unit" must be one of'),
        ]
        for content, message in cases:
            with self.subTest(message):
                self.write("own/t.json", content)
                self.assert_refused(2, message, "run", "--templates", "own")


class Tolerated(SimulatedCase):
    def test_unknown_targets_are_null_and_the_rest_are_measured(self):
        names = ["sm_cuont", "sm_count", "\x1b[2Jé\nx"]
        run = self.measure([*names, "sm_count"])
        self.assertEqual(run.status, 1)
        self.assertEqual(list(run.results.items()), list(zip(names, [None, 46, None])))
        self.assert_status(run, "sm_cuont", "failed")
        self.assertIn("The nearest is sm_count", run.target("sm_cuont")["reasoning"])
        self.assertNotIn("\x1b", run.stdout + run.stderr)

    def test_byte_order_mark_and_crlf(self):
        spec = self.write("spec.json", b'\xef\xbb\xbf{\r\n"targets": ["sm_count"]\r\n}\r\n')
        self.assertEqual(self.recorded("run", spec).results, {"sm_count": 46})

    def test_results_through_a_link_and_to_standard_output(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        real = self.write("real.json", EARLIER)
        (self.folder / "results.json").symlink_to(real)
        self.sonde("run")
        self.assertEqual(json.loads(real.read_text()), {"sm_count": 46})
        self.assertEqual(
            json.loads(self.sonde("run", "-o", "/dev/stdout").stdout), {"sm_count": 46}
        )

    def test_closed_and_full_streams(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        for line, status in (("run --run-dir closed <&- >&- 2>&-", 0), ("run >/dev/full", 1)):
            command = ["sh", "-c", f'exec "$0" {line}', SONDE]
            process = subprocess.run(
                command, cwd=self.folder, env=self.environment(), capture_output=True
            )
            self.assertEqual(process.returncode, status)
        self.assertEqual(self.recorded("replay", "closed").results, {"sm_count": 46})

    def test_a_new_quantity_needs_no_c(self):
        offer = {"quantity": "conflict_8_way_cycles", "hypothesis": "Eight lanes take turns."}
        for name, source in (("bank_ring", "shared_ring.cu"), ("bank_ladder", "bank_ladder.cu")):
            manifest = template(f"probes/{name}.json")
            manifest.update(probe=f"my_{name}", source=source)
            manifest.update(measures=[{**offer, "parameters": {"ways": 8}}])
            manifest["reducer"]["kind"] = "ratio"
            self.write(f"own/probes/{name}.json", manifest)
        quantity = {"quantity": offer["quantity"], "definition": "A load with an 8-way conflict."}
        quantity.update(unit="cycles", tolerance_pct=2, expect=[20, 90])
        self.write("own/quantities/eight.json", quantity)
        run = self.measure([offer["quantity"]], "--templates", "own")
        self.assert_near(run, offer["quantity"], 27 + 2 * 7, 0.01)

    def test_one_kernel_under_two_names_is_one_method(self):
        source = template("probes/shared_ring.cu").replace("lane", "thread") + "// new\n"
        self.write("own/shared_list.cu", source)
        run = self.measure(["shmem_latency_cycles"], "--templates", "own")
        self.assert_status(run, "shmem_latency_cycles", "measured")
        self.assertIn("the same method", run.target("shmem_latency_cycles")["reasoning"])
        estimates = run.target("shmem_latency_cycles")["estimates"]
        self.assertEqual([each["author"] for each in estimates], ["template", "user"])

    def test_doctor(self):
        healthy = self.sonde("doctor")
        self.assertEqual(healthy.returncode, 0)
        self.assertRegex(healthy.stdout, "gpu +ok +Simulated GPU")
        lacking = self.sonde("doctor", gpu={"devices": 0}, env={"SONDE_NVRTC": "/none.so"})
        self.assertEqual(lacking.returncode, 3)
        self.assertRegex(
            lacking.stdout, r"(?s)gpu +missing.*nvidia-smi.*nvrtc +missing.*make setup"
        )
