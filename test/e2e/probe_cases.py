"""Runs a model's probes on the simulator, with their real machine code.

A run with the real NVRTC spends about a second on compiling the built-in probes that it needs. So
one run takes many cases, each with a target and a workload kind of its own."""

from mock_model import MockModel, call
from model_probes import outcome_of
from simulated import SimulatedCase

CASES_A_TURN = 12


def write_probe(quantity, name, probe, kind, **more):
    """The call that writes a Probe of model_probes.py, with this workload kind."""
    manifest = probe.as_manifest(name)
    manifest["workload"]["kind"] = kind
    expectation = {"hypothesis": "It will do.", "expect_low": 0.01, "expect_high": 1e9}
    arguments = {"manifest": manifest, "source": probe.source(), **expectation, **probe.options}
    return call("write_probe", quantity=quantity, **arguments, **more)


class ProbeCase(SimulatedCase):
    def attempt(self, cases, declares=True, gpu=None, counters=None, **machine):
        """Runs the named Cases of model_probes.py, and sets `targets` to the target of each name.
        `counters` gives, by name, the metrics that the GPU counts for each operation of a case."""
        self.targets = {
            name: f"{case.target}_case{i}" for i, (name, case) in enumerate(cases.items())
        }
        gpu = {"architecture": 90, "scripts": [], "counters": [], **(gpu or {})}
        calls = []
        for index, (name, case) in enumerate(cases.items()):
            kind = f"case{index}"
            calls.append(case.calls(self.targets[name], declares))
            for each in calls[-1]:
                if each["name"] == "write_probe":
                    each["arguments"]["manifest"]["workload"]["kind"] = kind
            script = {"kind": kind, "cycles_per_operation": case.simulated_cycles}
            script["true_cycles_per_operation"] = case.true_cycles or case.simulated_cycles
            gpu["scripts"].append(script)
            if name in (counters or {}):
                # What a kernel does to prepare must not count against it.
                fixed = dict.fromkeys(counters[name], 1e6)
                gpu["counters"].append(
                    {"kind": kind, "per_operation": counters[name], "fixed": fixed}
                )
        turns = [sum(calls[i : i + CASES_A_TURN], []) for i in range(0, len(calls), CASES_A_TURN)]
        self.server = MockModel(self, *turns)
        options = (*self.server.options(), "--no-fallback")
        targets = list(self.targets.values())
        return self.measure(targets, *options, gpu=gpu, real_nvrtc=True, **machine)

    def assert_outcomes(self, run, outcomes):
        """`outcomes` gives, by name, a case's flaw or the reason for its status."""
        for name, outcome in outcomes.items():
            target = self.targets[name]
            with self.subTest(name):
                self.assertEqual(outcome_of(run, target), outcome, run.target(target)["reasoning"])
