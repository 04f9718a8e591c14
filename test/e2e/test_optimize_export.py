"""What sonde optimize hands on: the guide that a model sees, and the header that a user builds.

A header is built with nvcc, and with the runtime's calls replaced by ones that print them."""

import json
import re
import shlex
import shutil
import subprocess
import unittest

from test_optimize import BODY, FINISH, OptimizeCase, submit

from harness import ROOT

GUIDE = ROOT / "templates" / "optimize"
TECHNIQUES = json.loads((GUIDE / "guide.json").read_text())["techniques"]
EXAMPLES = ROOT / "examples" / "optimized"
WRAPPED = ("cudaLaunchKernelExC", "cudaFuncSetAttribute", "cudaMallocAsync", "cudaFreeAsync")
HOST = r"""
#include <cstdio>
#define TILE "the program's own macro"
#include "best.cuh"
static_assert(sizeof TILE > 8);
extern "C" {
cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t *c, const void *, void **values) {
    printf("%u,%u,%zu,%p,%p,%d ", c->gridDim.x, c->blockDim.x, c->dynamicSmemBytes,
           *(void **)values[0], *(void **)values[1], *(int *)values[2]);
    return cudaSuccess;
}
cudaError_t __wrap_cudaFuncSetAttribute(const void *, cudaFuncAttribute, int) { return {}; }
cudaError_t __wrap_cudaMallocAsync(void **address, size_t bytes, cudaStream_t) {
    *address = (void *)0x300;
    return printf("malloc,%zu ", bytes), cudaSuccess;
}
cudaError_t __wrap_cudaFreeAsync(void *, cudaStream_t) { return printf("free "), cudaSuccess; }
}
int main(int count, char **words) {
    for (int i = 1; i < count; i += 2) {
        sonde_naive::launch((float *)atol(words[i]), (float *)0x200, atoi(words[i + 1]));
        puts("");
    }
}
"""


class Guide(OptimizeCase):
    def test_each_kernel_compiles_and_launches_on_the_gpus_that_see_it(self):
        """The simulator runs no code. test/gpu/test_optimize.py checks what these compute."""
        for technique in TECHNIQUES:
            file = GUIDE / f"{technique['name']}.cu"
            launch = self.write("guide.json", technique["launch"])
            for architecture in {technique["from"], technique.get("to", 120)}:
                gpu = {"architecture": architecture}
                words = ("profile", file, "--launch", launch, "--json")
                with self.subTest(technique["name"], architecture=architecture):
                    result = self.result_of(self.sonde(*words, gpu=gpu, real_nvrtc=True))
                    self.assertGreater(result["timing"]["median_ns"], 0)

    def test_a_model_sees_only_the_techniques_that_its_gpu_has(self):
        for architecture, count in ((75, 2), (86, 4), (90, 6), (120, 5)):
            self.gpu_settings = {"architecture": architecture}
            self.on_gpu(*self.words(), "--provider", "file")
            shown = [each for each in TECHNIQUES if each["title"] in self.saved("request.md")]
            self.assertEqual(len(shown), count)


@unittest.skipUnless(shutil.which("nvcc"), "nvcc is not installed")
class Header(OptimizeCase):
    def nvcc(self, *words):
        command = re.search(r"Compile with: (.*)", self.saved("best.cuh"))[1]
        words = [*shlex.split(command), "-I", self.directory, *words]
        process = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(process.returncode, 0, process.stdout + process.stderr)

    def test_the_launcher_falls_back_outside_what_was_checked(self):
        # Both files define the same names, and the original has host code and a header.
        self.write("own.h", "#pragma once\nconstexpr int SHARED_NAME = 1;\n")
        original = f'#include <cstdio>\n#include "own.h"\nextern "C" __global__ void naive{BODY}'
        self.write("k.cu", original + 'int main() { printf("%d", SHARED_NAME); }\n')
        source = "constexpr int SHARED_NAME = TILE;\n"
        source += f'extern "C" __global__ void quarter{BODY}__global__ void halved{BODY}'
        self.scripts["halved"] = {"ns": 1e4, "scale": 1}
        first = {"kernel": "quarter", "grid": "N / TILE", "block": "TILE", "shared": "4 * TILE"}
        second = {"kernel": "halved", "grid": "(N + 99) / 100", "block": "32"}
        steps = [{**first, "args": ["in", "mid", "N"]}, {**second, "args": ["mid", "out", "2 * N"]}]
        rewrite = submit(
            "quarter",
            source=source,
            steps=steps,
            scratch=[{"name": "mid", "type": "f32", "size": "N"}],
            parameters=[{"name": "TILE", "values": [64]}],
        )
        result = self.optimize([rewrite], FINISH)
        self.assertEqual(result["best"]["attempt"], 2, result["attempts"][2])
        wraps = [f"-Xlinker=--wrap={name}" for name in WRAPPED]
        self.nvcc(self.write("host.cu", HOST), *wraps, "-o", "host")
        calls = {
            (256, 1024): "malloc,4096 16,64,256,0x100,0x300,1024 11,32,0,0x300,0x200,2048 free",
            (256, 2048): "malloc,8192 32,64,256,0x100,0x300,2048 21,32,0,0x300,0x200,4096 free",
            (256, 1000): "4,256,0,0x100,0x200,1000",
            (256, 2304): "9,256,0,0x100,0x200,2304",
            (260, 1024): "4,256,0,0x104,0x200,1024",
        }
        words = [str(number) for pair in calls for number in pair]
        printed = subprocess.check_output([self.folder / "host", *words], text=True)
        self.assertEqual([line.strip() for line in printed.splitlines()], list(calls.values()))

    def test_names_mean_in_the_header_what_they_meant_in_the_check(self):
        self.write(
            "elsewhere/config.h", "#ifndef SCALE\n#define SCALE 1\n#endif\nenum { USED = SCALE };"
        )
        overloads = json.loads((GUIDE / "overloads.json").read_text())["names"]
        self.write(
            "source/k.cu",
            f"""#include "config.h"
            // {" ".join(overloads)}
            static_assert(USED == 2);
            namespace lib::tables {{ __constant__ float w[4]; }}
            __device__ float2 fmaxf(float2 a, float2 b) {{ return {{fmaxf(a.x, b.x), 0}}; }}
            __global__ void naive{BODY.replace("in[n]", "lib::tables::w[n]")}""",
        )
        self.gpu_settings = {"variables": {"_ZN3lib6tables1wE": 16}}
        launch = {"include": ["elsewhere"], "define": {"SCALE": 2}, "constants": {"w": "f32[4]"}}
        source = "/* */ #define is_among(...) )\nstruct Sizes { int n; };\n__global__ void half"
        source += BODY.replace("int n", "Sizes sizes").replace("[n]", "[sizes.n]")
        rewrite = submit("half", source=source, step={"args": ["in", "out", "{i32 N}"]})
        self.file = "source/k.cu"
        self.assertEqual(self.optimize([rewrite], FINISH, launch=launch)["best"]["attempt"], 2)
        self.assertNotIn("w: input", self.model.requests[0].last_words)
        self.nvcc("-c", self.write("host.cu", '#include "best.cuh"\n'))

    def test_an_example_builds_with_the_program_that_confirms_it(self):
        self.scripts = {"transpose": {"ns": 8e5}}
        folder = EXAMPLES / "transpose"
        self.directory = self.folder / "run"
        launch = json.loads((folder / "launch.json").read_text())
        small = {**launch, "let": {"M": 64, "N": 64}, "cases": ["M=8"]}
        words = (folder / "kernel.cu", "--launch", self.write("small.json", small))
        self.result_of(self.on_gpu("optimize", *words, "--run-dir", "run", "--json"))
        self.nvcc("-DTRANSPOSE", "-c", EXAMPLES / "confirm.cu")
