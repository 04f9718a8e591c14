"""--reference, with PyTorch on the CPU and the simulated GPU. By default a scripted kernel doubles
its input, and the stand-in for cuBLAS really multiplies."""

import json
import subprocess
import sys

import torch
from test_check import SANITIZER, ids, tensors_in

from harness import BUILD, ROOT, SONDE
from mock_model import MockModel, call
from simulated import SimulatedCase

DOUBLE = """
import torch
rows, columns = 16, 2 ** 5
print("This must not reach sonde's output.")
def double(x):
    return %s
def get_inputs():
    return [torch.randn(rows, 2 * columns)]
"""
LINEAR = """
import torch
batch = 8
width: int = 16
class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = torch.nn.Linear(width, 3 * width, bias=False)
        torch.nn.init.ones_(self.layer.weight)
    def forward(self, x):
        return self.layer(x)
def get_inputs():
    return [torch.rand(batch, width)]
def get_init_inputs():
    return [width]
"""
KERNEL = "template <int T> __global__ void scale(const float *x, float *y) { y[T] = x[0]; }\n"
LAUNCH = {"instantiate": "scale<1>", "grid": "rows", "block": "columns", "args": ["x", "out"]}
PRODUCT = ["x", "layer_weight", "out", "batch", "3 * width", "width", "0", "1", "0", "1"]
LORA = ROOT / "examples" / "pytorch" / "lora"


def gemm(*arguments):
    return {"kernel": "cublas_gemm", "args": list(arguments)}


class ReferenceCase(SimulatedCase):
    def setUp(self):
        super().setUp()
        self.write("k.cu", KERNEL)
        self.write("m.py", DOUBLE % "2 * x")
        self.scripts = {"scale": {"from": 0, "to": 1, "ns": 1e3}, "cublas": {"ns": 500}}
        # The simulator would otherwise change Python's clock.
        python = self.write("python", f'#!/bin/sh\nLD_PRELOAD= exec {sys.executable} "$@"\n')
        python.chmod(0o755)
        self.env = {
            "SONDE_PYTHON": str(python),
            "SONDE_CUBLAS": str(BUILD / "sim" / "stand-in-cublas.so"),
            "TORCH_COMPILE_DISABLE": "1",
        }

    def run_sonde(self, *words):
        return self.sonde(*words, gpu={"kernels": self.scripts}, real_nvrtc=True, env=self.env)

    def run_check(self, *options, launch=LAUNCH, command="check"):
        words = ("k.cu", "--reference", "m.py", "--launch", self.write("k.json", launch))
        return self.run_sonde(command, *words, "--json", *options)

    def result_of(self, process, status=0):
        self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        return json.loads(process.stdout)

    def assert_refused(self, process, *words, status=2):
        self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        self.assert_mentions(process.stderr, *words)


class Check(ReferenceCase):
    def test_a_right_kernel_passes_at_every_size_with_no_buffer_declared(self):
        tool = self.write("compute-sanitizer", SANITIZER)
        tool.chmod(0o755)
        self.env |= {"SONDE_SANITIZER": str(tool), "CALLS": str(self.folder / "calls")}
        verdict = self.result_of(
            self.run_check("--let", "rows=4", "--case", "columns=7", "--sanitize")
        )
        sizes = [{"rows": 4, "columns": 32}, {"rows": 4, "columns": 7}]
        self.assertEqual([sizes[0] | each for each in verdict["holds_for"]["sizes"]], sizes)
        self.assertEqual(verdict["buffers"][0]["count"], 256)
        self.assertLessEqual(
            {"large", "tiny", "negated", "uneven"}, set(verdict["holds_for"]["kinds"])
        )
        self.assertEqual(
            (ids(verdict["warnings"]), verdict["sanitizer"]),
            (["cpu_baseline", "no_compiled_baseline"], "clean"),
        )
        self.assertEqual(verdict["old_timing"]["median_ns"], verdict["pytorch"]["eager_ns"])
        self.assertIsNone(verdict["pytorch"]["compiled_ns"])

    def test_a_kernel_that_assumes_a_range_fails_and_its_input_is_saved(self):
        self.scripts["scale"]["cap"] = 50
        verdict = self.result_of(self.run_check("--run-dir", "run"), 1)
        self.assertEqual(
            (verdict["reason"], verdict["failing_input"]["kind"]), ("differs", "large")
        )
        path = self.folder / verdict["failing_input"]["file"]
        saved = tensors_in(path)
        self.assertGreater(max(saved["x"]), 50)
        self.assertEqual([2 * each for each in saved["x"]], list(saved["out"]))
        self.assertNotIn("module", json.loads((self.folder / "run" / "launch.json").read_text()))

    def test_float64_is_the_judge_unless_a_tolerance_is_stated(self):
        self.write("m.py", DOUBLE % "(2 * x + 4000) - 4000")
        verdict = self.result_of(self.run_check())
        self.assertLess(verdict["buffers"][0]["largest_gap"], 1e-9)
        self.assertGreater(verdict["pytorch"]["own_error"], 1e-5)
        self.assertEqual(
            self.result_of(self.run_check("--atol", 1e-6, "--rtol", 0), 1)["correct"], False
        )

    def test_a_lower_precision_is_named(self):
        self.scripts["scale"]["fraction_bits"] = 10
        self.assertEqual(self.result_of(self.run_check(), 1)["reason"], "precision")

    def test_a_kind_of_input_that_the_module_refuses_is_dropped(self):
        self.write("m.py", DOUBLE % "2 * x if x.is_meta or x.max() > 0 else 1 / 0")
        self.assertEqual(ids(self.result_of(self.run_check())["dropped"]), ["negated"])

    def test_races_are_not_looked_for_in_cublas(self):
        sanitizer = self.write(
            "sanitizer",
            '#!/bin/sh\necho "$2" >>calls\necho "ERROR SUMMARY: 0 errors" >"$4"\n'
            "case $2 in racecheck | synccheck) export SONDE_CUBLAS=/none ;; esac\n"
            'shift 10\nexec "$@"\n',
        )
        sanitizer.chmod(0o755)
        self.env["SONDE_SANITIZER"] = str(sanitizer)
        unused = gemm("x", "x", "spare", "1", "1", "1", "0", "0", "0", "1")
        launch = {"buffers": {"spare": "scratch:f32[1]"}, "steps": [unused, LAUNCH]}
        verdict = self.result_of(self.run_check("--sanitize", launch=launch))
        self.assertEqual(verdict["sanitizer"], "clean")
        self.assertEqual(len((self.folder / "calls").read_text().split()), 4)

    def test_the_faster_baseline_counts(self):
        slow = "__import__('time').sleep(0.02) or 2 * x"
        fast_compiler = "torch.compile = lambda function, **_: lambda x: 2 * x\n"
        self.write("m.py", DOUBLE % slow + fast_compiler)
        del self.env["TORCH_COMPILE_DISABLE"]
        verdict = self.result_of(self.run_check())
        self.assertGreater(verdict["pytorch"]["eager_ns"], 2e7)
        self.assertEqual(verdict["old_timing"]["median_ns"], verdict["pytorch"]["compiled_ns"])

    def test_tune_takes_the_module_as_its_reference(self):
        doubles = self.scripts.pop("scale")
        self.scripts |= {
            "Li1E": doubles | {"scale": 3},
            "Li2E": doubles,
            "Li3E": doubles | {"ns": 9e3},
        }
        launch = LAUNCH | {"instantiate": "scale<TILE>", "tune": {"TILE": [1, 2, 3]}}
        result = self.result_of(self.run_check("--run-dir", "run", launch=launch, command="tune"))
        self.assertEqual(
            (result["best"]["parameters"], result["outcomes"]["wrong"]), ({"TILE": 2}, 1)
        )
        self.result_of(
            self.run_check(launch=json.loads((self.folder / "run/tuned.json").read_text()))
        )


class Mistakes(ReferenceCase):
    def test_each_unfit_file_gets_its_cause(self):
        for source, words in (
            (DOUBLE % "x + torch.rand_like(x)", ["random"]),
            (DOUBLE % "torch.ones_like(x)", ["ignore"]),
            (DOUBLE % "x @ x", ["line 6", "RuntimeError"]),
            (DOUBLE % "x +", ["SyntaxError", "line 6"]),
            (DOUBLE % "x.sum().item()", ["tensor"]),
            (DOUBLE.replace("get_inputs", "_inputs") % "x", ["get_inputs"]),
            (DOUBLE % "__import__('os')._exit(9)", ["status 9"]),
        ):
            with self.subTest(words):
                self.write("m.py", source)
                self.assert_refused(self.run_check(), "m.py", *words)

    def test_python_has_a_deadline_and_no_key(self):
        self.env["OPENAI_API_KEY"] = "secret"
        self.write(
            "m.py", "import os, time\ntime.sleep(0 if 'OPENAI_API_KEY' in os.environ else 99)"
        )
        self.assert_refused(self.run_check("--reference-timeout", 8), "--reference-timeout")

    def test_a_missing_pytorch_is_named(self):
        without = self.write("bare", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
        without.chmod(0o755)
        for python in (without, "/no/python"):
            self.env["SONDE_PYTHON"] = str(python)
            self.assert_refused(self.run_check(), "SONDE_PYTHON", status=3)

    def test_a_launch_must_use_the_modules_buffers(self):
        self.assert_refused(self.run_check(launch=LAUNCH | {"args": ["x", "out:[9]"]}), "x, out")
        self.assert_refused(self.run_check("--buffer", "x=[5]"), "f32[rows,2*columns]")

    def test_a_launch_file_alone_runs_no_python(self):
        module = {"source": "open('ran', 'w')", "path": "m.py", "sizes": {}, "timeout_s": 9}
        launch = LAUNCH | {"grid": 1, "block": 1, "args": ["[9]", "out:[9]"], "module": module}
        words = ("k.cu", "--against", "k.cu", "--launch", self.write("k.json", launch), "--json")
        self.assertNotIn("pytorch", self.result_of(self.run_sonde("check", *words)))


class Optimize(ReferenceCase):
    def submit(self, *steps, **more):
        return call(
            "submit_kernel", hypothesis="A product.", source="// cuBLAS", steps=steps, **more
        )

    def optimize(self, *calls, options=(), status=0):
        self.model = MockModel(self, [*calls, call("finish", reason="Done.")])
        words = ("--reference", "m.py", "--run-dir", "run", "--export", "torch", "--json", *options)
        return self.result_of(self.run_sonde("optimize", *words, *self.model.options()), status)

    def test_a_model_writes_the_first_version_and_may_call_cublas(self):
        self.write("m.py", LINEAR)
        unflipped, too_large = ([*PRODUCT[:7], "0", "0", "1"], [*PRODUCT[:9], "2"])
        attempts = [self.submit(gemm(*each)) for each in (unflipped, too_large, PRODUCT)]
        result = self.optimize(*attempts, options=("--case", "batch=1..9"))
        outcomes = [each["outcome"] for each in result["attempts"][2:]]
        self.assertEqual((outcomes, result["best"]["attempt"]), (["wrong", "refused", "ok"], 4))
        self.assertAlmostEqual(
            result["verdict"]["library_ns"] / result["best"]["median_ns"], 1, delta=0.1
        )
        self.assertEqual(result["export"]["status"], "not_built")
        self.assert_mentions(self.model.requests[0].last_words, LINEAR, "f32[3*width,width]")
        self.assertEqual(self.result_of(self.sonde("replay", "run", "--json")), result)
        check = ("run/best.cu", "--reference", "m.py", "--launch", "run/best.json", "--json")
        self.result_of(self.run_sonde("check", *check))

        sys.path.insert(0, str(self.folder / "run" / "torch"))
        import optimized

        model, x = optimized.ModelNew(16), torch.rand(8, 16)
        self.assertTrue(torch.allclose(model(x), x.sum(1, keepdim=True)))
        self.assertIsNotNone(model(x).grad_fn)
        self.assertEqual(optimized.built, [])
        self.assertEqual(len(optimized.operator.default._schema.arguments), 2)
        tensors = {"x": x, "layer_weight": model.layer.weight}
        self.assertTrue(optimized.is_built_as_checked(model, tensors))
        self.assertFalse(optimized.is_built_as_checked(optimized.ModelNew(32), tensors))

    def test_the_export_runs_the_file_as_the_search_did(self):
        self.write("helpers.py", "class Config:\n    def __init__(self, shape): self.shape = shape")
        source = LINEAR.replace("self, width)", "self, width, config, start)").replace(
            "[width]", "[width, Config((width, 1)), torch.rand(width)]"
        )
        opening = "from __future__ import annotations\nfrom helpers import Config\n"
        record = "import dataclasses\n@dataclasses.dataclass\nclass Record:\n    size: int\n"
        self.write("m.py", opening + record + source)
        self.optimize(self.submit(gemm(*PRODUCT)), options=("--let", "batch=4"))
        script = """
import optimized, torch
assert optimized.reference.batch == 4
for width, shape, is_checked in ((16, (16, 1), True), (8, (8, 1), True), (8, (16, 1), False)):
    model = optimized.ModelNew(width, optimized.reference.Config(shape), torch.rand(width))
    tensors = {"x": torch.rand(4, width), "layer_weight": model.layer.weight}
    assert optimized.is_built_as_checked(model, tensors) == is_checked, (width, shape)
"""
        process = subprocess.run(
            [sys.executable, "-c", script], cwd=self.folder / "run/torch", capture_output=True
        )
        self.assertEqual(process.returncode, 0, process.stderr)

    def test_a_kernel_that_loses_is_still_handed_on_as_a_loss(self):
        self.scripts["scale"]["ns"] = 1e8
        options = ("k.cu", "--launch", self.write("k.json", LAUNCH))
        result = self.optimize(options=options)
        self.assertEqual((result["best"]["attempt"], result["verdict"]["speed"]), (0, "slower"))
        self.assert_mentions((self.folder / "run/torch/extension.cu").read_text(), "void scale")

    def test_resume_finishes_an_export_that_was_cut_off(self):
        result = self.optimize(options=("k.cu", "--launch", self.write("k.json", LAUNCH)))
        transcript = self.folder / "run" / "transcript.jsonl"
        lines = transcript.read_text().splitlines(True)
        self.assertEqual(json.loads(lines[-1])["event"], "export")
        transcript.write_text("".join(lines[:-1]))
        resumed = self.result_of(self.run_sonde("resume", "run", "--json", *self.model.options()))
        self.assertEqual(resumed["export"]["status"], result["export"]["status"])
        self.assertEqual(resumed["attempts"], result["attempts"])

    def test_with_no_right_kernel_nothing_is_handed_on(self):
        self.write("m.py", LINEAR)
        self.optimize(self.submit(gemm(*PRODUCT[:7], "0", "0", "1")), status=1)
        self.assertEqual(list((self.folder / "run").glob("**/*best*")), [])
        self.assert_refused(self.run_sonde("optimize", "--reference", "m.py"), "--model")

    def test_the_lora_script_keeps_a_valid_file_until_a_better_one_is_proved(self):
        scratch = [{"name": "low", "type": "f32", "size": "rank * d"}]
        steps = (
            gemm("B", "X", "low", "rank", "d", "d", "1", "0", "0", "1"),
            gemm("W", "X", "out", "d", "d", "d", "0", "0", "0", "1"),
            gemm("A", "low", "out", "d", "d", "rank", "0", "0", "1", "1"),
        )
        model = MockModel(self, [self.submit(*steps, scratch=scratch), call("finish", reason="")])
        small = ("--launch", self.write("small.json", {"let": {"d": 24}}), *model.options())
        environment = self.environment({"kernels": self.scripts}, real_nvrtc=True) | self.env

        def published(sonde):
            words = [LORA / "run.sh", *small]
            subprocess.run(
                words,
                cwd=self.folder,
                env=environment | {"SONDE": sonde},
                check=True,
                capture_output=True,
            )
            return (self.folder / "optimized_lora.cu").read_text()

        self.assertEqual(published(str(SONDE)), (LORA / "plain.cu").read_text())
        (run,) = self.folder.glob("lora-run.*")
        result = json.loads((run / "optimize.json").read_text())
        self.assertEqual(
            (result["attempts"][2]["outcome"], result["export"]["status"]), ("ok", "not_built")
        )
        result["export"] = {"status": "verified", "extension_ns": 1, "eager_ns": 2}
        (run / "optimize.json").write_text(json.dumps(result))
        copier = self.write("copier", f'#!/bin/sh\ncp -r {run}/* "${{11}}"\n')
        copier.chmod(0o755)
        self.assertEqual(published(str(copier)), (run / "torch" / "extension.cu").read_text())
        (run / "torch" / "optimized.py").write_text('"link_flags": ["-lcuda"]')
        self.assertEqual(published(str(copier)), (LORA / "plain.cu").read_text())
