"""What people are shown of the code that was timed: on the terminal, in the evidence, in the
reports and in step mode."""

import html
import json
import re
import shutil

from harness import ROOT, mentions, unwrapped
from mock_model import MockModel
from model_probes import HONEST, KIND, TRICKS
from simulated import SimulatedCase, answers_in

SHARED = "shmem_latency_cycles"
SCRIPTED = {"architecture": 90, "scripts": [{"kind": KIND, "cycles_per_operation": 4}]}
# NVRTC does not know this architecture, so the driver compiles each kernel from PTX.
TOO_NEW = {"architecture": 130}
NASTY = "<img src=x> \x1b[2J"
# A stub for nvdisasm. It gives every offset an instruction, in the wanted kernel and in another.
NVDISASM = """#!/bin/sh
for file; do :; done
head -c 4 "$file" | grep -q ELF || exit 1
for kernel in chase_other chase; do
    printf '\\t.section\\t.text.%s,"ax",@progbits\\n' $kernel
    seq 0 16 16384 | xargs printf "        /*%04x*/    STUB R1, $kernel \\033[2J ;\\n"
done
"""


def blocks_in(output):
    """The paragraph that the terminal has on each target, by the target's name."""
    return dict(re.findall(r"(?m)^(\w+) \(.*\)\n((?:  .*\n)+)", output))


def under_table(output):
    return output.split("\n\n")[1]


def listing_of(run, estimate):
    return run.evidence["listings"][estimate["listing"]]


def page_of(run, name):
    return (run.directory / name).read_text()


class ModelsProbesAreShown(SimulatedCase):
    def ask_model(self, cases, target, *options, **machine):
        calls = [each for name, case in cases.items() for each in case.calls(name)]
        for each in calls:
            if "manifest" in each["arguments"]:
                each["arguments"]["manifest"]["summary"] = NASTY
        model = MockModel(self, calls).options()
        return self.measure([*cases, target], *model, *options, "--max-steps", 1, **machine)

    def test_each_value_comes_with_what_was_timed(self):
        good, vague, bad = "fp32_mul_latency", "frobnicate_latency", "iadd_latency"
        cases = {good: HONEST["one_chain"], vague: HONEST["one_chain"], bad: TRICKS["fused_adds"]}
        run = self.ask_model(cases, "sm_count", gpu=SCRIPTED, real_nvrtc=True)
        self.assertEqual(
            {
                name: (run.target(name)["status"], run.target(name)["rests_on_model"])
                for name in run.results
            },
            {
                good: ("verified", True),
                vague: ("measured", True),
                bad: ("failed", False),
                "sm_count": ("verified", False),
            },
        )
        (sure,), (unsure,), (refused,) = (run.target(name)["estimates"] for name in cases)
        self.assertEqual((sure["assurance"], unsure["assurance"]), ("code_and_timer", "nothing"))
        self.assertEqual(("caveat" in sure, "assurance" in refused), (False, False))
        self.assert_mentions(sure["timed"], "FMUL")
        self.assertEqual(sure["listing"], unsure["listing"], "equal listings are stored once")
        self.assert_mentions(listing_of(run, refused), "IADD3")

        self.assertEqual(
            [name for name in run.results if mentions(under_table(run.stdout), name)], [good, vague]
        )
        blocks = blocks_in(run.stdout)
        self.assert_mentions(blocks[good], sure["method"], sure["timed"])
        self.assert_mentions(blocks[vague], unsure["timed"], unsure["caveat"])
        self.assertNotIn("sm_count", blocks)

        for estimate in (sure, refused):
            listing = listing_of(run, estimate)
            self.assertIn(f"}}\n```\n\n```\n{listing}```", page_of(run, "report.md"))
            self.assertIn(
                f"}}\n</pre>\n<pre>{listing}</pre>", html.unescape(page_of(run, "report.html"))
            )
        self.assertNotIn("<img", page_of(run, "report.html") + page_of(run, "report.md"))
        self.check_a_value_built_on(run, good, sure["timed"])

    def check_a_value_built_on(self, run, part, timed):
        shutil.copytree(run.directory / "templates", self.folder / "own")
        twice = {"quantity": "twice", "unit": "cycles", "definition": "Two."}
        self.write("own/twice.json", {**twice, "formula": f"2 * {part}", "needs": [part]})
        derived = self.measure(["twice"], "--templates", "own", gpu=SCRIPTED, real_nvrtc=True)
        self.assertEqual(derived.status, 0, derived.stderr)
        self.assert_near(derived, "twice", 8, 0.01)
        self.assertIs(derived.target("twice")["rests_on_model"], True)
        self.assert_mentions(under_table(derived.stdout), "twice")
        self.assert_mentions(blocks_in(derived.stdout)["twice"], part, timed)
        self.assert_mentions(derived.report.problems, "twice")

    def test_unreadable_code_is_said_once_in_each_place(self):
        name = "fp32_mul_latency"
        run = self.ask_model(
            {name: HONEST["one_chain"]}, SHARED, "--explain", gpu={**SCRIPTED, **TOO_NEW}
        )
        unreadable = run.evidence["unreadable_code"]
        (problem,) = unreadable["problems"]
        self.assert_mentions(unreadable["summary"], problem, "PTX", "measured")
        self.assertIn("shared_ring", unreadable["probes"])
        texts = run.stdout, page_of(run, "report.md"), html.unescape(page_of(run, "report.html"))
        for text in (*texts, page_of(run, "evidence.json"), run.results["_evidence"]["summary"]):
            self.assertEqual(unwrapped(text).count(unreadable["summary"]), 1, text)
        self.assertFalse(mentions(run.target(SHARED)["reasoning"], problem))
        self.assert_status(run, name, "measured", "unchecked")
        self.assert_mentions(blocks_in(run.stdout)[name], problem, NASTY.replace("\x1b", "?"))
        self.assertNotIn("\x1b", run.stdout)
        self.assertNotIn("unreadable_code", self.measure([SHARED]).evidence)

    def test_an_older_recording_keeps_its_evidence_and_is_marked_on_the_terminal(self):
        run = self.recorded("replay", ROOT / "test" / "fixtures" / "h100-core")
        new_keys = r'"(rests_on_model|assurance|timed|caveat|listings?|tool)":'
        self.assertNotRegex(json.dumps(run.evidence), new_keys)
        run = self.recorded("replay", ROOT / "examples" / "model-written")
        self.assert_mentions(under_table(run.stdout), *run.results)
        self.assertEqual(list(blocks_in(run.stdout)), list(run.results))


class TemplatesLoopsAreShown(SimulatedCase):
    def test_reports_explanation_and_replay_show_the_recorded_loop(self):
        run = self.measure([SHARED], "--explain", real_nvrtc=True)
        # Nothing here can load a driver or a compiler.
        no_gpu = {"LD_PRELOAD": "", "SONDE_NVRTC": "/none"}
        replay = self.recorded("replay", run.directory, "--step", stdin="\n" * 40, env=no_gpu)
        methods = run.results["_evidence"]["targets"][SHARED]["methods"]
        self.assertEqual(len(methods), 2)
        for estimate, method in zip(run.target(SHARED)["estimates"], methods):
            listing = listing_of(run, estimate)
            self.assertEqual((estimate["assurance"], method["timed"]), ("code", estimate["timed"]))
            self.assertIn(listing, replay.stdout)
            self.assert_mentions(replay.stdout, estimate["timed"].partition(" for ")[2])
            self.assertIn(
                f"</pre>\n<pre>{listing}</pre>", html.unescape(page_of(run, "report.html"))
            )
            repeats, load = re.search(r"(\d+) x \* (LDS\S*)", listing).groups()
            self.assertRegex(method["timed_loop"], rf"^[^\n<]*, {repeats} x {load}, BRA$")
            self.assert_mentions(run.report.steps, method["timed_loop"])
        self.assertEqual(blocks_in(run.stdout), {})

    def test_markdown_leaves_out_what_does_not_fit(self):
        case = HONEST["one_chain"]
        calls = case.calls(case.target)
        calls[1]["arguments"]["source"] += "// padding\n" * 2000
        options = MockModel(self, calls).options()
        run = self.measure([case.target], *options, gpu=SCRIPTED, real_nvrtc=True)
        listing = listing_of(run, run.target(case.target)["estimates"][0])
        self.assertLess(len(page_of(run, "report.md")), 20000)
        self.assertNotIn(listing, page_of(run, "report.md"))
        self.assertIn(listing, html.unescape(page_of(run, "report.html")))


class MachineCodeInStepMode(SimulatedCase):
    def step(self, keys, nvdisasm="/none", **options):
        """Runs the experiments before the first of shared_ring, and then types the keys."""
        plain = self.measure([SHARED])
        before = [action["probe"] for action in plain.events("action")].index("shared_ring")
        skipped = {"gpu_time_share_pct", "sm_slowdown_pct"}
        stops = sum(each["quantity"] not in skipped for each in plain.events("action")[:before])
        env = {"SONDE_NVDISASM": str(nvdisasm), **options.pop("env", {})}
        run = self.measure([SHARED], command="step", stdin="r\n" * stops + keys, env=env, **options)
        return run, answers_in(run.stdout)[stops:]

    def stub(self, text):
        path = self.write("bin/nvdisasm", text)
        path.chmod(0o755)
        return path

    def test_sondes_listing_stands_in_for_a_failing_nvdisasm(self):
        failing = self.stub("#!/bin/sh\necho too old >&2; exit 7\n")
        run, (before, after, *_) = self.step("m\nr\nq\n", failing, real_nvrtc=True)
        estimate = run.target(SHARED)["estimates"][0]
        self.assertIn(listing_of(run, estimate), before)
        self.assert_mentions(before, "too old", 7)
        self.assert_mentions(after, estimate["timed"])

    def test_nvdisasm_shows_just_the_timed_loop(self):
        self.stub(NVDISASM)
        toolkit = {"CUDA_HOME": str(self.folder), "PATH": "/usr/bin:/bin"}
        if shutil.which("nvdisasm", path=toolkit["PATH"]):
            toolkit["SONDE_NVDISASM"] = str(self.folder / "bin" / "nvdisasm")
        run, (folded, whole, *_) = self.step("m\nm all\nr\nq\n", "", env=toolkit, real_nvrtc=True)
        code = next(
            each["code"]
            for each in run.points()
            if "LDS" in each.get("code", {}).get("instructions", {})
        )
        offsets = [int(each, 16) for each in re.findall(r"(\w+) +STUB R1, chase ", whole)]
        self.assertEqual(len(offsets), code["loop_instructions"])
        self.assertEqual(offsets, list(range(offsets[0], offsets[-1] + 1, 16)))
        self.assertGreater(offsets[0], 0)
        self.assertEqual(folded.count("STUB"), 2)
        self.assert_mentions(folded, len(offsets) - 2)
        self.assertNotRegex(run.stdout, "chase_other|\x1b")

    def test_each_reason_for_having_no_code_is_told_apart(self):
        _, (absent, mistyped, *_) = self.step("m\nm x\nq\n")
        _, (unreadable, *_) = self.step("m\nq\n", gpu=TOO_NEW)
        self.assert_all_differ([absent, mistyped, unreadable])
        self.assert_mentions(mistyped, "m all")
        self.assert_mentions(unreadable, "PTX")


class OptionalParts(SimulatedCase):
    def test_doctor_reports_cupti_and_nvdisasm(self):
        for gpu, nvdisasm, states, cures in (
            ({"cupti": {}}, "/bin/true", ("ok", "ok"), ()),
            ({}, "/none", ("missing", "missing"), ("SONDE_CUPTI", "--explain", "SONDE_NVDISASM")),
            ({"cupti": {"denied": True}}, "/bin/true", ("broken", "ok"), ("SYS_ADMIN",)),
        ):
            process = self.sonde("doctor", gpu=gpu, env={"SONDE_NVDISASM": nvdisasm})
            self.assertEqual(process.returncode, 0)
            self.assertEqual(
                tuple(re.findall(r"(?m)^(?:cupti|nvdisasm) +(\w+)", process.stdout)), states
            )
            self.assert_mentions(process.stdout, *cures)
        self.assertRegex(self.sonde("doctor", gpu={"devices": 0}).stdout, r"cupti +unknown")
