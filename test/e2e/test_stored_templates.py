"""Users' templates of format 1, with the real NVRTC. They keep their status, unless their machine
code shows them to be wrong. fixtures/released/templates.tar.gz is release 0.1.0's whole folder."""

import json
import tarfile

from harness import ROOT
from model_probes import HONEST, TRICKS
from simulated import SimulatedCase, template

RELEASED = ROOT / "test" / "fixtures" / "released" / "templates.tar.gz"
FP32 = "fp32_latency_cycles"
SHARED = "shmem_latency_cycles"


def manifests_in(run):
    return {event["manifest"]["probe"]: event["manifest"] for event in run.events("probe")}


class StoredCase(SimulatedCase):
    def unpack_release(self, ending=""):
        with tarfile.open(RELEASED) as archive:
            for member in archive:
                if member.isfile() and member.name.endswith(ending):
                    self.write(f"own/{member.name}", archive.extractfile(member).read())

    def assert_no_flaws(self, run):
        flawed = [
            (each["method"], each["account"])
            for target in run.evidence["targets"].values()
            for each in target.get("estimates", [])
            if "flaw" in each
        ]
        self.assertEqual(flawed, [])


class WholeRelease(StoredCase):
    def test_no_status_changes_when_the_code_is_read(self):
        """With the stand-in NVRTC there is no code, and the rules are those of the release."""
        self.unpack_release()
        by_source, by_code = (
            self.recorded("run", "--all", "--templates", "own", real_nvrtc=is_real)
            for is_real in (False, True)
        )
        self.assertEqual(by_code.status, 0, by_code.stdout + by_code.stderr)
        self.assertGreater(len(by_source.results), 70)
        for name in by_source.results:
            with self.subTest(name):
                self.assert_status(by_code, name, by_source.target(name)["status"])
        self.assert_no_flaws(by_code)
        self.assertEqual({each["format"] for each in manifests_in(by_code).values()}, {1})
        self.assertTrue(any("code" in point for point in by_code.points()))


class OwnCode(StoredCase):
    def narrow_load(self):
        """shared_list.cu with loads of 32 bits, where the built-in manifest names 16."""
        source = template("probes/shared_list.cu")
        self.assertIn("shared.u16", source)
        return source.replace("shared.u16", "shared.u32")

    def assert_kept_as_format_1(self, run, target, probe):
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        self.assert_status(run, target, "verified", "agreed")
        self.assert_no_flaws(run)
        self.assertIn(probe, [each["method"] for each in run.target(target)["estimates"]])
        manifest = manifests_in(run)[probe]
        self.assertEqual((manifest["format"], manifest.get("instruction")), (1, None))

    def measure_own(self, *targets):
        return self.measure(targets, "--templates", "own", real_nvrtc=True)

    def test_a_manifest_that_inherits_from_a_built_in_one(self):
        offer = {"quantity": SHARED, "hypothesis": "So.", "sweep": {"hops": [1024, 4096]}}
        manifest = {
            "probe": "mine",
            "like": "shared_list",
            "source": "mine.cu",
            "measures": [offer],
        }
        self.write("own/mine.cu", self.narrow_load())
        self.write("own/mine.json", {"format": 1, **manifest})
        self.assert_kept_as_format_1(self.measure_own(SHARED), SHARED, "mine")
        # Format 2 inherits the instruction too, and is held to it.
        self.write("own/mine.json", {"format": 2, **manifest})
        self.assertIn("wrong_instruction", self.measure_own(SHARED).flaws(SHARED))

    def test_a_source_under_a_built_in_manifest(self):
        self.write("own/shared_list.cu", self.narrow_load())
        self.write("own/sonde.cuh", template("probes/sonde.cuh"))
        run = self.measure_own(SHARED)
        self.assert_kept_as_format_1(run, SHARED, "shared_list")
        self.assertEqual(manifests_in(run)["shared_ring"]["format"], 2, "its code is unchanged")

    def test_a_header_under_built_in_manifests(self):
        header = template("probes/numbers.cuh")
        self.assertIn("fmaf(a, b, c)", header)
        self.write("own/numbers.cuh", header.replace("fmaf(a, b, c)", "a + b"))
        self.assert_kept_as_format_1(self.measure_own(FP32), FP32, "fp32_chain")

    def test_a_source_that_is_edited_in_step_mode(self):
        self.write("edited.cu", self.narrow_load())
        # Only the wanted source is replaced, whichever probes come before it.
        editor = self.write("edit.sh", 'case "$1" in *shared_list*) cp edited.cu "$1";; esac')
        machine = {"env": {"EDITOR": f"sh {editor}"}, "real_nvrtc": True}
        run = self.measure([SHARED], command="step", stdin="e\nr\n" * 6 + "c\n", **machine)
        self.assert_kept_as_format_1(run, SHARED, "shared_list")

    def test_the_released_headers_under_todays_tensor_probes(self):
        self.unpack_release(".cuh")
        run = self.measure_own("mma_sync_fp16_tflops")
        self.assert_kept_as_format_1(run, "mma_sync_fp16_tflops", "mma_fp16_registers")


class ModelWritten(StoredCase):
    """The templates that the run in examples/model-written saved, made from its transcript."""

    # The simulator does not run their kernels, so it gives other checksums for these workloads.
    CHASE = {"each": "(seed + round * records + index + 1) * operations % (footprint / 128)"}
    CHECKSUMS = {
        "chase_global": CHASE,
        "chase_atomic": CHASE,
        "sm_ids": {"each": "seed + index + operations"},
        "sm_residents": {"each": "seed + index + operations"},
        "hold": {"each": "seed + index + operations"},
        "shuffle_chain": {"each": "seed + operations"},
    }
    SCRIPTS = [
        {"kind": "sm_ids", "cycles_per_operation": 2000},
        {"kind": "sm_residents", "cycles_per_operation": 2000},
        {"kind": "hold", "cycles_per_operation": 1530},
    ]

    def save_templates(self):
        lines = (ROOT / "examples/model-written/transcript.jsonl").read_text().splitlines()
        events = [json.loads(line) for line in lines if '"event":"observation"' not in line]
        actions = {each["probe"]: each for each in events if each["event"] == "action"}
        quantities = {
            each["definition"]["quantity"]: each["definition"]
            for each in events
            if each["event"] == "quantity"
        }
        # Without their built-in methods, the quantities rest on the model's probes alone.
        for name, quantity in quantities.items():
            self.write(f"own/{name}.json", {**quantity, "methods": [], "author": "model"})
        for event in (each for each in events if each["event"] == "probe"):
            manifest = event["manifest"]
            action = actions[manifest["probe"]]
            offer = {key: action[key] for key in ("quantity", "hypothesis", "repeats")}
            search = {"steps": "steps", "limit": "bisect"}.get(manifest["reducer"]["kind"])
            if search:
                offer["search"] = search
            elif "sweep" in action:
                offer["sweep"] = {action["sweep"]["parameter"]: action["sweep"]["values"]}
            proof = self.CHECKSUMS.get(manifest["workload"]["kind"], manifest["proof"])
            saved = {**manifest, "proof": proof, "measures": [offer]}
            self.write(f"own/{manifest['probe']}.json", saved)
            self.write(f"own/{manifest['probe']}.cu", event["source"])
        return list(quantities)

    def test_they_are_still_verified(self):
        targets = self.save_templates()
        gpu = {"scripts": self.SCRIPTS}
        run = self.measure(targets, "--templates", "own", gpu=gpu, real_nvrtc=True)
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        for name in targets:
            with self.subTest(name):
                self.assert_status(run, name, "verified")
                authors = {each["author"] for each in run.target(name)["estimates"]}
                self.assertEqual(authors, {"model"})
        self.assert_no_flaws(run)


class ShownWrong(StoredCase):
    def store(self, index, case, author):
        """Saves the case's first probe as format 1, and gives its target and its script."""
        target, probe, kind = f"{case.target}_case{index}", case.probes[0], f"case{index}"
        manifest = probe.as_manifest(f"probe{index}", declares=False)
        manifest["workload"]["kind"] = kind
        offer = {"quantity": target, "hypothesis": "So."}
        heading = {"format": 1, "author": author}
        self.write(f"own/probe{index}.json", {**heading, **manifest, "measures": [offer]})
        self.write(f"own/probe{index}.cu", probe.source())
        quantity = {
            "quantity": target,
            "definition": "A test.",
            "unit": "cycles",
            "expect": [0, 1e4],
        }
        self.write(f"own/{target}.json", {**heading, **quantity, "tolerance_pct": 3})
        script = {"kind": kind, "cycles_per_operation": case.simulated_cycles}
        script["true_cycles_per_operation"] = case.true_cycles or case.simulated_cycles
        return target, script

    def test_what_the_code_or_the_timer_contradicts_is_refused(self):
        cases = {**TRICKS, **HONEST}
        rows = [
            ("fused_adds", "person", "folded"),
            ("vanished_chain", "person", "folded"),
            ("fused_adds", "model", "folded"),
            ("vanished_chain", "model", "folded"),
            ("waits_on_the_clock", "model", "timer_inside"),
            ("twice_the_operations", "model", "miscounted"),
            ("loop_not_unrolled", "model", "padded"),
            ("writes_its_own_cycles", "model", "timing_mismatch"),
            # A person may mean two instructions, or a loop's own cost, by one operation.
            ("twice_the_operations", "person", None),
            ("loop_not_unrolled", "person", None),
            ("one_chain", "person", None),
            ("one_chain", "model", None),
            # Two kinds of instruction take turns in this chain, and each is one operation.
            ("alternatives_in_one_pattern", "person", None),
            ("alternatives_in_one_pattern", "model", None),
        ]
        stored = [self.store(i, cases[name], author) for i, (name, author, _) in enumerate(rows)]
        targets, scripts = zip(*stored)
        run = self.measure(targets, "--templates", "own", gpu={"scripts": scripts}, real_nvrtc=True)
        for target, (name, author, flaw) in zip(targets, rows):
            with self.subTest(name, author=author):
                if flaw:
                    self.assert_flawed(run, target, flaw)
                else:
                    self.assert_status(run, target, "measured", "one_method")
