"""sonde tune on a real GPU, with kernels that really are wrong, fault and overstay."""

import json

from card import Card
from harness import ROOT

MODES = """
__global__ void scale(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = in[i];
    static_assert(MODE != 1, "mode 1");
    if (MODE == 2 && i == n - 1) x = 0.5f;
    if (MODE == 3) out[i + (1ll << 40)] = x;
    if (MODE == 4) for (long long start = clock64(); clock64() - start < 4000000000ll;) {}
    if (MODE == 5) x = fminf(x, 2);  // It is right on the timed inputs.
    if (MODE == 0) __nanosleep(20000);
    if (MODE == 6) __nanosleep(4000);
    out[i] = 2 * x;
}
"""
LAUNCH = ("--let", "N=1000000", "--grid", "(N+255)/256", "--block", 256)
ARGUMENTS = ("--arg", "[N]", "--arg", "out:[N]", "--arg", "N")


class Tune(Card):
    def tune(self, *words):
        process = self.sonde("tune", *words, "--json")
        self.assertEqual(process.returncode, 0, process.stderr)
        return json.loads(process.stdout)

    def test_only_a_right_configuration_wins(self):
        file = self.write("modes.cu", MODES)
        modes = ("-D", "MODE=0,1,2,3,4,5,6", "-D", "UNUSED=0,1", "--kernel-timeout", 0.5)
        result = self.tune(file, *LAUNCH, *ARGUMENTS, *modes)
        outcomes = ["ok", "compile_error", "wrong", "fault", "timeout", "wrong", "ok"]
        for each in result["results"]:
            self.assertEqual(each["outcome"], outcomes[each["parameters"]["MODE"]], each)
        self.assertEqual(result["best"]["parameters"]["MODE"], 6)
        self.assertEqual(sum(each["same_as"] is not None for each in result["results"]), 6)
        self.assertIn(result["check"]["sanitizer"], ("clean", "could_not_run"))

    def test_the_launch_of_a_kernel_with_no_macros(self):
        file = self.write("modes.cu", MODES)
        tiny_blocks = ("--let", "N=16000000", "--grid", "(N+31)/32", "--block", 32, "-DMODE=7")
        result = self.tune(file, *tiny_blocks, *ARGUMENTS, "--tries", 40, "--no-sanitize")
        self.assertEqual(result["outcomes"]["ok"], 40)
        self.assertGreaterEqual(result["best"]["parameters"]["SONDE_BLOCK_X"], 128)
        self.assertGreater(result["speedup"], 2)

    def test_the_examples_get_faster_and_stay_under_the_roofs(self):
        for kernel in sorted((ROOT / "examples" / "tuning").glob("*.cu")):
            with self.subTest(kernel.name):
                launch = ("--launch", kernel.with_suffix(".json"))
                result = self.tune(kernel, *launch, "--tries", 40, "--no-sanitize")
                self.assertEqual(result["outcomes"]["ok"], 40, result["results"][-1])
                self.assertGreater(result["speedup"], 1.2)
                self.assertTrue(25 < result["roof"]["share_pct"] < 110, result["roof"])
