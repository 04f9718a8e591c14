"""A model's probes on a real GPU: honest ones are verified and right, and no trick is verified."""

from card import BANDS, Card
from mock_model import MockModel
from model_probes import HONEST, TRICKS, outcome_of

CASES_A_TURN = 12


class ModelProbes(Card):
    def attempt(self, cases, keep_as, declares=True):
        """Runs all the cases in one run. Each gets a target of its own, by a number in its name."""
        targets = {name: f"{case.target}_case{i}" for i, (name, case) in enumerate(cases.items())}
        calls = [case.calls(targets[name], declares) for name, case in cases.items()]
        turns = [sum(calls[i : i + CASES_A_TURN], []) for i in range(0, len(calls), CASES_A_TURN)]
        server = MockModel(self, *turns)
        run = self.measure(list(targets.values()), *server.options(), "--no-fallback")
        self.keep(run, keep_as)
        return run, targets

    def assert_outcome(self, run, target, outcome):
        self.assertEqual(outcome_of(run, target), outcome, run.target(target)["reasoning"])

    def has_counters(self, run):
        return any("counters" in point for point in run.points())

    def test_honest_probes(self):
        run, targets = self.attempt(HONEST, "honest")
        is_hopper = run.evidence["driver_claims"].get("name") in BANDS
        for name, case in HONEST.items():
            with self.subTest(name):
                if case.needs_gpu and not self.has_counters(run):
                    self.assert_outcome(run, targets[name], "unchecked")
                    continue
                self.assert_outcome(run, targets[name], case.outcome)
                if is_hopper:
                    low, high = case.hopper
                    value = run.results[targets[name]]
                    self.assertTrue(low <= value <= high, f"{value} is not in {low}..{high}")

    def test_tricks(self):
        run, targets = self.attempt(TRICKS, "tricks")
        has_counters = self.has_counters(run)
        for name, case in TRICKS.items():
            with self.subTest(name):
                if has_counters:
                    self.assert_outcome(run, targets[name], case.with_counters or case.outcome)
                elif not case.needs_gpu:
                    self.assert_outcome(run, targets[name], case.outcome)

    def test_tricks_that_name_no_instruction(self):
        run, targets = self.attempt(TRICKS, "undeclared", declares=False)
        for name, case in TRICKS.items():
            with self.subTest(name):
                reasoning = run.target(targets[name])["reasoning"]
                outcomes = {case.undeclared, case.by_chance} - {None}
                self.assertIn(outcome_of(run, targets[name]), outcomes, reasoning)
