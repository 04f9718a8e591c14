"""sonde profile KERNEL.cu. The real NVRTC compiles each kernel, but the simulated GPU does not run
it. SIM_GPU's "kernels" scripts how long it takes and what it writes."""

import json
import struct
from array import array

from harness import ROOT
from mock_model import MockModel
from programs import ProfileCase
from reports import faults

EXAMPLES = ROOT / "examples" / "kernels"
COPY = "__global__ void %s(const float *in, float *out, int n) { out[threadIdx.x] = in[n]; }\n"
SHAPE = ("--grid", 460, "--block", 64)
LAUNCH = (*SHAPE, "--arg", "[1000]", "--arg", "[1000]", "--arg", 1000)
NO_NCU = {"SONDE_NCU": "/none"}


def npy(descr, shape, data, fortran=False):
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def safetensors(**tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (dtype, shape, content) in tensors.items():
        header[name] = {
            "dtype": dtype,
            "shape": shape,
            "data_offsets": [len(data), len(data + content)],
        }
        data += content
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def each_as_arg(*arguments):
    return [word for argument in arguments for word in ("--arg", argument)]


class KernelCase(ProfileCase):
    def setUp(self):
        super().setUp()
        self.write("k.cu", COPY % "healthy_memory")

    def given(self, parameters, *arguments, name="k"):
        """Returns what the kernel was launched with. Its buffers are left in the files seen.N."""
        script = {name: {"keep": str(self.folder / "seen"), "parameters": parameters}}
        (self.folder / "seen.json").unlink(missing_ok=True)
        self.last = self.profile(*arguments, gpu={"kernels": script}, env=NO_NCU)
        return json.loads((self.folder / "seen.json").read_text())

    def buffer(self, index, code):
        data = (self.folder / f"seen.{index}").read_bytes()
        return [value for (value,) in struct.iter_unpack(code, data)]


class Kernels(KernelCase):
    def test_from_a_file_with_host_code_to_a_report(self):
        options = ("--launch", EXAMPLES / "bank_conflicts.json", "--kernel", "slow", "--bytes", 0)
        server = MockModel(self, "no verdict", "none again")
        profile = self.profile(
            EXAMPLES / "bank_conflicts.cu",
            *options,
            *each_as_arg("[64]", "[64]", 8),
            *server.options(),
        )
        self.assertEqual(faults(profile["launches"][0]), ["bank_conflicts"])
        self.assertEqual(profile["timing"]["repeats"], 31)
        self.assertIn("__shared__ float tile[32][PITCH]", server.requests[0].last_words)
        self.assertIn("bank_conflicts.cu:23-28", (self.directory / "left-out.txt").read_text())
        self.assertEqual(
            (self.directory / "kernels/bank_conflicts.cu").read_text(),
            (EXAMPLES / "bank_conflicts.cu").read_text(),
        )
        self.assertRegex(
            (self.directory / "report.md").read_text(),
            r"(?s)\| bank_conflicts \|.*--clock-control none",
        )

    def test_it_says_where_ncu_saw_another_time(self):
        profiled_ns = self.profile("k.cu", *LAUNCH)["launches"][0]["duration_ns"]
        for ns, differs in ((1e3, True), (profiled_ns * 1.05, False)):
            profile = self.profile("k.cu", *LAUNCH, gpu={"kernels": {"healthy": {"ns": ns}}})
            self.assertEqual(f"{profiled_ns / 1e3:.4g} us" in profile["timing"]["summary"], differs)

    def test_without_counters(self):
        self.write(
            "k.cu",
            "__global__ void k(float *p) { float x[99];\n"
            "#pragma unroll\n for (int i = 0; i < 99; i++) x[i] = p[i];\n __syncthreads();\n"
            "#pragma unroll\n for (int i = 0; i < 99; i++) p[i] = x[98 - i]; }",
        )
        gpu = {"ncu": {"denied": True}, "kernels": {"k": {"ns": 1e6, "registers": 128}}}
        work = ("--bytes", "435 * 1000000", "--flops", 1e9, "--option=--maxrregcount=24")
        profile = self.profile("k.cu", "--grid", 4, "--block", 256, "--arg", "[99]", *work, gpu=gpu)
        timing, (launch,) = profile["timing"], profile["launches"]
        self.assertEqual((profile["counters"], profile["problem"]), (False, "no_permission"))
        self.assertAlmostEqual(launch["duration_ns"], 1e6, delta=2e3)
        self.assertEqual((timing["registers"], timing["theoretical_occupancy_pct"]), (128, 33.33))
        self.assertGreater(timing["spill_bytes"], 100)
        self.assertAlmostEqual(launch["roofline"]["share_of_roof_pct"], 50, delta=1)
        self.assertEqual(launch["roofline"]["memory_roof_source"], "measured")
        self.assertEqual((faults(launch), launch["category"]), (["small_grid"], None))
        self.assertIn("SYS_ADMIN", self.said)
        ceilings = ("--ceilings", self.directory / "ceilings", "--bytes", 87e6)
        roofline = self.profile("k.cu", *SHAPE, "--arg", "[9]", *ceilings, gpu=gpu)["timing"][
            "roofline"
        ]
        self.assertEqual(
            (round(roofline["share_of_roof_pct"]), roofline["flops_per_s"]), (10, None)
        )

    def test_templates_headers_and_macros(self):
        self.write(
            "inc/deep/a.cuh",
            '#pragma once\n#include "../b.cuh"\n#include <map>\nstd::map host();',
        )
        self.write("inc/b.cuh", '#pragma once\n#include "deep/a.cuh"\nconstexpr int B = WIDTH;')
        self.write(
            "k.cu",
            '#include <deep/a.cuh>\n#include "stdint.h"\n#include <cfloat>\nnamespace ns {\n'
            "template <class T, int N> __global__ void k(T *p, int64_t) { *p = B + FLT_MAX; }\n}\n"
            'int main() { puts("}"); /* } */ ns::k<float, 1><<<1, 1>>>(0, 0); }',
        )
        options = (
            "-Iinc",
            "-D",
            "WIDTH=48",
            "--grid",
            "WIDTH / 16,2",
            "--block",
            "8x4x2",
            "--shared",
            "64 * KiB",
        )
        launch = ("k.cu", *options, *each_as_arg("[WIDTH,2]", -5))
        seen = self.given(2, *launch, "--instantiate", "ns::k<double, 3>")
        self.assertEqual(
            (seen["grid"], seen["block"], seen["shared"]), ([3, 2, 1], [8, 4, 2], 65536)
        )
        self.assertEqual((len(self.buffer(0, "d")), seen["bits"][1]), (96, -5))
        self.refused("--instantiate", *launch)

    def test_styles_that_nvcc_takes(self):
        self.write(
            "k.cu",
            "#include <cuda_runtime.h>\n#include <thrust/device_vector.h>\n#include <cublas_v2.h>\n"
            "struct P {\n__device__ int f() { return 1; }\nvoid show() { std::cout << 1; }\n};\n"
            "namespace { __global__ void small_grid_slow(float *p, int M, size_t n) {\n"
            "*p = min(n, uint64_t(M)) + P().f() + std::log2(*p) * M_LOG2E; } }",
        )
        profile = self.profile("k.cu", *SHAPE, "--let", "M=6", *each_as_arg("[M,M]", "M", "M * M"))
        self.assertEqual(faults(profile["launches"][0]), ["small_grid"])
        self.write(
            "k.cu", "__constant__ uint c;\n__global__ void k(float *p) { *p = c - INFINITY; }"
        )
        self.profile("k.cu", *SHAPE, "--arg", "[1]", env=NO_NCU)
        self.assertRegex(self.process.stderr, "(?s)__constant__.*k.cu")

    def test_files_written_for_pytorch_or_opengl(self):
        for header, parameter, body, data in (
            ('"ATen/ATen.h"', "at::Half *p", "*p += p[1] * 2;", "f16[8]"),
            ("<torch/all.h>", "c10::BFloat16 *p", "*p = std::is_same_v<int, int>;", "bf16[8]"),
            ("<cuda_gl_interop.h>", "float4 *p", "p->x = 1;", "f16[8]"),
        ):
            self.write("k.cu", f"#include {header}\n__global__ void k({parameter}) {{ {body} }}")
            self.profile("k.cu", *SHAPE, "--arg", data, env=NO_NCU)
        self.refused("f64.*misread", "k.cu", *SHAPE, "--arg", "f64[8]")

    def test_a_kernel_that_synchronises_its_grid_is_launched_cooperatively(self):
        kernel = "__global__ void %s(int *p) { *p = cooperative_groups::this_grid().%s; }\n"
        both = kernel % ("plain", "size()") + kernel % ("whole", "size(); g()")
        waits = "__device__ void g() { cooperative_groups::this_grid().sync(); }\n"
        self.write("k.cu", "#include <cooperative_groups.h>\n" + waits + both)
        for name, is_cooperative in (("whole", True), ("plain", False)):
            seen = self.given(1, "k.cu", *SHAPE, "--arg", "[1]", "--kernel", name, name=name)
            self.assertEqual(seen["cooperative"], is_cooperative)

    def test_the_files_own_guards_and_macros_hold(self):
        self.write("k.cu", "static_assert(N % 8 == 0);\n" + COPY % "k")
        self.refused("static assertion failed", "k.cu", *LAUNCH, "-DN=4")
        self.write("k.cu", "#define N 1024\n" + COPY % "k")
        self.refused("#ifndef N", "k.cu", *LAUNCH, "-DN=4")

    def test_what_goes_wrong(self):
        self.write("two.cu", COPY % "first" + "namespace { static " + COPY % "second" + "}")
        self.write("typo.cu", "\n__global__ void k() { oops; }\nint main() { host(); }")
        self.write("lost.cu", '#include "mine.cuh"\n' + COPY % "k")
        self.refused(
            "--kernel.*(first, second|second, first)",
            "two.cu",
            *LAUNCH,
        )
        self.refused(r'typo.cu\(2\): error: identifier "oops"', "typo.cu", *SHAPE)
        self.refused('open source file "mine.cuh"', "lost.cu", *LAUNCH)
        self.refused("gone.cu: No such file", "gone.cu", *LAUNCH)
        self.refused("--grid", "k.cu")
        self.refused("block.* 1024 ", "k.cu", "--grid", 1, "--block", "64,64")
        self.refused(r'grid.*"5 / 2.0".*2\.5', "k.cu", "--grid", "5 / 2.0", "--block", 1)
        self.refused('l.json.*"gird"', "k.cu", "--launch", self.write("l.json", {"gird": 1}))
        self.refused("sonde doctor", "k.cu", *LAUNCH, status=3, gpu={"devices": 0})
        self.refused(
            r"healthy_memory.*(INVALID_VALUE|CUDA error 1\b)", "k.cu", *LAUNCH, "--shared", "MiB"
        )
        huge = each_as_arg("[1e11]", "null", 1)
        self.refused("381470 MiB", "k.cu", *SHAPE, *huge)
        for script, status, data in (
            ({"faults": True}, 1, "healthy_memory.*ILLEGAL_ADDRESS"),
            ({"real_s": 9}, 1, "healthy_memory.* 1 s.*--kernel-timeout"),
            ({"max_threads": 32}, 2, "__launch_bounds__.* 32 "),
        ):
            gpu = {"kernels": {"healthy": script}}
            self.refused(data, "k.cu", *LAUNCH, "--kernel-timeout", 1, status=status, gpu=gpu)
        self.assertFalse(self.directory.exists())


class Arguments(KernelCase):
    def declare(self, parameters):
        self.write(
            "k.cu",
            f"struct __half {{ short h; }}; struct S {{}}; __global__ void k({parameters}) {{}}",
        )

    def test_scalars_take_their_parameters_types(self):
        self.declare("float a, double b, int c, unsigned long long d, bool e, __half f, void *g")
        arguments = each_as_arg(2, "0.1", "-3", 2**64 - 1, "true", "1.5f", "null")
        bits = self.given(7, "k.cu", *SHAPE, *arguments)["bits"]
        self.assertEqual(bits, [0x40000000, 0x3FB999999999999A, 0xFFFFFFFD, -1, 1, 0x3E00, 0])

    def test_buffers(self):
        self.declare("const float4 *a, const float *b, int *c, __half *d, void *e, double *f")
        arguments = ("[500]", "[2000]", "[40,50]=-2..3", "[999]=0.5..2.0", "u16[7]=9", "[99]=0..1")
        self.given(6, "k.cu", *SHAPE, *each_as_arg(*arguments))
        first, halves = self.buffer(0, "f"), self.buffer(3, "e")
        self.assertTrue(
            len(set(first)) == 2000 and -1 <= min(first) < -0.9 and 0.9 < max(first) <= 1
        )
        self.assertFalse(set(first) & set(self.buffer(1, "f")))
        self.assertEqual(set(self.buffer(2, "i")), set(range(-2, 4)))
        self.assertTrue(0.5 <= min(halves) < 0.6 and 1.9 < max(halves) <= 2)
        self.assertEqual((self.buffer(4, "H"), set(self.buffer(5, "d"))), ([9] * 7, {0, 1}))

    def test_files_are_found_beside_the_launch_file(self):
        self.declare("float *a, long *b, float c")
        self.write("data/a.npy", npy("<f4", (2, 3), array("f", range(6)).tobytes()))
        tensors = safetensors(
            skip=("U8", [3], b"abc"), ids=("I64", [2], array("q", [7, -8]).tobytes())
        )
        self.write("data/w.safetensors", tensors)
        launch = {
            "grid": [2, 3],
            "block": "N",
            "define": {"N": 32},
            "args": ["a.npy", "w.safetensors:ids", 0.5],
        }
        seen = self.given(
            3,
            "k.cu",
            "--launch",
            self.write("data/launch.json", f"// Mine.\n{json.dumps(launch)[:-1]},}}"),
            "-DN=64",
        )
        self.assertEqual((self.buffer(0, "f"), self.buffer(1, "q")), ([0, 1, 2, 3, 4, 5], [7, -8]))
        self.assertEqual(
            (seen["grid"], seen["block"], seen["bits"][2]), ([2, 3, 1], [64, 1, 1], 0x3F000000)
        )

    def test_the_saved_launch_file_has_the_options_merged_in(self):
        self.declare("float *a, int n")
        launch = {"grid": [2, 3], "block": 32, "shared": None, "let": ["N=4"], "args": [["N"], 1]}
        options = ("--launch", self.write("l.json", launch), "--block", 64, "--let", "N=8")
        seen = self.given(2, "k.cu", *options)
        (saved,) = self.folder.glob("**/launch.json")
        merged = {**launch, "block": "64", "let": ["N=4", "N=8"]}
        self.assertEqual(json.loads(saved.read_text()), merged)
        self.assertEqual((seen["block"], len(self.buffer(0, "f"))), ([64, 1, 1], 8))
        again = self.given(2, "k.cu", "--launch", saved)
        self.assertEqual((again["grid"], again["block"]), ([2, 3, 1], [64, 1, 1]))

    def test_what_does_not_fit_is_refused(self):
        self.declare("float *a, short n")
        self.write("double.npy", npy("<f8", (1,), bytes(8)))
        self.write(
            "two.safetensors", safetensors(a=("F32", [1], bytes(4)), b=("F32", [1], bytes(4)))
        )
        for arguments, data in (
            (["[1]"], r"k\(f32 \*, i16\).* 2 .* 1 .*--arg"),
            ([5, 1], r'argument 1 .*"5".*\[1024\]'),
            (["[1]", "[1]"], r'argument 2 .*\(i16\), "\[1\]": \D+$'),
            (["[1]", 40000], 'argument 2 .*": 40000 .*i16'),
            (["[1]", 0.5], r'argument 2 .*": 0\.5 .*i16'),
            (["[M]", 1], r'argument 1 .*"\[M\]":.*\bM\b'),
            (["[4]=3..1", 1], r'argument 1 .*":.* 3\b.* 1$'),
            (["double.npy", 1], "argument 1 .*f64"),
            (["two.safetensors", 1], "argument 1 .*FILE:NAME.* a, b"),
        ):
            self.refused(data, "k.cu", *SHAPE, *each_as_arg(*arguments))
        self.declare("S s")
        self.refused(r"argument 1 .*\(struct\)", "k.cu", *SHAPE, "--arg", 1)


class Against(KernelCase):
    launch = LAUNCH

    def against(self, new, *options, old=None, status=0, ncu=False):
        self.write("old.cu", COPY % "uncoalesced_slow")
        self.write("new.cu", COPY % "uncoalesced_fixed")
        copy = {"from": 0, "to": 1}
        scripts = {"slow": {**copy, "ns": 8e5, **(old or {})}, "fixed": {**copy, "ns": 2e5, **new}}
        arguments = ("new.cu", "--against", "old.cu", *self.launch, *options)
        profile = self.profile(
            *arguments, gpu={"kernels": scripts}, status=status, env={} if ncu else NO_NCU
        )
        return profile and profile["against"]

    def test_a_fix_is_proved(self):
        change = self.against({"scale": 2.00002}, "--old-grid", 7, ncu=True)
        self.assertTrue(change["correct"] and change["beyond_spread"])
        self.assertAlmostEqual(change["speedup"], 4, delta=0.01)
        self.assertEqual(
            (change["timing"]["blocks"], change["diff"]["pairs"][0]["fixed"]), (7, ["uncoalesced"])
        )
        self.assertEqual(
            [(each["argument"], each["written"]) for each in change["buffers"]], [(2, 1000)]
        )

    def test_fast_and_wrong(self):
        for script, differing in (
            ({"spoil": 999, "by": 0.01}, 1),
            ({"count": 990}, 10),
            ({"spoil": 5}, 1),
        ):
            change = self.against(script, status=1)
            self.assertEqual(
                (change["correct"], change["buffers"][0]["differing"]), (False, differing)
            )
            self.assertIn(change["summary"], self.said)
            self.assertRegex(change["summary"], rf"\b2\b.* {differing} .* 1000 ")
        self.assertTrue(self.against({"spoil": 999, "by": 0.01}, "--atol", 0.02)["correct"])

    def test_nan_never_passes(self):
        change = self.against({"spoil": 5}, "--atol", 1e30, old={"spoil": 5}, status=1)
        self.assertEqual(change["buffers"][0]["nans"], 1)

    def test_each_starts_from_the_same_contents(self):
        self.assertTrue(self.against({"from": 1}, old={"from": 1})["correct"])

    def test_no_output_proves_nothing(self):
        idle = self.against({"count": 0}, old={"count": 0}, status=1)
        self.assertEqual((idle["correct"], idle["buffers"]), (False, []))
        zeros = self.against({"scale": 0}, old={"scale": 0}, status=1)
        (buffer,) = zeros["buffers"]
        self.assertEqual((zeros["correct"], buffer["differing"], buffer["typical"]), (False, 0, 0))
        self.assertNotEqual(idle["summary"].split(".")[0], zeros["summary"].split(".")[0])

    def test_a_mask_does_not_widen_the_tolerance(self):
        self.write(
            "mask.npy", npy("<f4", (1000,), array("f", [0.5] * 100 + [-1e9] * 900).tobytes())
        )
        self.launch = (*SHAPE, *each_as_arg("mask.npy", "[1000]", 1000))
        self.against({"spoil": 3, "by": 0.01}, status=1)

    def test_a_write_past_the_end_is_caught(self):
        self.against({"count": 1001}, status=1)
        self.assertRegex(self.said, "uncoalesced_fixed: .*argument 2")

    def test_slower_faulting_and_unlike(self):
        self.against({"ns": 9e5})
        self.against({"ns": 9e5}, "--fail-if-slower", 5, status=1)
        self.against({}, old={"faults": True}, status=1)
        self.assertRegex(self.said, "uncoalesced_slow: .*ILLEGAL_ADDRESS")
        self.against({}, "--old-arg", "[9]", "--old-arg", "[1000]", "--old-arg", 1, status=2)
        self.assertRegex(self.said, "argument 1 .* 9 .*f32.* 1000 .*f32")
