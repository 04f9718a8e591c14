"""The Python side alone: how a file is described, and how an extension's output is judged."""

import sys
import unittest

import torch

from harness import ROOT

sys.dont_write_bytecode = True
sys.path.append(str(ROOT / "templates" / "pytorch"))

from sonde_description import describe  # noqa: E402
from sonde_problem import JITTER_ULPS, Mistake, Problem, jittered  # noqa: E402
from sonde_timing import Baselines  # noqa: E402
from sonde_verification import is_close  # noqa: E402

CONVOLUTION = """
import torch
import torch.nn as nn

class Model(nn.Module):
    def __init__(self, channels, kernel_size):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(channels, 4, kernel_size), nn.BatchNorm2d(4))
    def forward(self, x, scale, mode):
        y = self.layers(x) * scale
        return y, y.flatten(1).argmax(1), x.reshape(-1, width)

batch_size = 2
channels = 3
height, width = 8, 12
kernel_size = 3
def get_inputs():
    return [torch.randn(batch_size, channels, height, width), 0.5, "fast"]
def get_init_inputs():
    return [channels, kernel_size]
"""
SMALL = {"tokens": 6, "hidden": 8, "vocabulary": 10, "heads": 3, "half_width": 4, "d": 20}


def problem(source, **sizes):
    return Problem("/no/file.py", source, sizes, "cpu")


def shapes(description):
    return {each["name"]: ",".join(each["shape"]) for each in description["tensors"]}


class Descriptions(unittest.TestCase):
    def setUp(self):
        torch.set_grad_enabled(False)
        self.addCleanup(torch.set_grad_enabled, True)

    def test_shapes_become_formulas_over_the_files_sizes(self):
        found = describe(problem(CONVOLUTION))
        expected = {
            "x": "batch_size,channels,height,width",
            "layers_0_weight": "4,channels,kernel_size,kernel_size",
            "layers_1_running_var": "4",
            "out0": "batch_size,4,height-kernel_size+1,width-kernel_size+1",
            "out1": "batch_size",
            "out2": "batch_size*channels*height,width",
        }
        self.assertLessEqual(expected.items(), shapes(found).items())
        self.assertEqual(found["sizes"]["scale"], 0.5)
        self.assertEqual((found["same_in_training"], found["returns_tuple"]), (False, True))

    def test_every_example_is_described(self):
        outputs = {
            "add_rms_norm": ("out1", "tokens,hidden"),
            "cross_entropy": ("out", "tokens"),
            "lora": ("out", "d,d"),
            "rotary": ("out", "tokens,heads,2*half_width"),
            "swiglu": ("out", "tokens,hidden"),
        }
        for path in (ROOT / "examples" / "pytorch").glob("*/module.py"):
            found = describe(problem(path.read_text(), **SMALL))
            self.assertIn(outputs.pop(path.parent.name), shapes(found).items())
            self.assertLess(found["own_error"], 0.02)
        self.assertEqual(outputs, {})

    def test_a_seed_repeats_and_weights_are_never_constant(self):
        first, again, other = (problem(CONVOLUTION).instance(seed).tensors() for seed in (1, 1, 2))
        for key in ("x", "self.layers.1.weight", "self.layers.1.bias", "self.layers.1.running_var"):
            self.assertTrue(torch.equal(first[key], again[key]), key)
            self.assertFalse(torch.equal(first[key], other[key]), key)
        self.assertGreater(first["self.layers.1.running_var"].min(), 0)

    def test_jitter_moves_every_wide_float_and_no_narrow_one(self):
        torch.manual_seed(1)
        for dtype in (torch.float32, torch.float64):
            value = torch.randn(1 << 16, dtype=dtype)
            ulps = (jittered(value) - value).abs() / value.abs() / torch.finfo(dtype).eps
            self.assertGreater(ulps.min(), 0)
            self.assertLessEqual(ulps.max(), JITTER_ULPS + 1)
        narrow = torch.randn(1 << 16).half()
        self.assertTrue(torch.equal(jittered(narrow), narrow))

    def test_a_file_that_no_kernel_could_be_held_to_is_refused(self):
        for body, inputs, word in (
            ("x * W", "torch.rand(9)", "register"),
            ("x.add_(1)", "torch.rand(9)", "clone"),
            ("x + 1", "torch.rand(9, generator=torch.Generator())", "seed"),
        ):
            source = f"import torch\nW = torch.rand(9)\nforward = lambda x: {body}\n"
            with self.assertRaisesRegex(Mistake, word):
                describe(problem(f"{source}example_inputs = {inputs}"))

    def test_the_files_own_seed_and_precision_do_not_count(self):
        settings = "torch.manual_seed(0)\ntorch.set_float32_matmul_precision('high')\na = b = 4\n"
        seeded = problem(CONVOLUTION + settings, b=5)
        self.assertFalse(torch.equal(*(seeded.instance(seed).arguments["x"] for seed in (1, 2))))
        self.assertFalse(torch.backends.cuda.matmul.allow_tf32)
        self.assertLessEqual({"a": 4, "b": 5}.items(), seeded.all_sizes().items())

    def test_torch_compile_is_a_baseline(self):
        source = "import torch\nModel = torch.nn.Tanh\nexample_inputs = torch.rand(9)"
        baselines = Baselines(problem(source).instance(0), "cpu")
        self.assertIsNone(baselines.compile_error)
        self.assertEqual(
            {k: len(v) for k, v in baselines.times_ns(2).items()}, {"eager": 2, "compiled": 2}
        )

    def test_an_extension_may_be_only_about_as_far_off_as_the_module(self):
        exact = torch.linspace(1, 2, 100)
        default = {"rtol": None, "atol": None, "precision_rtol": 0}
        for new, own, limits, passes in (
            (exact * 1.00005, exact, default, True),
            (exact * 1.001, exact, default, False),
            (exact * 1.001, exact * 0.9995, default, True),
            (exact, exact * 0.9995, default | {"rtol": 1e-4, "atol": 1e-4}, False),
            (exact * float("nan"), exact, default, False),
            (exact.half(), exact, default, False),
        ):
            self.assertEqual(is_close(new, own, exact, limits), passes)
