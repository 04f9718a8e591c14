"""Sustained rates, energy, graphs, the instruction cache and FP4."""

from harness import SONDE
from simulated import B200, BROKEN_TCGEN05, RTX_5090, SimulatedCase

TENSOR, READ = "sustained_tensor_bf16_tflops", "warm_dram_read_bandwidth_gbps"
PER_FLOP, PER_BYTE = "tensor_bf16_energy_pj_per_flop", "dram_read_energy_pj_per_byte"
GRAPH, FP4 = "graph_node_latency_us", "peak_tensor_fp4_tflops"
# The simulator's default GPU: its SMs, times its clock, times what each does in a cycle.
TENSOR_TFLOPS, READ_GBPS = 46 * 1530e-6 * 2400, 46 * 1.53 * 11.5


class Sustained(SimulatedCase):
    def test_the_rate_is_that_of_the_warm_gpu(self):
        gpu = {"cold_clock_mhz": 1800, "warm_up_s": 1.5}
        run = self.measure([TENSOR], gpu=gpu)
        self.assert_near(run, TENSOR, TENSOR_TFLOPS, 0.02)
        held = [seen for seen in run.events("observation") if seen["id"] in self.ids(run, TENSOR)]
        seconds = sum(each["event_ns"] for seen in held for each in seen["points"][0]["runs"]) / 1e9
        self.assertTrue(20 <= seconds < 30, seconds)

    def ids(self, run, quantity):
        return {action["id"] for action in run.events("action") if action["quantity"] == quantity}

    def test_energy_is_the_counted_power_over_the_rate(self):
        run = self.measure(
            [PER_FLOP, PER_BYTE, READ], gpu={"nvml_lies": {"power_mw": 300e3}}, real_nvrtc=True
        )
        self.assert_near(run, READ, READ_GBPS, 0.02)
        self.assert_near(run, PER_FLOP, 300 / TENSOR_TFLOPS, 0.04)
        self.assert_near(run, PER_BYTE, 300e3 / READ_GBPS, 0.04)
        self.assertEqual(self.recorded("replay", run.directory).results, run.results)

    def test_a_slower_instruction_gives_no_energy(self):
        run = self.measure([PER_FLOP], gpu={**B200, "faults": BROKEN_TCGEN05})
        self.assert_flawed(run, PER_FLOP, "wrong_checksum")

    def test_without_an_energy_counter_there_is_no_value(self):
        for gpu in ({"nvml": 0}, {"nvml_lies": {"power_mw": None}}):
            run = self.measure([PER_BYTE], gpu=gpu)
            self.assert_flawed(run, PER_BYTE, "implausible_timing", "NVML")


class Graphs(SimulatedCase):
    def test_a_node_is_timed_inside_a_graph(self):
        run = self.measure([GRAPH, "kernel_launch_latency_us"], gpu={"graph_node_ns": 1250})
        self.assert_near(run, GRAPH, 1.25, 0.01)
        self.assertAlmostEqual(run.results["kernel_launch_latency_us"], 3, delta=0.1)

    def test_a_worker_without_graphs_gives_no_value(self):
        older = f"""sed -u 's/"graph","timer"/"unheard_of","timer"/' | {SONDE} worker"""
        run = self.measure([GRAPH], "--worker", f"sh {self.write('older', older)}")
        self.assertEqual((run.status, run.results), (1, {GRAPH: None}))


class InstructionCache(SimulatedCase):
    def test_its_size_is_where_a_loop_slows_down(self):
        for kib in (32, 128):
            run = self.measure(
                ["instruction_cache_size_kb"], gpu={"instruction_bytes": kib << 10}, real_nvrtc=True
            )
            self.assert_near(run, "instruction_cache_size_kb", kib, 0.1)


class Blackwell(SimulatedCase):
    def test_each_chip_uses_its_own_products_and_says_that_they_have_not_run(self):
        for gpu, probe, per_cycle in (
            (B200, "tcgen05_mxfp4", 25600),
            (RTX_5090, "mma_mxfp4", 5600),
        ):
            run = self.measure([FP4], gpu=gpu, real_nvrtc=True)
            self.assert_near(run, FP4, gpu["sms"] * gpu["tensor_clock_mhz"] * per_cycle / 1e6, 0.02)
            self.assertIn("untested_on_hardware", run.note_ids)
            self.assert_mentions(run.stderr, probe)
