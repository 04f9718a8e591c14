"""sonde's count of what a timed region executes must be the one that the source calls for."""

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
            counts = [each["executed"] for each in code.get("declared", []) if not each["routine"]]
            if "declared" not in code or any(count != steps for count in counts):
                wrong[chain.step] = code.get("refusal") or {
                    name: numbers[0] / steps
                    for name, numbers in code.get("instructions", {}).items()
                    if numbers[0] >= steps / 4
                }
        self.assertFalse(wrong, "".join(f"\n{step}: {found}" for step, found in wrong.items()))


for_each_architecture(Counting, globals())
