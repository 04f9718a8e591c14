"""A method that cannot be run as its quantity describes it leaves one note, which names it."""

import json
import shutil

from harness import Run
from simulated import SimulatedCase, template

QUANTITY = "my_latency_cycles"
FIRST_METHOD = {"probe": "fp32_chain", "hypothesis": "Each step waits for the one before."}
SECOND_METHOD = {
    "probe": "my_leapfrog",
    "hypothesis": "Each further step adds the same wait.",
    "sweep": {"steps": [4096, 32768]},
}


class DroppedMethods(SimulatedCase):
    def write_quantity(self, *methods):
        quantity = {**template("quantities/fp32_latency_cycles.json"), "quantity": QUANTITY}
        del quantity["names"]
        self.write(f"own/{QUANTITY}.quantity.json", {**quantity, "methods": list(methods)})

    def write_probe(self, **changes):
        manifest = {"format": 1, "probe": "my_leapfrog", "like": "fp32_leapfrog", **changes}
        self.write("own/my_leapfrog.json", manifest)

    def measure_own(self):
        return self.measure([QUANTITY], "--templates", "own")

    def cut_before(self, run, is_first_lost):
        """Leaves the transcript as a kill just before that event would."""
        events = run.events()
        kept = events[: next(i for i, event in enumerate(events) if is_first_lost(event))]
        lines = "".join(json.dumps(event) + "\n" for event in kept)
        (run.directory / "transcript.jsonl").write_text(lines)

    def run_until_the_second_probe(self):
        self.write_quantity(FIRST_METHOD, SECOND_METHOD)
        run = self.measure_own()
        self.assert_status(run, QUANTITY, "verified")
        self.assertEqual(run.events("note"), [])
        self.cut_before(run, lambda event: event.get("manifest", {}).get("probe") == "my_leapfrog")
        return run

    def resume(self, run):
        return Run(self.sonde("resume", run.directory), run.directory, run.output)

    def assert_one_note(self, run, note_id, *names):
        notes = run.events("note")
        self.assertEqual([note["id"] for note in notes], [note_id], run.stderr)
        for name in names:
            self.assertIn(name, notes[0]["text"])
        self.assertEqual(run.evidence["notes"], [notes[0]["text"]])

    def assert_left_out(self, run, note_id, *names):
        self.assert_status(run, QUANTITY, "measured")
        self.assertEqual(run.actions("my_leapfrog"), [])
        self.assert_one_note(run, note_id, "my_leapfrog", *names)

    def test_a_probe_that_is_gone_on_resume(self):
        self.write_probe()
        run = self.run_until_the_second_probe()
        shutil.rmtree(self.folder / "own")
        resumed = self.resume(run)
        self.assert_left_out(resumed, "probe_missing", QUANTITY)
        self.assertIn("my_leapfrog", resumed.stderr)

        self.cut_before(
            resumed, lambda e: (e["event"], e.get("quantity")) == ("conclusion", QUANTITY)
        )
        again = self.resume(resumed)
        self.assertEqual(len(again.events("resume")), 2)
        self.assert_left_out(again, "probe_missing", QUANTITY)

    def test_a_probe_that_is_still_there_on_resume_needs_no_note(self):
        self.write_probe()
        resumed = self.resume(self.run_until_the_second_probe())
        self.assert_status(resumed, QUANTITY, "verified")
        self.assertEqual(resumed.events("note"), [])

    def test_a_probe_that_has_lost_the_parameter_that_its_method_sweeps(self):
        self.write_probe()
        run = self.run_until_the_second_probe()
        self.write_quantity(FIRST_METHOD)
        self.write_probe(
            parameters={"steps": None, "turns": {"default": 4096}},
            work_parameter="turns",
            workload={"operations": "turns"},
        )
        self.assert_left_out(self.resume(run), "method_mismatch", QUANTITY, "steps")

    def test_a_probe_whose_recorded_header_includes_one_that_is_gone(self):
        source = template("probes/" + template("probes/fp32_leapfrog.json")["source"])
        self.write_probe(source="my_leapfrog.cu")
        self.write("own/my_leapfrog.cu", '#include "outer.cuh"\n' + source)
        self.write("own/outer.cuh", '#include "inner.cuh"\n')
        self.write("own/inner.cuh", "\n")
        run = self.run_until_the_second_probe()
        self.cut_before(run, lambda event: event.get("name") == "inner.cuh")
        self.assertIn("outer.cuh", [header["name"] for header in run.events("header")])
        self.write("own/outer.cuh", "\n")
        (self.folder / "own" / "inner.cuh").unlink()
        self.assert_left_out(self.resume(run), "probe_unusable", "inner.cuh")

    def test_a_formula_that_cannot_be_evaluated(self):
        for formula in ("1024 * l2_cache_size_kb", "1024 / (sm_count - sm_count)"):
            with self.subTest(formula):
                # One repeat is never stable, so the formula is met in several experiments.
                self.write_quantity(
                    {**FIRST_METHOD, "repeats": 1, "parameters": {"steps": formula}}
                )
                run = self.measure_own()
                self.assert_status(run, QUANTITY, "measured")
                parameters = [action["parameters"] for action in run.actions("fp32_chain")]
                self.assertEqual(parameters, [{}, {}])
                self.assert_one_note(
                    run, "formula_ignored", QUANTITY, "fp32_chain", "steps", formula
                )
