"""How a user makes templates of their own: `sonde show`, and the folders of --templates."""

import json
import shutil

from harness import ROOT, mentions, template_file
from simulated import SimulatedCase, template

SHARED = "shmem_latency_cycles"


class Show(SimulatedCase):
    def shown(self, *arguments):
        process = self.sonde("show", *arguments)
        self.assertEqual(process.returncode, 0, process.stderr)
        return process.stdout

    def refusal(self, *arguments):
        process = self.sonde("show", *arguments)
        self.assertEqual((process.returncode, process.stdout), (2, ""))
        return process.stderr

    def test_a_manifest_is_printed_with_what_it_inherits(self):
        own = template("probes/fp64_chain.json")
        self.assertIn("like", own)
        self.assertNotIn("steps", own)
        whole = json.loads(self.shown("fp64_chain"))
        self.assertNotIn("like", whole)
        self.assertEqual((whole["probe"], whole["summary"]), ("fp64_chain", own["summary"]))
        # Objects are merged key by key: the kind is its own, and the operations are inherited.
        self.assertEqual(whole["workload"], {"kind": "fp64_chain", "operations": "steps"})
        run = self.measure(["fp64_latency_cycles"])
        self.assertIn(whole, [event["manifest"] for event in run.events("probe")])

    def test_what_is_printed_can_be_saved_as_a_template(self):
        manifest = json.loads(self.shown("fp64_chain"))
        self.write("own/mine.json", {**manifest, "probe": "mine", "source": "mine.cu"})
        source = self.write("own/mine.cu", self.shown("fp64_chain", "--source")).read_text()
        quantity = json.loads(self.shown("fp64_latency_cycles"))
        self.assertNotIn("like", quantity)
        methods = [{"probe": "mine", "hypothesis": "So."}]
        self.write("own/q.json", {**quantity, "quantity": "q", "names": [], "methods": methods})
        run = self.measure(["q"], "--templates", "own", real_nvrtc=True)
        self.assert_near(run, "q", 11, 0.01, "verified", "timer_agreed")
        self.assertIn(source, [event["source"] for event in run.events("probe")])

    def test_sources_and_headers_are_printed_as_they_are(self):
        source = json.loads(self.shown("fp64_chain"))["source"]
        self.assertEqual(self.shown("fp64_chain", "--source"), template(f"probes/{source}"))
        self.assertEqual(self.shown("sonde.cuh"), template("probes/sonde.cuh"))

    def test_a_source_is_found_even_if_no_probe_has_its_name(self):
        self.assert_mentions(self.refusal("count_up"), "count_up.cu")
        self.assertEqual(self.shown("count_up.cu"), template("probes/count_up.cu"))

    def test_a_name_may_be_spelled_like_a_file(self):
        manifest = self.shown("sm_ids")
        path = template_file("probes/sm_ids.json").relative_to(ROOT)
        for words in (["sm_ids.json"], [path], ["SM-IDS"], ["sm_ids", "--json"]):
            self.assertEqual(self.shown(*words), manifest, words)
        self.assertEqual(self.shown("sm_ids.cu"), template("probes/sm_ids.cu"))
        self.assertEqual(self.shown("quantities/sm_count.json"), self.shown("sm_count"))
        self.assertEqual(self.shown(template_file("probes/sonde.cuh")), self.shown("sonde.cuh"))

    def test_a_users_template_is_shown_too(self):
        self.write("own/p.json", {"probe": "Mine", "like": "sm_ids", "summary": "mine"})
        whole = json.loads(self.shown("Mine", "--templates", "own"))
        self.assertEqual(whole["steps"], json.loads(self.shown("sm_ids"))["steps"])
        self.assertEqual((whole["probe"], whole["summary"]), ("Mine", "mine"))
        self.refusal("Mine")

    def test_a_near_miss_gets_a_suggestion(self):
        self.assert_mentions(self.refusal("fp64_chian"), "fp64_chian", "fp64_chain")
        self.assert_mentions(self.refusal("sm_cuont"), "sm_cuont", "sm_count")
        self.assert_mentions(self.refusal("xyzzy"), "xyzzy", "sonde list")

    def test_what_cannot_be_shown(self):
        self.assert_mentions(self.refusal(), "NAME")
        self.assert_mentions(self.refusal("sm_count", "--source"), "sm_count")
        self.assert_mentions(self.refusal("sm_ids", "--source", "--json"), "--json")
        self.assert_mentions(self.refusal("sonde.cuh", "--json"), "--json")


class Folders(SimulatedCase):
    def test_a_copy_of_the_whole_templates_folder_loads(self):
        shutil.copytree(ROOT / "templates", self.folder / "own")
        process = self.sonde("list", "--json", "--templates", "own")
        self.assertEqual(process.returncode, 0, process.stderr)
        self.assertEqual(process.stdout, self.sonde("list", "--json").stdout)

    def test_an_edit_inside_a_family_folder_of_a_copy_is_used(self):
        for folder in ("probes", "quantities"):
            shutil.copytree(ROOT / "templates" / folder, self.folder / "own" / folder)
        (path,) = self.folder.glob("own/probes/*/shared_list.cu")
        path.write_text(path.read_text() + "// My edit.\n")
        run = self.measure([SHARED], "--templates", "own")
        self.assert_right(run)
        sources = {event["manifest"]["probe"]: event["source"] for event in run.events("probe")}
        self.assertEqual(sources["shared_list"], path.read_text())
        self.assertNotIn("own/probes/", run.stderr, "no folder of the copy is left unread")

    def test_another_subfolder_is_not_read_and_is_named(self):
        self.write("own/probes/mine.json", {"probe": "mine", "like": "sm_ids"})
        self.write("own/probes/backup/shared_list.cu", "// An old copy.\n")
        self.write("own/probes/backup/broken.json", "{")
        self.write("own/probes/.git/broken.json", "{")
        run = self.measure([SHARED], "--templates", "own", "--quiet")
        self.assert_right(run)
        self.assertEqual({each["author"] for each in run.target(SHARED)["estimates"]}, {"template"})
        self.assert_mentions(run.stderr, "own/probes/backup", "--templates")
        self.assertNotIn(".git", run.stderr)

    def test_what_replaces_a_built_in_file_is_named(self):
        self.write("own/new.json", {"probe": "new_probe", "like": "sm_ids"})
        self.assertEqual(self.sonde("list", "--templates", "own").stderr, "")
        for path in ("probes/chain.cuh", "probes/sm_ids.cu", "quantities/warp_size.json"):
            self.write(f"own/{path}", template(path))
        process = self.sonde("list", "--json", "--templates", "own")
        self.assertEqual(process.returncode, 0)
        self.assertIn("quantities", json.loads(process.stdout))
        self.assert_mentions(process.stderr, "own", "chain.cuh", "sm_ids.cu", "warp_size")
        self.assertFalse(mentions(process.stderr, "new_probe"))


class DerivedQuantities(SimulatedCase):
    # Each of these comes to 92 on the simulated GPU's 46 SMs.
    FORMULA = {"needs": ["sm_count"], "formula": "2 * sm_count"}
    HIGHEST = {"highest_of": ["twice", "sm_count"]}
    REPORTED = {"reported": {"by": [{"source": "driver", "name": "multiprocessor_count"}]}}

    def define(self, name, **keys):
        quantity = {"quantity": name, "definition": "A count.", "unit": "count", **keys}
        self.write(f"own/{name}.json", quantity)

    def test_their_checks_apply(self):
        self.define("twice", **self.FORMULA)
        for kind in (self.FORMULA, self.HIGHEST):
            for rule, holds in (
                ("value > sm_count", True),
                ("value < sm_count", False),
                ("value < mhz / 10", True),  # the simulated clock is 1530 MHz
                ("value < mhz / 20", False),
                ("value < l2_partitions", True),  # skipped, since this run does not measure that
            ):
                with self.subTest(kind=kind, rule=rule):
                    self.define("mine", **kind, checks=[{"holds": rule, "why": "my reason"}])
                    run = self.measure(["mine"], "--templates", "own")
                    if holds:
                        self.assert_near(run, "mine", 92, 0, "verified", "derived")
                        continue
                    self.assertEqual((run.status, run.results), (1, {"mine": None}))
                    self.assert_status(run, "mine", "failed", "physical_check")
                    self.assert_mentions(run.target("mine")["reasoning"], "my reason", 92)
                    self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)

    def test_checks_are_inherited_only_from_a_derived_quantity(self):
        parent = json.loads(self.sonde("show", "fp32_latency_cycles").stdout)
        self.assertTrue(parent["checks"], "the parent has checks that a small value fails")
        small = {"needs": ["sm_count"], "formula": "sm_count / 1000"}
        self.define("mine", like="fp32_latency_cycles", **small)
        run = self.measure(["mine"], "--templates", "own")
        self.assert_near(run, "mine", 0.046, 0, "verified", "derived")
        self.define("twice", **self.FORMULA, checks=[{"holds": "value > 1", "why": "my reason"}])
        self.define("mine", like="twice", **small)
        run = self.measure(["mine"], "--templates", "own")
        self.assert_status(run, "mine", "failed", "physical_check")

    def test_unusable_checks_are_ignored_with_a_warning(self):
        broken = {"holds": "value < 0", "why": "my reason"}
        for checks in (
            ["value > 0"],
            "value > 0",
            [broken, {"holds": "value >", "why": "my reason"}],
            [{"holds": "value < no_such_quantity", "why": "my reason"}],
        ):
            with self.subTest(checks):
                self.define("mine", **self.FORMULA, checks=checks)
                run = self.measure(["mine"], "--templates", "own", "--quiet")
                self.assert_near(run, "mine", 92, 0, "verified", "derived")
                self.assert_mentions(run.stderr, "own/mine.json", '"checks"')
                again = self.recorded("replay", run.directory)
                self.assertEqual((again.status, again.results), (0, {"mine": 92}))

    def test_checks_that_analysis_3_recorded_do_not_apply(self):
        self.define("mine", **self.FORMULA)
        events = self.measure(["mine"], "--templates", "own").events()
        events[0]["analysis"] = 3
        definitions = [event["definition"] for event in events if event["event"] == "quantity"]
        (mine,) = (each for each in definitions if each["quantity"] == "mine")
        mine["checks"] = [{"holds": "value < 0", "why": "my reason"}]
        lines = [json.dumps(event) + "\n" for event in events]
        whole = self.write("whole.jsonl", "".join(lines))
        for options in ([], ["--live"]):
            run = self.recorded("replay", whole, *options)
            self.assertEqual((run.status, run.results), (0, {"mine": 92}), options)
        first = [event["event"] for event in events].index("conclusion")
        self.write("cut/transcript.jsonl", "".join(lines[:first]))
        self.assertEqual(self.sonde("resume", "cut").returncode, 0)
        self.assertEqual(json.loads((self.folder / "cut/results.json").read_text()), {"mine": 92})

    def test_a_key_of_another_kind_of_quantity_gets_a_warning(self):
        self.define("twice", **self.FORMULA)
        check = [{"holds": "value > 0", "why": "my reason"}]
        for kind, foreign in (
            (self.FORMULA, {"tolerance_pct": 2, "preconditions": check}),
            (self.HIGHEST, {"cross_checks": check}),
            (self.REPORTED, {"checks": check}),
        ):
            with self.subTest(kind):
                self.define("mine", **kind)
                self.assertEqual(self.sonde("list", "--templates", "own").stderr, "")
                self.define("mine", **kind, **foreign)
                process = self.sonde("list", "--templates", "own", "--quiet")
                self.assertEqual(process.returncode, 0, "such a file loaded in the first release")
                named = [key for key in (*kind, *foreign) if f'"{key}"' in process.stderr]
                self.assertEqual(named, list(foreign))
                self.assert_mentions(process.stderr, "own/mine.json")
