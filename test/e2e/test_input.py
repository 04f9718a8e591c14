"""Bad input, or a missing driver or compiler, gets a message that names it and harms no file."""

import errno
import json
import os
import subprocess

from harness import SONDE
from simulated import SimulatedCase, template

EARLIER = '{"earlier": 1}\n'
NO_SUCH_FILE = os.strerror(errno.ENOENT)


class Refusals(SimulatedCase):
    def assert_refused(self, status, named, *arguments, **options):
        """The message names each of `named`, and nothing is written. Gives the message."""
        results = self.write("results.json", EARLIER)
        process = self.sonde(*arguments, **options)
        self.assertEqual((process.returncode, process.stdout), (status, ""), process.stderr)
        self.assert_mentions(process.stderr, *named)
        self.assertEqual(results.read_text(), EARLIER)
        self.assertFalse((self.folder / "sonde-runs").exists())
        return process.stderr

    def test_bad_specs(self):
        cases = {
            '{\n"targets": [\n"sm_count"\n"x"]}': ["spec.json:4", '"x"'],
            '{"run": {"targets": 1},\n\n"targets": [\n"a",\n7]}': ["spec.json:5", '"name"'],
            '{\n"targets": "sm_count"}': ["spec.json:2", '"targets"', 4096],
            '{"targets": []}': ["spec.json:1", '"targets"', 4096],
            '\n{"target": ["sm_count"]}': ["spec.json:2", '"targets"', '"metrics"'],
            "": ["spec.json:1"],
            "[" * 5000: ["spec.json:1", "depth"],  # Jansson's word
            " " * (2 << 20): ["spec.json", 1 << 20],
        }
        for text, named in cases.items():
            with self.subTest(text[:40]):
                self.write("spec.json", text)
                self.assert_refused(2, named, "run", "spec.json")
        self.assert_refused(2, ["target_spec.json", NO_SUCH_FILE], "run")
        self.assert_refused(2, [".:", os.strerror(errno.EISDIR)], "run", ".")

    def test_bad_usage(self):
        spec = self.write("target_spec.json", {"targets": ["sm_count"]}).read_text()
        self.write("used/file", "")
        cases = {
            "run --tolerance nan": ["--tolerance", "nan"],
            "run --tolerance 0": ["--tolerance", 0],
            "run --time-limit 5x": ["--time-limit", "5x"],
            "run --device 1.5": ["--device", "1.5"],
            "run --device": ["--device", "N"],
            "run --fast": ["--fast"],
            "run one two": ["two"],
            "run -o nowhere/out.json": ["nowhere/out.json", NO_SUCH_FILE],
            "run -o used": ["used", "directory"],
            "run -o target_spec.json": ["target_spec.json"],
            "run --run-dir used": ["used"],
            "run --run-dir new -o new/transcript.jsonl": ["new/transcript.jsonl"],
            "run --run-dir new -o new": ["new"],
            "run --templates nowhere": ["nowhere", NO_SUCH_FILE],
            "run --templates used": ["used", ".json"],
            "walk": ["walk"],
        }
        messages = []
        for line, named in cases.items():
            with self.subTest(line):
                messages.append(self.assert_refused(2, named, *line.split()))
        self.assert_all_differ(messages)
        self.assertEqual(
            {str(path.relative_to(self.folder)) for path in self.folder.rglob("*")},
            {"results.json", "target_spec.json", "used", "used/file"},
        )
        self.assertEqual((self.folder / "target_spec.json").read_text(), spec)

    def test_no_gpu_or_no_nvrtc(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        no_gpu = self.assert_refused(3, ["sonde doctor"], "run", gpu={"devices": 0})
        self.assertEqual(len(no_gpu.splitlines()), 1)
        self.assertIn("CUDA_ERROR_NO_DEVICE", no_gpu)
        self.assert_refused(3, ["GPU 7"], "run", "--device=7")
        self.assert_refused(3, ["SONDE_NVRTC"], "run", env={"SONDE_NVRTC": "/none.so"})
        too_old = self.assert_refused(3, ["NVRTC", "GPU"], "run", gpu={"architecture": 35})
        self.assertNotIn("SONDE_NVRTC", too_old)

    def test_no_driver(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        self.write("lib/libcuda.so.1", "not a library")
        env = {"LD_PRELOAD": "", "LD_LIBRARY_PATH": str(self.folder / "lib")}
        self.assert_refused(3, ["driver", "libcuda.so.1"], "run", env=env)
        doctor = self.sonde("doctor", env=env)
        self.assertEqual(doctor.returncode, 3)
        self.assertRegex(doctor.stdout, r"(?s)driver +missing.*nvidia-driver.*nvrtc +ok")
        self.assertRegex(doctor.stdout, r"(?s)--worker.*examples/h100")

    def test_bad_templates_name_their_file(self):
        self.write("target_spec.json", {"targets": ["sm_count"]})
        probe, quantity = template("probes/l1_ring.json"), template("quantities/sm_count.json")
        cases = [
            ("{", ["own/t.json:1:1"]),
            ({**probe, "recrods": 1}, ["recrods"]),
            ({**probe, "format": 3, "novel": 1}, ['"format"']),
            ({**probe, "records": "blocks +"}, ['"records"', "blocks +"]),
            ({**probe, "records": "blokcs"}, ["blokcs"]),
            ({**probe, "probe": "lonely"}, ["lonely.cu"]),
            ({**probe, "probe": "../up"}, ['"probe"']),
            ({**probe, "proof": {"each": "sede"}}, ["sede"]),
            ({**probe, "instruction": "FNORD"}, ["instruction", "FNORD"]),
            ({**probe, "steps": probe["steps"][:1]}, ['"timer"']),
            ({**probe, "reducer": {"kind": "distinct"}}, ["reducer", "count"]),
            ({**quantity, "unit": "parsecs"}, ['"unit"', "cycles"]),
        ]
        for content, named in cases:
            with self.subTest(named):
                self.write("own/t.json", content)
                message = self.assert_refused(
                    2, ["own/t.json", *named], "run", "--templates", "own"
                )
                self.assertNotIn("novel", message, "a newer format may have new keys")
        # Each of these two needs the other, so either file may be named.
        self.write("own/t.json", {**quantity, "needs": ["l1_latency_cycles"]})
        message = self.assert_refused(2, ["needs"], "run", "--templates", "own", "--quiet")
        self.assertRegex(message, r"\.json: .*\b(sm_count|l1_latency_cycles)\b")


class Tolerated(SimulatedCase):
    def test_unknown_targets_are_null_and_the_rest_are_measured(self):
        names = ["sm_cuont", "sm_count", "\x1b[2Jé\nx"]
        run = self.measure([*names, "sm_count"])
        self.assertEqual(run.status, 1)
        self.assertEqual(list(run.results.items()), list(zip(names, [None, 46, None])))
        self.assert_status(run, "sm_cuont", "failed")
        self.assertIsNone(run.target("sm_cuont")["quantity"])
        self.assert_mentions(run.target("sm_cuont")["reasoning"], "sm_count")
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
        self.assert_status(run, "shmem_latency_cycles", "measured", "same_method")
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
