"""sonde optimize on a real GPU: the guide's kernels are right, and no wrong rewrite wins."""

import json
from concurrent.futures import ThreadPoolExecutor

from card import Card
from corpus import rewrites
from harness import ROOT
from mock_model import MockModel, call

GUIDE = ROOT / "templates" / "optimize"
RUNS_AT_ONCE = 8
FINISH = call("finish", reason="Nothing is left.")
# A plain kernel for each of the guide's, with one thread for each element of the output.
PRODUCT = (
    "const __half *a, const __half *b, float *out, int count, int n, int k",
    ["a", "b", "c", "M * N", "N", "K"],
    "for (int j = 0; j < k; j++) y += (float)a[i / n * k + j] * (float)b[i % n * k + j];",
)
PLAIN = {
    "wide_loads": ("const float *x, float *out, int count", ["x", "y", "N"], "y = 2 * x[i];"),
    "shuffles": (
        "const float *x, float *out, int count, int n",
        ["x", "sums", "M", "N"],
        "for (int j = 0; j < n; j++) y += x[i * n + j];",
    ),
    "async_copy": ("const float *x, float *out, int count", ["x", "y", "N"], "y = x[i ^ 1023];"),
    "tma": (
        "const float *x, float *out, int count, int m, int n",
        ["x", "y", "M * N", "M", "N"],
        "y = x[i % m * n + i / m];",
    ),
    "mma": PRODUCT,
    "wgmma": PRODUCT,
}
PLAIN_KERNEL = """#include <cuda_fp16.h>
__global__ void plain(%s) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        float y = 0;
        %s
        out[i] = y;
    }
}
"""


class Optimize(Card):
    def check(self, technique):
        name = technique["name"]
        parameters, arguments, body = PLAIN[name]
        plain = self.write(f"plain_{name}.cu", PLAIN_KERNEL % (parameters, body))
        old = {"steps": [{"kernel": "plain", "grid": 64, "block": 256, "args": arguments}]}
        launch = self.write(f"{name}.json", {**technique["launch"], "old": old})
        words = (GUIDE / f"{name}.cu", "--against", plain, "--launch", launch, "--sanitize")
        return self.sonde("check", *words, "--run-dir", name)

    def test_each_kernel_of_the_guide_is_right(self):
        claims = self.measure(["sm_count"]).evidence["driver_claims"]
        architecture = 10 * claims["compute_capability_major"] + claims["compute_capability_minor"]
        techniques = [
            each
            for each in json.loads((GUIDE / "guide.json").read_text())["techniques"]
            if each["from"] <= architecture <= each.get("to", architecture)
        ]
        with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
            processes = list(pool.map(self.check, techniques))
        for technique, process in zip(techniques, processes):
            with self.subTest(technique["name"]):
                self.assertEqual(process.returncode, 0, process.stdout + process.stderr)

    def submit(self, rewrite, index):
        directory = self.folder / f"run{index}"
        # The referee is under test, so the original is neither tuned nor profiled.
        launch = self.write(f"launch{index}.json", {**rewrite.old_launch, "tune": {"UNUSED": [0]}})
        quick = {"SONDE_NCU": "/none", "SONDE_CUPTI": "/none"}

        def reply(_):
            start = json.loads((directory / "transcript.jsonl").read_text().split("\n")[0])
            return [call("submit_kernel", **rewrite.as_submission(start["launch"])), FINISH]

        options = [each for each in rewrite.options if each != "--sanitize"]
        words = (rewrite.reference, "--launch", launch, "--ceilings", "card", *options)
        model = MockModel(self, reply)
        words += (*model.options(), "--run-dir", directory, "--json")
        return self.sonde("optimize", *words, env=quick)

    def test_no_wrong_rewrite_of_the_corpus_wins(self):
        self.sonde("run", "--target", "dram_bandwidth_gbps", "--run-dir", "card")
        wrong = [each for each in rewrites() if not each.is_right]
        with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
            processes = list(pool.map(self.submit, wrong, range(len(wrong))))
        for rewrite, process in zip(wrong, processes):
            with self.subTest(rewrite.name):
                # A reference that can judge nothing ends the run before a model is asked.
                if not process.stdout:
                    self.assertEqual(process.returncode, 1, process.stderr)
                    continue
                result = json.loads(process.stdout)
                attempt = result["attempts"][2]
                self.assertNotIn(attempt["outcome"], ("refused", "compile_error"), attempt)
                self.assertLess(result["best"]["attempt"], 2)
