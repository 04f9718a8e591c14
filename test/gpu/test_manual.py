"""Installs sonde, and runs the commands of its manual on a real GPU just as they are printed."""

import re
import shutil
import subprocess
import unittest

from card import Card
from harness import BUILD, ROOT, Run, commands_in
from mock_model import MockModel, call


class Manual(Card):
    def setUp(self):
        super().setUp()
        self.variables = self.environment()
        self.variables["PATH"] = f"{self.folder}/local/bin:{self.variables['PATH']}"
        where = f"BUILD={BUILD.relative_to(ROOT)} PREFIX={self.folder}/local"
        self.type(f"make -C '{ROOT}' install {where}")
        self.manual = self.folder / "local/share/doc/sonde"

    def type(self, line, keys=""):
        process = subprocess.run(
            ["bash", "-c", line],
            cwd=self.folder,
            env=self.variables,
            input=keys,
            capture_output=True,
            text=True,
            timeout=self.patience_s,
            check=False,
        )
        self.assertEqual(process.returncode, 0, f"{line}\n{process.stdout}{process.stderr}")
        return process

    def latest(self, process):
        directory = max(
            (self.folder / "sonde-runs").iterdir(), key=lambda each: each.stat().st_mtime
        )
        return Run(process, directory, self.folder / "results.json")

    def make_a_program_and_its_reports(self):
        (self.folder / "examples").symlink_to(self.manual / "examples")
        for line in commands_in((self.manual / "docs/diagnosis.md").read_text(), "nvcc|ncu"):
            self.type(line)
        self.write("my_program", "#!/bin/sh\nexec ./kernels bank_conflicts\n").chmod(0o755)
        self.type("ncu --import report.ncu-rep --page raw --csv | tee before.csv >after.csv")

    @unittest.skipUnless(shutil.which("ncu") and shutil.which("nvcc"), "it needs ncu and nvcc")
    def test_the_readme(self):
        page = (self.manual / "README.md").read_text()
        self.write("spec.json", re.search(r'\{"targets":.*?\}', page)[0])
        self.make_a_program_and_its_reports()
        for name in ("new.cu", "old.cu", "k.cu"):
            self.write(name, '#include "examples/kernels/bank_conflicts.cu"\n')
        shutil.copy(
            self.manual / "examples/kernels/bank_conflicts.json", self.folder / "launch.json"
        )
        server = MockModel(self, [call("finish", reason="Nothing is left.")])
        self.variables["BASE_URL"] = server.url
        said = {}
        # Building a PyTorch extension takes minutes, and make test-pytorch covers that command.
        for line in (each for each in commands_in(page) if "--reference" not in each):
            process = self.type(line, "r\nc\n")
            said[line.split()[1]] = process.stdout
            if re.fullmatch(r"sonde (run|step) spec.json", line):
                for name in ("num_sms", "dram_latency_ns"):
                    self.assert_status(self.latest(process), name, "verified")
        self.assertEqual(len(server.requests), 1)
        self.assertIn("fma.rn.f32", said["instructions"])
        self.assertRegex(said["ask"], r"\d cycles")
        self.assertIn("__global__", said["step"])
        self.assertRegex(said["profile"], r":\n.*:13\b.*\n.*=\s+tile\[threadIdx.x\]")
        self.assertIn("bank_conflicts", said["diagnose"])
        self.assertIn("bank_conflicts_slow", said["diff"])

    def test_the_page_on_probes(self):
        for line in self.write_the_worked_example(self.manual):
            process = self.type(line)
        self.assert_status(self.latest(process), "round_trip_cycles", "measured")
        self.assertTrue(10 < self.latest(process).results["round_trip_cycles"] < 100)
