"""sonde profile on a real GPU, with the real ncu."""

import importlib.util
import json
import shutil
import struct
import subprocess
import sys
import unittest

from card import Card
from harness import FAULTY_LINES, ROOT, SONDE

EXAMPLES = ROOT / "examples" / "kernels"
LAUNCHABLE = [name for name in FAULTY_LINES if (EXAMPLES / f"{name}.json").exists()]
TORCH = """import torch
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
for _ in range(20):
    {work}
torch.cuda.synchronize()
"""
# A training step with an odd vocabulary. With a second argument it prints each kernel's share.
TRAINING = """import sys, torch
from torch import nn
with torch.device("cuda"):
    layers = nn.Embedding(30001, 512), nn.Linear(512, 512), nn.GELU(), nn.Linear(512, 30001)
    net, ids = nn.Sequential(*layers).bfloat16(), torch.randint(30001, (4096,))
optimizer = torch.optim.AdamW(net.parameters(), capturable=True)
def loss():
    return nn.functional.cross_entropy(net(ids).float(), ids)
if sys.argv[1] == "compile":
    loss = torch.compile(loss)
def step():
    optimizer.zero_grad()
    loss().backward()
    optimizer.step()
if sys.argv[1] == "graph":
    with torch.cuda.stream(torch.cuda.Stream()):
        step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    step = graph.replay
for _ in range(4):
    step()
if sys.argv[2:]:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as seen:
        step()
        torch.cuda.synchronize()
    times = [each.device_time_total for each in seen.key_averages() if "Mem" not in each.key[:3]]
    print(sorted((100 * each / sum(times) for each in times), reverse=True))
"""


@unittest.skipUnless(shutil.which("ncu"), "ncu is not installed")
class Profiles(Card):
    def profile(self, *arguments, status=0, **more):
        self.runs += 1
        self.directory = self.folder / f"profile{self.runs}"
        process = self.sonde("profile", "--json", "--run-dir", self.directory, *arguments, **more)
        self.assertEqual(process.returncode, status, process.stderr)
        self.keep(self, f"{self.id()}-{self.runs}")
        return json.loads(process.stdout)

    def example(self, name, *arguments, **more):
        launch = json.loads((EXAMPLES / f"{name}.json").read_text())
        slow = self.write("slow.json", {**launch, **launch.get("old", {})})
        return self.profile(EXAMPLES / f"{name}.cu", "--launch", slow, *arguments, **more)

    def test_the_hottest_line_is_the_faulty_one(self):
        for name in LAUNCHABLE:
            with self.subTest(name):
                (launch,) = self.example(name)["launches"]
                hottest = launch["hot_lines"][0]
                self.assertEqual(launch["findings"][0]["id"], name)
                self.assertTrue(FAULTY_LINES[name] in hottest["text"], hottest)

    def test_cuptis_counters_give_the_same_first_finding(self):
        for name in LAUNCHABLE:
            with self.subTest(name):
                profile = self.example(name, "--no-lines")
                self.assertEqual(profile["counters_from"], "cupti")
                self.assertEqual(profile["launches"][0]["findings"][0]["id"], name)

    def test_an_imbalanced_kernel_shows_its_tail(self):
        (launch,) = self.example("imbalance")["launches"]
        tail = launch["timeline"]["tail"]
        self.assertEqual(tail["finding"], "imbalance")
        self.assertTrue(tail["share_pct"] > 50 and 0 < tail["active_pct"] < 30, tail)
        self.assertGreater(max(launch["timeline"]["rows"]["active"]["pct"]), 90)

    def test_without_counters(self):
        profile = self.example("bank_conflicts", env={"SONDE_NCU": "/none"})
        self.assertTrue(10 < profile["launches"][0]["roofline"]["share_of_roof_pct"] < 100)

    def test_a_twin_is_proved_and_a_wrong_one_is_not(self):
        source, launch = EXAMPLES / "bank_conflicts.cu", EXAMPLES / "bank_conflicts.json"
        options = ("--launch", launch, "--against", source, "-I", EXAMPLES)
        change = self.profile(source, *options)["against"]
        self.assertTrue(change["correct"] and change["speedup"] > 1.3, change["summary"])
        self.assertEqual(change["diff"]["pairs"][0]["fixed"], ["bank_conflicts"])
        untransposed = source.read_text().replace(
            "[threadIdx.x][threadIdx.y + i]", "[threadIdx.y + i][threadIdx.x]"
        )
        change = self.profile(self.write("wrong.cu", untransposed), *options, status=1)["against"]
        self.assertTrue(not change["correct"] and change["speedup"] > 1.3, change["summary"])

    def far_worker(self, first=":"):
        """Returns the options for a worker in another directory, which runs `first` beforehand."""
        self.write("link", f"{first}; mkdir -p far; cd far; exec '{SONDE}' worker")
        return ("--worker", "sh link")

    def test_a_kernel_through_a_worker_that_sees_none_of_its_files(self):
        for name in ("bank_conflicts.cu", "common.cuh"):
            self.write(f"src/{name}", (EXAMPLES / name).read_text())
        side = 4096
        header = repr({"descr": "<f4", "fortran_order": False, "shape": (side, side)}).encode()
        data = struct.pack("<f", 0.5) * side * side
        self.write("in.npy", b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data)
        launch = ("--kernel", "slow", "--grid", "128,128", "--block", "32,4")
        arguments = ("--arg", "in.npy", "--arg", f"[{side},{side}]", "--arg", side)
        worker = self.far_worker("rm -r src")
        profile = self.profile("src/bank_conflicts.cu", *launch, *arguments, *worker)
        self.assertIsNone(profile["problem"], profile["message"])
        (launch,) = profile["launches"]
        self.assertEqual(launch["findings"][0]["id"], "bank_conflicts")
        again = self.sonde("diagnose", "--json", self.directory / "report.ncu-rep")
        self.assertEqual(json.loads(again.stdout)["launches"][0]["findings"], launch["findings"])
        self.assertIn("--source-folders", profile["ncu_commands"][0])
        lines = [line["text"] for line in launch["hot_lines"]]
        self.assertTrue(any(FAULTY_LINES["bank_conflicts"] in line for line in lines), lines)

    @unittest.skipUnless(shutil.which("nvcc"), "nvcc is not installed")
    def test_a_program_through_a_worker(self):
        (self.folder / "far").mkdir()
        build = ["nvcc", "-O3", "-lineinfo", "-arch=native", EXAMPLES / "main.cu", "-o", "far/app"]
        subprocess.run(build, cwd=self.folder, check=True)
        profile = self.profile(*self.far_worker(), "--top", 1, "--", "./app", "bank_conflicts")
        self.assertEqual(profile["launches"][0]["findings"][0]["id"], "bank_conflicts")
        again = self.sonde("diagnose", "--json", self.directory / "report.ncu-rep")
        self.assertEqual(json.loads(again.stdout)["launches"], profile["launches"])

    @unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
    def test_pytorch(self):
        for work, limit, metric in (
            ("a @ a", "compute_bound", "pipe_tensor"),
            ("a + a", "dram_bound", "dram_"),
        ):
            script = self.write("work.py", TORCH.format(work=work))
            launch = self.profile("--top", 1, "--", sys.executable, script)["launches"][0]
            self.assertEqual(launch["findings"][0]["id"], limit)
            self.assertIn(metric, launch["findings"][0]["evidence"][0]["metric"])

    @unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
    def test_a_training_step_has_the_shares_of_pytorchs_profiler(self):
        script = self.write("train.py", TRAINING)
        for mode in ("eager", "compile", "graph"):
            with self.subTest(mode):
                command = [sys.executable, script, mode]
                truth = json.loads(
                    subprocess.check_output([*command, "shares"], env=self.environment())
                )
                profile = self.profile("--top", 1, "--", *command)
                self.assertEqual(profile["timed_by"], "cupti")
                totals = [kernel["total_ns"] for kernel in profile["kernels"]]
                for total, share in zip(totals[:3], truth):
                    self.assertAlmostEqual(100 * total / sum(totals), share, delta=2)
                advice, cure = profile["launches"][0]["library"]["advice"], "pad"
                # torch.compile pads by itself, at too little cost here for advice. What it leaves
                # is the optimizer's many kernels.
                if mode == "compile":
                    advice, cure = profile["further_advice"], "fused_optimizer"
                self.assertIn(cure, [each["id"] for each in advice])
