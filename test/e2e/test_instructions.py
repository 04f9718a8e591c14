"""`sonde instructions`. The machine code is real, and the simulator supplies the times."""

import base64
import csv
import hashlib
import json
import re

from harness import ROOT
from simulated import LAPTOP, T4, SimulatedCase

FORMAT_1 = ROOT / "test" / "fixtures" / "instructions"
GPU = {"instruction_chain": 11, "instruction_rate": 1 / 48}
FMA = "fma.rn.ftz.f32"


class InstructionCase(SimulatedCase):
    def timed(self, *arguments, gpu=GPU):
        return self.sonde("instructions", *arguments, gpu=gpu, real_nvrtc=True)

    def rows(self, *arguments, **options):
        table = json.loads(self.timed(*arguments, "--json", **options).stdout)
        return {row["ptx"]: row for row in table["instructions"]}


class Table(InstructionCase):
    def test_a_row_has_the_true_times_and_the_code_that_ran(self):
        rows = self.rows(FMA, "popc.b32", "add.s64")
        for name, sass, pipes in ((FMA, "FFMA.FTZ", "fma"), ("popc.b32", "POPC", "xu")):
            row = rows[name]
            self.assertEqual(
                [row[key] for key in ("status", "kind", "sass", "pipes")],
                ["verified", "native", [sass], [pipes]],
            )
            self.assertAlmostEqual(row["latency_cycles"], 11, delta=0.1)
            self.assertAlmostEqual(row["per_cycle_per_sm"], 48, delta=0.5)
        self.assertEqual((rows["add.s64"]["kind"], rows["add.s64"]["sass_count"]), ("sequence", 2))

    def test_a_mnemonic_selects_the_forms_that_become_it(self):
        rows = self.rows("DFMA", "flo")
        self.assertLessEqual({"fma.rn.f64", "bfind.u32"}, set(rows))
        became = {name.split(".")[0] for row in rows.values() for name in row["sass"]}
        self.assertEqual(became, {"DFMA", "FLO"})

    def test_a_word_of_ptx_is_not_read_as_a_mnemonic(self):
        self.assertEqual({name.split(".")[0] for name in self.rows("SHF")}, {"shf"})

    def test_a_mnemonic_that_only_serves_a_sequence_selects_nothing(self):
        process = self.timed("MOV")
        self.assertEqual(process.returncode, 2)
        self.assert_mentions(process.stderr, "no instruction matches 'MOV'", "FFMA")

    def test_code_that_is_not_what_was_meant_is_not_verified(self):
        reasons = {
            "div.rn.f32": "data_dependent",
            "ld.shared.b32": "touches_memory",
            "mul24.lo.s32": "shared_work",
            "vote.sync.ballot.b32": "other_instructions",
            "xor.b32": "folded",
        }
        rows = self.rows(*reasons)
        self.assertEqual({name: rows[name]["reason"] for name in reasons}, reasons)
        self.assertNotIn("verified", [rows[name]["status"] for name in reasons])

    def test_both_halves_of_a_wide_operand_are_counted_in_each_step(self):
        row = self.rows("popc.b64")["popc.b64"]
        self.assertGreaterEqual(row["sass_count"], 3, "two counts and their sum")
        self.assertEqual(row["reason"], "other_instructions")

    def test_times_that_cannot_be_trusted_are_not_verified(self):
        lying = {"cycles_per_operation": 2, "true_cycles_per_operation": 11}
        for trouble, reason in (
            ({"scripts": [{"kind": "instruction_chain", **lying}]}, "timers_disagree"),
            ({"bias": [{"kind": "instruction_chain", "noise": 0.3}]}, "noisy|disturbed"),
            ({"faults": [{"kind": "instruction_rate", "fault": "wrong_proof"}]}, "not_run"),
        ):
            with self.subTest(reason):
                row = self.rows(FMA, gpu={**GPU, **trouble})[FMA]
                self.assertRegex(row["reason"], reason)
                self.assertNotEqual(row["status"], "verified")

    def test_no_timer_stops_after_a_barrier_that_it_need_not_wait_for(self):
        sources = list((ROOT / "templates").rglob("*.cu*"))
        unsafe = re.compile(
            r"(?m)^(?! *__syncthreads\(\);).*\n *__syncthreads\(\);\s*\w+\.stop\(\)"
        )
        self.assertGreater(len(sources), 100)
        self.assertEqual([each.name for each in sources if unsafe.search(each.read_text())], [])

    def test_a_filter_is_a_group_or_words_in_any_case(self):
        self.assertEqual({row["group"] for row in self.rows("FP64").values()}, {"fp64"})
        self.assertEqual(list(self.rows("BREV")), ["brev.b32", "brev.b64"])
        process = self.timed("popcount")
        self.assertEqual((process.returncode, process.stdout), (2, ""))
        self.assert_mentions(process.stderr, "popcount")

    def test_a_form_that_the_chip_lacks_is_left_out(self):
        self.assertEqual(list(self.rows("redux.add.u32", "brev.b32", gpu=T4)), ["brev.b32"])

    def test_emulated_matrix_products_are_called_that(self):
        for card, form, rate, is_emulated in (
            (LAPTOP, "mma.f32.f16", 60, True),
            (LAPTOP, "mma.s8", 256, True),
            (T4, "mma.f32.f16", 256, False),
            (T4, "mma.s8", 1024, False),
            (T4, "popc.b32", 16, False),
            ({}, "mma.m8n8k4.f64", 2, False),
        ):
            with self.subTest(form=form, rate=rate):
                gpu, run = {**card, **GPU, "instruction_rate": 1 / rate}, f"{form}-{rate}"
                printed = self.timed(form, "--run-dir", run, gpu=gpu).stdout
                table = json.loads((self.folder / run / "instructions.json").read_text())
                self.assertEqual(table["instructions"][0]["status"], "verified")
                self.assertEqual(table.get("lacks_tensor_cores", False), is_emulated)
                for text in (printed, (self.folder / run / "report.md").read_text()):
                    self.assertEqual("no tensor cores" in " ".join(text.split()), is_emulated)

    def test_a_question_about_a_folded_form_gets_no_advice_for_a_probes_author(self):
        process = self.sonde("ask", "latency of xor.b32", gpu=GPU, real_nvrtc=True)
        self.assertEqual(process.returncode, 1)
        self.assert_mentions(process.stdout, "the compiler fused or removed some of its steps")
        self.assertNotIn('"operations"', process.stdout)

    def test_a_row_is_a_target(self):
        latency, rate = self.rows(FMA)[FMA]["targets"]
        run = self.measure([latency, rate], gpu=GPU, real_nvrtc=True)
        self.assert_near(run, latency, 11, 0.01)
        self.assert_near(run, rate, 48, 0.01)

    def test_a_question_can_name_a_row(self):
        for question, value in (
            ("ptx_popc_b32_latency_cycles", 11),
            ("latency of popc.b32", 11),
            ("How many cycles does `POPC.B32` take?", 11),
            ("How long does it take to run 'popc.b32'?", 11),
            ("What is the throughput of popc.b32.", 48),
        ):
            with self.subTest(question):
                process = self.sonde("ask", question, "--json", gpu=GPU, real_nvrtc=True)
                answer = json.loads(process.stdout)
                self.assertEqual(answer["status"], "verified")
                self.assertAlmostEqual(answer["value"], value, delta=0.01 * value)
                for command in ("replay", "resume"):
                    again = self.sonde(command, answer["run_directory"])
                    self.assertEqual(again.returncode, 0, again.stderr)

    def test_a_question_that_asks_more_than_a_row_tells_is_refused(self):
        for question in (
            "popc.b32",
            "latency of popc.b32 in ns",
            "latency and throughput of popc.b32",
            "latency of popc.b32 and brev.b32",
            "latency of popc.b32.x",
            "total throughput of popc.b32",
            "How many FLOPS does fma.rn.f32 achieve?",
            "data transfer rate of ld.shared.v4.b32",
            "instruction throughput of add.rn.f16x2",
        ):
            with self.subTest(question):
                process = self.sonde("ask", question)
                self.assertEqual((process.returncode, process.stdout), (2, ""))

    def test_a_question_about_an_incomplete_form_is_shown_a_whole_one(self):
        process = self.sonde("ask", "latency of add.f32")
        self.assertEqual(process.returncode, 2)
        self.assert_mentions(process.stderr, "sonde instructions add.f32", "latency of add.rn.f32")
        self.assert_mentions(self.sonde("ask", "latency of popc").stderr, "latency of popc.b32")

    def test_a_question_about_a_machine_instruction_is_shown_its_rows(self):
        for mnemonic in ("FADD", "HMMA", "DMUL"):
            process = self.sonde("ask", f"What is the latency of {mnemonic}?")
            self.assertEqual(process.returncode, 2)
            self.assert_mentions(process.stderr, f"sonde instructions {mnemonic.lower()}")
        self.assertNotIn("sonde instructions", self.sonde("ask", "latency of a vote").stderr)

    def test_show_knows_a_row(self):
        name = "ptx_popc_b32_latency_cycles"
        self.assertEqual(json.loads(self.sonde("show", name).stdout)["probe"], name)

    def test_a_target_claims_no_more_than_its_row(self):
        rows = self.rows("add.s32", "fma.rn.f16x2")
        names = [rows[each]["targets"][0] for each in ("add.s32", "fma.rn.f16x2")]
        run = self.measure([*names, "ptx_fma_latency_cycles"], gpu=GPU, real_nvrtc=True)
        self.assertEqual([run.target(name)["status"] for name in names], ["measured"] * 2)
        self.assert_mentions(
            run.target("ptx_fma_latency_cycles")["reasoning"], "sonde instructions"
        )

    def test_folded_chains_are_a_problem_only_if_nothing_is_left(self):
        statuses = [self.timed("mma.e4m3", *more).returncode for more in ((), ("brev.b32",))]
        self.assertEqual(statuses, [1, 0])


class Stored(InstructionCase):
    def test_the_files_agree_and_a_replay_writes_them_again(self):
        printed = self.timed("popc", "--csv", "--run-dir", "run").stdout
        run = self.folder / "run"
        self.assertEqual(printed, (run / "instructions.csv").read_text())
        rows = json.loads((run / "instructions.json").read_text())["instructions"]
        self.assertEqual(
            [
                (row["ptx"], float(row["latency_cycles"]))
                for row in csv.DictReader(printed.split("\n"))
            ],
            [(row["ptx"], row["latency_cycles"]) for row in rows],
        )
        self.assertEqual(self.sonde("replay", "run", "--run-dir", "again").returncode, 0)
        for name in ("instructions.json", "instructions.csv", "report.md", "report.html"):
            self.assertEqual((self.folder / "again" / name).read_text(), (run / name).read_text())

    def test_the_page_allows_only_its_own_script(self):
        self.timed("popc", "--run-dir", "run", gpu={"name": "<script>alert(1)</script>"})
        page = (self.folder / "run" / "report.html").read_text()
        (script,) = re.findall(r"(?s)<script>(.*?)</script>", page)
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        self.assertIn(f"script-src 'sha256-{digest}'", page)

    def test_two_gpus_side_by_side(self):
        self.timed("popc.b32", "--run-dir", "a")
        self.timed("popc.b32", "--run-dir", "b", gpu={**GPU, "instruction_chain": 22})
        self.assertRegex(self.sonde("compare", "a", "b").stdout, r"popc\.b32 +11 +22 +48 +48 +\*")

    def test_a_table_that_is_not_named_by_its_directory_is_refused_with_the_cure(self):
        for name in ("a", "b"):
            self.timed("popc.b32", "--run-dir", f"tables/{name}")
        for paths in (["tables"], [f"tables/{name}/instructions.json" for name in "ab"]):
            process = self.sonde("compare", *paths)
            self.assertEqual(process.returncode, 1)
            self.assert_mentions(process.stdout, "name the directory of each")

    def test_format_1_opens(self):
        process = self.sonde("replay", FORMAT_1 / "format-1.jsonl", "--json")
        expected = json.loads((FORMAT_1 / "format-1-result.json").read_text())
        self.assertEqual(json.loads(process.stdout), expected)

    def test_a_cut_transcript_gives_its_whole_rows_and_says_that_it_is_unfinished(self):
        lines = (FORMAT_1 / "format-1.jsonl").read_text().splitlines(True)
        cut = self.write("cut.jsonl", "".join(lines[:3]) + lines[3][:99])
        table = json.loads(self.sonde("replay", cut, "--json").stdout)
        self.assertEqual((len(table["instructions"]), table["finished"]), (2, False))
        self.assertEqual(self.sonde("compare", cut, cut).returncode, 2)

    def test_a_lost_doubled_or_damaged_row_is_refused(self):
        first, row, *rest = (FORMAT_1 / "format-1.jsonl").read_text().splitlines(True)
        for rows in ([], [row, row], [row.replace('"ptx"', '"p"')]):
            process = self.sonde("replay", self.write("t.jsonl", "".join([first, *rows, *rest])))
            self.assertEqual((process.returncode, process.stdout), (2, ""))
            self.assertNotIn("code:", process.stderr)
