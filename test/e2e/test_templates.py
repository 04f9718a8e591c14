"""The skeleton in examples/probe, the layout of the built-in probes, and the pages on both."""

import json
import re

from harness import ROOT, commands_in
from simulated import SimulatedCase

SKELETON = ROOT / "examples" / "probe"
PROBES = ROOT / "templates" / "probes"


def page(name):
    return (ROOT / "docs" / name).read_text()


def first_column(text):
    """Gives the code in the first cell of each row of a page's tables."""
    return set(re.findall(r"(?m)^\| `([^`]+)` \|", text))


class Skeleton(SimulatedCase):
    def test_its_commands_verify_its_quantity(self):
        name = "fp32_add_latency_cycles"
        (self.folder / "examples").symlink_to(SKELETON.parent)
        commands = commands_in((SKELETON / "README.md").read_text())
        plan, measure = (line.split()[1:] for line in commands)
        planned = self.sonde(*plan, "--json")
        self.assertEqual(planned.returncode, 0, planned.stderr)
        (target,) = json.loads(planned.stdout)["targets"]
        self.assertEqual(target["methods"], ["add_counter", "add_reflection"])
        gpu = {"scripts": [{"kind": "fp32_add_chain", "cycles_per_operation": 9}]}
        run = self.recorded(*measure, gpu=gpu, real_nvrtc=True)
        self.assert_near(run, name, 9, 0.01)
        self.assertEqual(run.target(name)["reason"], "timer_agreed")

    def test_the_simulator_names_a_workload_kind_that_it_does_not_know(self):
        manifest = {"workload": {"kind": "no_such_kind"}, "like": "fp64_chain"}
        self.write("own/mine.json", {"probe": "mine", **manifest})
        methods = [{"probe": "mine", "hypothesis": "So."}]
        quantity = {"like": "fp64_latency_cycles", "workloads": None, "methods": methods}
        self.write("own/q.json", {"quantity": "q", **quantity})
        run = self.measure(["q"], "--templates", "own")
        self.assert_flawed(run, "q", "not_run", "no_such_kind")
        self.assert_mentions(run.stderr, "no_such_kind")

    def test_the_tutorials_inheriting_probe_becomes_the_first_method(self):
        (manifest,) = re.findall(
            r'(?s)```json\n(\{\n  "probe": "l2_long_ring".*?)```', page("probes.md")
        )
        self.write("own/long.json", manifest)
        run = self.measure(["l2_latency_cycles"], "--templates", "own")
        self.assert_near(run, "l2_latency_cycles", 230, 0.02)
        self.assertEqual(run.target("l2_latency_cycles")["estimates"][0]["method"], "l2_long_ring")


class Families(SimulatedCase):
    def test_a_manifest_inherits_only_from_a_complete_one_in_its_own_folder(self):
        manifests = {path: json.loads(path.read_text()) for path in PROBES.rglob("*.json")}
        heirs = {path: each["like"] for path, each in manifests.items() if "like" in each}
        self.assertTrue(heirs)
        for path, like in heirs.items():
            parent = path.with_name(f"{like}.json")
            self.assertTrue(parent.exists(), f"{path.name} inherits from another family")
            self.assertNotIn("like", manifests[parent], f"{path.name} inherits through {like}")

    def test_the_readme_lists_every_folder(self):
        listed = first_column((PROBES / "README.md").read_text())
        folders = {f"{path.name}/" for path in PROBES.iterdir() if path.is_dir()}
        self.assertEqual({name for name in listed if name.endswith("/")}, folders)

    def test_the_page_on_quantities_lists_every_reason_and_flaw(self):
        code = "".join(path.read_text() for path in (ROOT / "agent" / "analysis").glob("*.c"))
        for prefix, heading in (("REASON", "Reasons"), ("FLAW", "Flaws")):
            ids = set(re.findall(rf'\[{prefix}_\w+\] = "(\w+)"', code))
            section = page("quantities.md").split(f"\n## {heading}\n")[1].split("\n## ")[0]
            self.assertEqual(first_column(section) - {prefix.lower()}, ids)
