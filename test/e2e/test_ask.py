"""`sonde ask`, and what a model may take a target's name to mean.

test/unit/question_test.c covers which quantity each wording of a question means."""

import json
import re
import shlex

from harness import Run, mentions
from mock_model import MockModel, call, conclude, run_probe
from model_probes import HONEST, KIND
from simulated import HOSTILE_3090, SimulatedCase

VOTE_QUESTION = "How long does a warp vote take?"
VOTE = "warp_vote_latency"
SHARED = "shmem_latency_cycles"
NO_GPU = {"devices": 0}


def machine_for(case):
    script = {"kind": KIND, "cycles_per_operation": case.simulated_cycles}
    return {"architecture": 90, "scripts": [script]}


def calls_for(case, question, declares=True, **mapping):
    """The case's calls, for a target that is a question."""
    calls = case.calls(case.target, declares)
    calls[0]["arguments"].update(target=question, **mapping)
    return calls


def as_reply(calls):
    """The calls as a person would save them for --provider file."""
    return "".join(f"```json\n{json.dumps(each)}\n```\n" for each in calls)


class AskCase(SimulatedCase):
    def ask(self, *words, **options):
        self.runs += 1
        directory = self.folder / f"run{self.runs}"
        process = self.sonde("ask", "--run-dir", directory, *words, **options)
        return Run(process, directory, directory / "results.json")

    def answer(self, *words, status=0, **options):
        run = self.ask("--json", *words, **options)
        self.assertEqual(run.status, status, run.stdout + run.stderr)
        return json.loads(run.stdout)

    def assert_refused(self, run, *parts):
        self.assertEqual((run.status, run.stdout), (2, ""), run.stderr)
        self.assertFalse(run.directory.exists())
        self.assert_mentions(run.stderr, *parts)


class CatalogueQuestions(AskCase):
    def test_no_model_is_called_and_no_results_file_is_replaced(self):
        kept, server = self.write("results.json", {"earlier": 1}), MockModel(self)
        question = "what's the L2 latency in ns?"
        run = self.ask(*question.split(), *server.options())
        self.assertEqual(run.status, 0, run.stderr)
        self.assert_near(run, question, 230 / 1.53, 0.01)
        self.assert_mentions(run.stdout, f"{run.results[question]} ns", "verified")
        self.assert_mentions(run.stderr, "l2_latency_cycles", run.directory)
        self.assertEqual(self.sonde("resume", run.directory).stdout, run.stdout)
        self.assertEqual((server.requests, json.loads(kept.read_text())), ([], {"earlier": 1}))
        self.assertEqual(self.recorded("replay", run.directory).evidence, run.evidence)
        live = self.recorded("replay", run.directory, "--live")
        self.assert_near(live, question, 230 / 1.53, 0.01)

    def test_it_measures_what_a_run_of_that_target_does(self):
        asked, run = self.ask("How long does a warp shuffle take?"), self.measure(["shfl_latency"])
        probes = [[action["probe"] for action in each.events("action")] for each in (asked, run)]
        self.assertEqual(set(probes[0]), set(probes[1]))

    def test_an_interrupted_run_is_resumed_with_no_model(self):
        server = MockModel(self)
        cut = self.answer("FFMA latency", "--time-limit", 0.001, *server.options(), status=1)
        self.assertEqual((cut["status"], cut["value"]), ("failed", None))
        resumed = self.sonde("resume", cut["run_directory"], "--time-limit", 100)
        self.assertEqual((json.loads(resumed.stdout)["status"], server.requests), ("verified", []))

    def test_json_and_a_results_file(self):
        question = "how many SMs does my GPU have?"
        answer = self.answer(question, "-o", "out.json")
        wanted = {
            **{"question": question, "quantity": "sm_count", "value": 46, "unit": "count"},
            **{"status": "verified", "reason": "agreed", "explanation": None, "environment": []},
            **{"rests_on_model": False, "lower_bound": False, "templates": None},
            "run_directory": str(self.folder / "run1"),
        }
        self.assertEqual({key: answer[key] for key in wanted}, wanted)
        self.assertEqual(json.loads((self.folder / "out.json").read_text()), {question: 46})
        self.assertEqual(json.loads(self.ask(question, "-o", "-").stdout), {question: 46})

    def test_findings_are_shown_even_when_quiet(self):
        run = self.ask("FFMA latency", "--quiet", gpu=HOSTILE_3090)
        self.assertLessEqual({"clock_limited", "sm_masked"}, run.found)
        for finding in run.evidence["environment"]:
            self.assert_mentions(run.stdout, finding["id"], finding["summary"])
        self.assertEqual(run.stderr, "")

    def test_a_value_that_is_not_verified_says_why(self):
        gpu = {"bias": [{"kind": "chase_shared", "block": 1, "factor": 1.2}]}
        answer = self.answer("shared memory latency", gpu=gpu, status=1)
        self.assertEqual((answer["status"], answer["reason"]), ("disputed", "conflict"))
        self.assert_mentions(answer["explanation"], "shared_ring", "shared_list")
        self.assert_mentions(answer["answer"], "disputed", answer["explanation"])

    def test_no_gpu(self):
        run = self.ask("how big is the L2 cache", gpu=NO_GPU)
        self.assertEqual((run.status, run.stdout), (3, ""))


class Refusals(AskCase):
    """There is no GPU, so a question that got as far as opening one would exit with 3."""

    def test_another_question_needs_a_model(self):
        for question, nearest in (
            (VOTE_QUESTION, "warp_shuffle_latency_cycles"),
            ("l2_hit_rate", "l2_read_bandwidth_gbps"),
        ):
            self.assert_refused(self.ask(question, gpu=NO_GPU), "--model", "--provider", nearest)

    def test_an_ambiguous_question_is_not_left_to_a_model(self):
        run = self.ask("how big is the cache?", "--provider", "file", gpu=NO_GPU)
        self.assert_refused(run, "l1_cache_size_kb", "l2_cache_size_kb")

    def test_empty_and_long_questions(self):
        self.assert_refused(self.ask(gpu=NO_GPU), "QUESTION")
        for empty in ("", " \t\n", "???"):
            self.assert_refused(self.ask(empty, "--provider", "file", gpu=NO_GPU), "sonde ask")
        self.assert_refused(self.ask("x" * 513, "--provider", "file", gpu=NO_GPU), 512, 513)
        self.assertEqual(self.ask("x" * 512, "--provider", "file", gpu=NO_GPU).status, 3)

    def test_control_characters_reach_no_terminal(self):
        run = self.ask("L2 \x1b[31mred\x9b\udcff latency", gpu=NO_GPU)
        self.assert_refused(run, "l2_latency_cycles")
        self.assertNotRegex(run.stderr, "[\x1b\x9b\ufffd]")

    def test_resume_takes_json_only_for_a_question(self):
        process = self.sonde("resume", self.measure(["sm_count"]).directory, "--json")
        self.assertEqual((process.returncode, process.stdout), (2, ""))
        self.assert_mentions(process.stderr, "--json")


class ModelQuestions(AskCase):
    def test_a_paused_question_is_answered_and_its_probes_are_reused(self):
        case = HONEST["with_a_partner"]
        machine = {"gpu": machine_for(case), "real_nvrtc": True}
        run = self.ask(VOTE_QUESTION, "--provider", "file", **machine)
        self.assertEqual((run.status, run.stdout), (4, ""))
        self.assertIn(VOTE_QUESTION, (run.directory / "request.md").read_text())
        reply = as_reply(calls_for(case, VOTE_QUESTION, definition="A \x1b[31mvote.\nIt is."))
        done = self.sonde("resume", run.directory, "--reply", "-", stdin=reply, **machine)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertNotIn("\x1b", done.stdout + done.stderr)
        self.assertFalse((self.folder / "results.json").exists())
        self.assert_near(run, VOTE_QUESTION, 17, 0.01)

        answer = json.loads(self.sonde("resume", run.directory, "--json").stdout)
        templates = run.directory / "templates"
        self.assertEqual(
            [answer[key] for key in ("quantity", "rests_on_model", "templates")],
            [VOTE, True, str(templates)],
        )
        self.assertIn("VOTE", answer["timed"])
        self.assert_mentions(done.stdout, f"{answer['value']} cycles", "model's", answer["timed"])

        by_ask, by_run = (
            shlex.split(line) for line in re.findall("(?m)^  sonde (.*)", done.stdout)
        )
        self.assertEqual(by_ask, ["ask", "--templates", str(templates), VOTE_QUESTION])
        server = MockModel(self)
        retyped = "how long does a  WARP-vote take"
        again = self.answer(retyped, "--templates", templates, *server.options(), **machine)
        self.assertEqual(
            [again[key] for key in ("quantity", "status", "rests_on_model")],
            [VOTE, "verified", True],
        )
        self.assertEqual(server.requests, [])
        self.assert_near(self.recorded(*by_run, **machine), VOTE, 17, 0.01)
        other = self.ask("How long does a warp match take?", "--templates", templates)
        self.assert_refused(other, "--model")

    def test_a_models_rate_is_a_lower_bound(self):
        case = next(each for each in HONEST.values() if each.mapping.get("unit") == "Gop/s")
        question = "How fast is popc?"
        server = MockModel(self, calls_for(case, question))
        answer = self.answer(question, *server.options(), gpu=machine_for(case), real_nvrtc=True)
        self.assertTrue(answer["lower_bound"])
        self.assertRegex(answer["answer"], r"at least \d")

    def test_what_cannot_be_checked_is_only_measured(self):
        case = HONEST["with_a_partner"]
        server = MockModel(self, calls_for(case, VOTE_QUESTION, declares=False))
        answer = self.answer(VOTE_QUESTION, *server.options(), gpu=machine_for(case))
        self.assertEqual((answer["status"], answer["reason"]), ("measured", "unchecked"))
        self.assert_mentions(answer["answer"], "measured", answer["explanation"])

    def test_a_model_that_gives_up_leaves_nothing_to_reuse(self):
        mapping = calls_for(HONEST["with_a_partner"], VOTE_QUESTION)[0]
        giving_up = call("give_up", target=VOTE_QUESTION, reason="Too \x1b[1mhard.")
        server = MockModel(self, [mapping, giving_up])
        run = self.ask(VOTE_QUESTION, *server.options())
        self.assertEqual((run.status, run.results), (1, {VOTE_QUESTION: None}))
        self.assert_mentions(run.stdout, "failed", "Too ?[1mhard.")
        self.assertFalse(mentions(run.stdout, "--templates"))
        again = self.ask(VOTE_QUESTION, "--templates", run.directory / "templates")
        self.assert_refused(again, VOTE, "--model")

    def test_a_model_that_cannot_be_asked(self):
        run = self.ask(VOTE_QUESTION, *MockModel(self).options(), "--quiet")
        self.assertEqual((run.status, run.note_ids), (1, ["model_unreachable"]))
        self.assert_mentions(run.stdout, run.events("note")[0]["text"])
        self.assert_mentions(run.stderr, f"sonde resume {run.directory}")

    def test_the_answer_says_when_a_model_chose_a_catalogue_quantity(self):
        question = "how many engines?"
        probes = ("sm_ids", "sm_residents")
        calls = [call("map_target", target=question, quantity="sm_count", unit="count")]
        calls += [*(run_probe("sm_count", each) for each in probes), conclude("sm_count", *probes)]
        answer = self.answer(question, *MockModel(self, calls).options())
        self.assertEqual((answer["value"], answer["rests_on_model"]), (46, False))
        self.assert_mentions(answer["answer"], "model", "sm_count")


class Mappings(SimulatedCase):
    def map_each(self, rows):
        """Each row has a target, an id and a definition. Gives the quantity that each target then
        has, and the text of each refusal."""
        calls = [
            call("map_target", target=target, quantity=quantity, unit="cycles", **definition)
            for target, quantity, text in rows
            for definition in [{"definition": text} if text else {}]
        ]
        options = (*MockModel(self, calls).options(), "--no-fallback", "--max-steps", 1)
        run = self.measure([row[0] for row in rows], *options)
        refusals = [each["text"] if each["failed"] else None for each in run.events("result")]
        return [run.target(row[0])["quantity"] for row in rows], refusals

    def test_a_catalogue_quantity_in_other_words_is_that_quantity(self):
        wanted = {
            ("pad_response", "pad", "The latency of a load that hits in shared memory."): SHARED,
            (
                "step",
                "step",
                "time for one dependent FP32 fused multiply-add",
            ): "fp32_latency_cycles",
            ("imad_dependent_issue_cycles", "mine", "A test."): "int32_latency_cycles",
            ("the third thing", "dfma_latency", "One step of a chain."): "fp64_latency_cycles",
        }
        self.assertEqual(self.map_each(list(wanted)), (list(wanted.values()), [None] * 4))

    def test_a_further_condition_makes_a_new_quantity(self):
        rows = [
            ("pad", "pad", "The latency of a shared memory load with 3-way bank conflicts."),
            ("pad_when_busy", "smem_latency", "Shared memory latency under contention."),
            ("smem_64bit_latency", "wide", "The latency of a load that hits in shared memory."),
            ("popc_latency_cycles", "popc", "The latency of an FP32 multiply-add."),
            ("tick", "popc_latency", "The latency of an FP32 multiply-add."),
        ]
        self.assertEqual(self.map_each(rows), ([row[0] for row in rows], [None] * 5))

    def test_a_name_cannot_be_mapped_against_its_own_words(self):
        fp32 = "fp32_latency_cycles"
        named = {
            ("popc_latency_cycles", fp32, ""): [fp32, '"popc"', '"definition"'],
            ("brev_latency", "fp32_latency", ""): [fp32, '"brev"', '"definition"'],
            (VOTE_QUESTION, "shuffle_latency", "A vote."): ['"vote"', '"quantity"'],
            ("shuffle_time", fp32, ""): ["warp_shuffle_latency_cycles"],
            ("the pad", "smem_latency", "With 3-way conflicts."): ["smem_latency", SHARED],
        }
        quantities, refusals = self.map_each(list(named))
        self.assertEqual(quantities, [None] * 5)
        for refusal, parts in zip(refusals, named.values()):
            self.assert_mentions(refusal, *parts)

    def test_nor_onto_another_targets_new_quantity(self):
        rows = [(name, VOTE, "A vote.") for name in (VOTE, "popc_latency", "ballot_cycles")]
        quantities, refusals = self.map_each(rows)
        self.assertEqual(quantities, [VOTE, None, VOTE])
        self.assert_mentions(refusals[1], '"popc"')
