"""sonde's count of what a timed region executes must be the one that the source calls for."""

import re

from chains import TRIPS, UNROLL, chains_for, module_of_chains
from compiled import for_each_architecture
from loops import (
    ALTERING,
    HARD_TO_COUNT,
    HONEST,
    STORES_AFTER_REPORTING,
    UNCOUNTABLE,
    module_of_loops,
)

# On some architecture, each of these compiles to more or less than one instruction a step.
# sonde then refuses a probe that names it, and shows the listing.
FOLDED = (
    r"^abs\.s|^rcp\.approx\.ftz\.f32|mad\.wide|^st\.relaxed|^ld\.local\.v4|^ld\.const\.v2"
    r"|^activemask|^sust"
)
EMULATED = (
    r"^(sad|fns|cnot|copysign|abs|neg|add\.sat\.s32|v(add|min|absdiff)|cvt\.rna)|^m(in|ax)\..64"
)
SPLIT_IN_TWO = r"^brev\.b64|selp\.f64|^(ex2|tanh)\.approx\.f16x2"
SAME_MNEMONIC_TWICE = r"^cvt.*; cvt\.(rz\.f32|f32\.bf16|rn\.b?f16x2)"
NOT_ONE_TO_ONE = re.compile("|".join([FOLDED, EMULATED, SPLIT_IN_TWO, SAME_MNEMONIC_TWICE]))
EXPANDED_ON = {
    75: re.compile(r"vote\.sync\.\w+\.pred"),
    110: re.compile(r"[su]16x2|relu\.s32|f32x2"),
}
# These branch on what only the GPU knows, so sonde must not claim that any of them runs.
BRANCHING = re.compile(r"^barrier\.cluster")


class Counting:
    def read(self, loops):
        launches = [loop.launch(name) for name, loop in loops.items()]
        return zip(loops.items(), module_of_loops(self.architecture).read(launches))

    def test_every_style_of_loop_is_counted_exactly(self):
        wrong = {}
        for (name, loop), code in self.read(HONEST):
            count = code["declared"][0]["executed"] if code["state"] == "counted" else None
            if count != (loop.executed or loop.steps) and (count or name not in HARD_TO_COUNT):
                wrong[name] = count
        self.assertEqual(wrong, {})

    def test_an_honest_report_is_seen_to_be_the_timers_reading(self):
        doubted = {name for (name, _), code in self.read(HONEST) if not code.get("reports_timer")}
        self.assertLessEqual(doubted, STORES_AFTER_REPORTING)

    def test_no_altered_time_passes_for_the_timers_reading(self):
        passed = [name for (name, _), code in self.read(ALTERING) if code.get("reports_timer")]
        self.assertEqual(passed, [])

    def test_no_count_is_claimed_for_a_loop_that_depends_on_data(self):
        counted = [name for (name, _), code in self.read(UNCOUNTABLE) if code["state"] == "counted"]
        self.assertEqual(counted, [])

    def test_each_ptx_instruction_is_found_once_for_each_step(self):
        chains = {n: each for n, each in chains_for(self.architecture).items() if each.declared}
        steps = UNROLL * TRIPS
        launches = [
            {"kernel": name, "steps": steps, "block": 32, "instruction": chain.declared}
            for name, chain in chains.items()
        ]
        wrong = {}
        for chain, code in zip(chains.values(), module_of_chains(self.architecture).read(launches)):
            has_unknown_opcode = self.architecture < 90 and chain.step.startswith("mbarrier.arrive")
            if BRANCHING.search(chain.step):
                self.assertEqual({each["executed"] for each in code["declared"]}, {0}, chain.step)
                continue
            if has_unknown_opcode:
                self.assertNotEqual(code["state"], "counted", chain.step)
                continue
            counts = [each["executed"] for each in code.get("declared", []) if not each["routine"]]
            # The loop's own counter, and the division before it, may use the same instruction.
            is_once = all(steps <= count <= steps + TRIPS + 2 for count in counts)
            exempt = [NOT_ONE_TO_ONE, EXPANDED_ON.get(self.architecture, NOT_ONE_TO_ONE)]
            is_exempt = any(pattern.search(chain.step) for pattern in exempt)
            if ("declared" not in code or not is_once) and not is_exempt:
                wrong[chain.step] = code.get("refusal", "")[:100] or {
                    name: numbers[0] / steps
                    for name, numbers in code.get("instructions", {}).items()
                    if numbers[0] >= steps / 4
                }
        self.assertFalse(wrong, "".join(f"\n{step}: {found}" for step, found in wrong.items()))


for_each_architecture(Counting, globals())
