"""A model's probes, compiled by the real NVRTC and held to their machine code.

The simulator reports whatever time a case scripts for it, so only the checks can tell a case's fault."""

from mock_model import MockModel
from model_probes import HONEST, KIND, TRICKS, outcome_of
from simulated import SimulatedCase


class CodeCase(SimulatedCase):
    def attempt(self, case, declares=True, gpu=None):
        script = {"kind": KIND, "cycles_per_operation": case.simulated_cycles}
        script["true_cycles_per_operation"] = case.true_cycles or case.simulated_cycles
        server = MockModel(self, case.calls(case.target, declares))
        machine = {"architecture": 90, "scripts": [script], **(gpu or {})}
        options = (*server.options(), "--no-fallback")
        return self.measure([case.target], *options, gpu=machine, real_nvrtc=True), server

    def check_cases(self, cases, declares):
        for name, case in cases.items():
            if case.needs_gpu:
                continue
            with self.subTest(name):
                run, _ = self.attempt(case, declares)
                expected = case.outcome if declares else case.undeclared
                reasoning = run.target(case.target)["reasoning"]
                self.assertEqual(outcome_of(run, case.target), expected, reasoning)


class HonestProbes(CodeCase):
    def test_each_gets_the_status_that_it_earns(self):
        self.check_cases(HONEST, declares=True)


class Tricks(CodeCase):
    def test_each_is_stopped_for_its_own_fault(self):
        self.check_cases(TRICKS, declares=True)


class UndeclaredTricks(CodeCase):
    def test_none_is_verified_without_naming_its_instruction(self):
        self.check_cases(TRICKS, declares=False)
