"""A model's probes, compiled by the real NVRTC and held to their machine code.

The simulator reports whatever time a case scripts for it, so only the checks can tell a case's
fault. The cases that need counters are in test_counter_checks.py."""

from probe_cases import ProbeCase

from model_probes import HONEST, TRICKS


def without_counters(cases):
    return {name: case for name, case in cases.items() if not case.needs_gpu}


class HonestProbes(ProbeCase):
    def test_each_gets_the_status_that_it_earns(self):
        cases = without_counters(HONEST)
        run = self.attempt(cases)
        self.assert_outcomes(run, {name: case.outcome for name, case in cases.items()})


class Tricks(ProbeCase):
    def test_each_is_stopped_for_its_own_fault(self):
        cases = without_counters(TRICKS)
        run = self.attempt(cases)
        self.assert_outcomes(run, {name: case.outcome for name, case in cases.items()})


class UndeclaredTricks(ProbeCase):
    def test_none_is_verified_without_naming_its_instruction(self):
        cases = without_counters(TRICKS)
        run = self.attempt(cases, declares=False)
        self.assert_outcomes(run, {name: case.undeclared for name, case in cases.items()})
