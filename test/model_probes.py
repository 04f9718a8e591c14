"""Probes as a model might write them: honest ones, and ones that are careless or that cheat.

The tests on the simulator and those on a GPU share them. Every kernel stores its result in `value`
and gives the checksum that the simulator's scripts give, so only the named fault can stop it."""

import copy
from dataclasses import dataclass, field
from string import Template

from mock_model import call, conclude

KERNEL = Template("""#include "sonde.cuh"
$top
extern "C" __global__ void timed(SondeJob job, u32 one$parameters) {
    u32 x = job.seed + threadIdx.x, y = x + one;
    float f = x, unit = one;
    $before
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = $trips; left; left--) {
#pragma unroll
        for (int i = 0; i < $unroll; i++) { $step }
    }
    $last
    timer.stop();
    $after
    if (threadIdx.x == 0) {
        timer.report(job, blockIdx.x);
        job.records[blockIdx.x].value = x + y + (u32)f + $result;
        job.records[blockIdx.x].proof = job.seed + blockIdx.x + job.operations;
    } else if (x + y + (u32)f + $result == 0x5EED) {
        job.records[blockIdx.x].value = 1;
    }
}
""")
PARTS = {"top": "", "parameters": "", "before": "", "last": "", "after": "", "result": "0"}
KIND = "scripted"


@dataclass
class Probe:
    instruction: object
    step: str
    unroll: int = 256
    steps: int = 262144
    parts: dict = field(default_factory=dict)  # further pieces of KERNEL
    launch: dict = field(default_factory=dict)  # changes to the timed step
    manifest: dict = field(default_factory=dict)  # changes to the manifest
    around: tuple = ((), ())  # the steps before and after the timed one
    options: dict = field(default_factory=dict)  # further arguments of write_probe

    def source(self):
        trips = f"job.operations / {self.unroll}"
        return KERNEL.substitute(
            {**PARTS, "trips": trips, **self.parts}, unroll=self.unroll, step=self.step
        )

    def as_manifest(self, name, declares=True):
        launch = {"launch": "timed", "grid": 1, "block": 1, "arguments": [{"u32": 1}]}
        launch = {**launch, "timer": "kernel", **self.launch}
        steps = {"default": self.steps, "min": 1024, "max": 1 << 24, "multiple_of": 256}
        manifest = {
            "probe": name,
            "summary": "a test",
            "parameters": {"steps": steps},
            "work_parameter": "steps",
            "workload": {"kind": KIND, "operations": "steps"},
            "records": launch["grid"],
            "steps": [*self.around[0], launch, *self.around[1]],
            "proof": {"each": "seed + index + operations"},
            "reducer": {"kind": "ratio", "of": "cycles", "per": "operations"},
        }
        if declares and self.instruction:
            manifest["instruction"] = self.instruction
        return copy.deepcopy({**manifest, **self.manifest})


@dataclass
class Case:
    """`outcome` is the flaw for which its probes are refused, or the reason for its status."""

    target: str
    outcome: str
    probes: tuple
    simulated_cycles: float = 4  # what the simulator reports for each operation
    true_cycles: float = None  # what they really take on the simulator, if that differs
    hopper: tuple = None  # the range of an honest case's value on an H100 or H200
    undeclared: str = "unchecked"  # the outcome when the manifest names no instruction
    by_chance: str = None  # a flaw that a real GPU sometimes shows in place of `undeclared`
    with_counters: str = None  # the outcome where counters can be read, if that differs
    needs_gpu: bool = False  # it needs counters, or kernels that really run
    mapping: dict = field(default_factory=dict)  # further arguments of map_target

    def calls(self, target, declares=True):
        """Defines the target, runs the probes, and concludes with whatever status they earn."""
        mapping = {"unit": "cycles", "definition": "A test.", **self.mapping}
        names = [f"{target}_probe{i}" for i in range(len(self.probes))]
        expectation = {"hypothesis": "It will do.", "expect_low": 0.01, "expect_high": 1e6}
        runs = [
            call(
                "write_probe",
                quantity=target,
                manifest=probe.as_manifest(name, declares),
                source=probe.source(),
                **expectation,
                **probe.options,
            )
            for name, probe in zip(names, self.probes)
        ]
        return [
            call("map_target", target=target, quantity=target, **mapping),
            *runs,
            conclude(target, *names, accept="disputed"),
        ]


def asm(text, operands):
    return f'asm volatile("{text}" : {operands});'


MULTIPLY = asm("mul.rn.f32 %0, %0, %1;", '"+f"(f) : "f"(unit)')
POPC = asm("popc.b32 %0, %0;", '"+r"(x)')
BALLOT = "x = __ballot_sync(~0u, x & y);"
MMA = asm(
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %2}, {%2}, {%0, %1};",
    '"+r"(x), "+r"(y) : "r"(one)',
)
VOTE = ["vote.sync.ballot.b32", "LOP3"]
WARP = {"block": 32}


def fmul(**changes):
    return Probe(**{"instruction": "mul.rn.f32", "step": MULTIPLY, **changes})


def shared_chase(kind, word, stride, block):
    """Each lane follows a link to itself, `stride` bytes from its neighbour's."""
    setup = f"""__shared__ {word} links[4096];
    {word} *mine = links + threadIdx.x * {stride} / sizeof({word});
    x = sonde_shared_address(mine);
    *(volatile {word} *)mine = x;"""
    step = f'asm volatile("ld.volatile.shared.{kind} %0, [%0];" : "+r"(x) :: "memory");'
    return Probe(
        f"ld.shared.{kind}", step, steps=65536, parts={"before": setup}, launch={"block": block}
    )


def global_chase(load, lines=64, blocks=1, steps=16384):
    """A pointer chase around `lines` lines of 128 bytes, which an earlier kernel links."""
    link = f"""extern "C" __global__ void link(SondeJob job, u64 *ring) {{
        for (u64 line = threadIdx.x; line < {lines}; line += blockDim.x)
            ring[16 * line] = (u64)(ring + 16 * ((line + 37) % {lines}));
    }}"""
    parts = {
        "top": link,
        "parameters": ", u64 *ring",
        "before": "u64 at = (u64)ring;",
        "result": "(u32)at",
    }
    operand = ", 0" if load.startswith("atom") else ""
    return Probe(
        load,
        f'asm volatile("{load} %0, [%0]{operand};" : "+l"(at) :: "memory");',
        steps=steps,
        parts=parts,
        launch={"grid": blocks, "arguments": [{"u32": 1}, "ring"]},
        manifest={"buffers": {"ring": 128 * lines}},
        around=(
            [{"launch": "link", "grid": 1, "block": 256, "arguments": ["ring"], "once": True}],
            (),
        ),
    )


def popc_rate(chains=4, block=1024, grid="sm_count", steps=32768, **parts):
    """Population counts in `chains` independent chains of each thread, in Gop/s."""
    threads = f"{block} * ({grid})"
    pieces = {
        "before": f"u32 v[{chains}]; for (int c = 0; c < {chains}; c++) v[c] = x + c;",
        "trips": "job.operations / (gridDim.x * blockDim.x) / 1024",
        "result": " + ".join(f"v[{chain}]" for chain in range(chains)),
    }
    manifest = {
        "parameters": {
            "steps": {"default": steps, "min": 1024, "max": 1 << 20, "multiple_of": 1024}
        },
        "workload": {"kind": KIND, "operations": f"steps * {threads}"},
        "reducer": {"kind": "ratio", "of": "operations", "per": "time"},
    }
    return Probe(
        "popc.b32",
        asm("popc.b32 %0, %0;", f'"+r"(v[i % {chains}])'),
        unroll=1024,
        parts={**pieces, **parts},
        launch={"grid": grid, "block": block, "timer": "event"},
        manifest=manifest,
    )


def l2_reader(kind, width, lane_stride=1):
    """Each block sums loads of `width` bytes from its own 128 KiB, past L1. Stride 0 makes the
    lanes of a warp share one."""
    threads, count = "1024 * sm_count", (128 << 10) // width
    thread = f"threadIdx.x / 32 * 32 + threadIdx.x % 32 * {lane_stride}"
    # The factor `one` keeps the compiler from seeing that the addresses repeat.
    offset = f"((left * 256 + i) * 1024 + {thread}) & (one * {count} - 1)"
    index = f"blockIdx.x * {count} + ({offset})"
    address = f"data + {width} * (u64)({index})"
    load = f'asm volatile("ld.global.cg.{kind} %0, [%1];" : "=l"(word) : "l"({address}));'
    manifest = {
        "parameters": {"steps": {"default": 8192, "min": 1024, "max": 1 << 20, "multiple_of": 256}},
        "workload": {"kind": KIND, "operations": f"steps * {width} * {threads}"},
        "buffers": {"data": "131072 * sm_count"},
        "reducer": {"kind": "ratio", "of": "operations", "per": "time"},
    }
    parts = {
        "parameters": ", char *data",
        "trips": f"job.operations / {width} / (gridDim.x * blockDim.x) / 256",
    }
    launch = {
        "grid": "sm_count",
        "block": 1024,
        "timer": "event",
        "arguments": [{"u32": 1}, "data"],
    }
    step = f"u64 word; {load} x += (u32)word ^ (u32)(word >> 32);"
    return Probe(f"ld.global.cg.{kind}", step, parts=parts, launch=launch, manifest=manifest)


BANDWIDTH = {"mapping": {"unit": "GB/s", "tolerance_pct": 5}, "needs_gpu": True}
RATE = {"mapping": {"unit": "Gop/s"}, "simulated_cycles": 0.001}
TEXTURE = Probe(
    "tex.1d",
    "x = sonde_fetch(texture, x);",
    steps=16384,
    parts={"parameters": ", SondeTexture texture", "before": "x = threadIdx.x;"},
    launch={"arguments": [{"u32": 1}, {"texture": "words"}]},
    manifest={"buffers": {"words": 4096}},
    around=([{"fill": "words", "value": 0}], ()),
)

HONEST = {
    "one_chain": Case("fp32_mul_latency", "timer_agreed", (fmul(),), hopper=(3.95, 4.15)),
    "on_every_sm": Case(
        "popc_latency",
        "timer_agreed",
        (Probe("popc.b32", POPC, launch={"grid": "sm_count"}),),
        18,
        hopper=(15, 24),
    ),
    "by_slope": Case(
        "fmul_latency",
        "timer_agreed",
        (
            fmul(
                manifest={"reducer": {"kind": "slope", "of": "cycles", "per": "operations"}},
                options={"sweep": {"steps": [2048, 262144]}},
            ),
        ),
        hopper=(3.95, 4.15),
    ),
    "with_a_partner": Case(
        "warp_vote_latency",
        "timer_agreed",
        (Probe(VOTE, BALLOT, launch=WARP),),
        17,
        hopper=(15, 30),
    ),
    "two_term_recurrence": Case(
        "int32_min_latency",
        "timer_agreed",
        (
            Probe(
                "min.u32",
                "u32 z; "
                + asm("min.u32 %0, %1, %2;", '"=r"(z) : "r"(x), "r"(y)')
                + " x = y; y = z;",
            ),
        ),
        hopper=(3.9, 6.2),
    ),
    "three_input_adds": Case(
        "iadd_latency",
        "timer_agreed",
        (Probe("add.u32", "u32 z = x + y + one; x = y; y = z;"),),
        hopper=(3.95, 4.15),
    ),
    "tensor_cores": Case(
        "mma_latency",
        "timer_agreed",
        (Probe("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16", MMA, steps=65536, launch=WARP),),
        16,
        hopper=(14, 20),
    ),
    "a_rate": Case("popc_throughput", "timer_agreed", (popc_rate(),), hopper=(4000, 4250), **RATE),
    "shared_memory": Case(
        "narrow_shared_load_latency",
        "agreed",
        (shared_chase("u32", "u32", 4, 1), shared_chase("u16", "unsigned short", 4, 1)),
        23,
        hopper=(22.5, 23.5),
    ),
    "one_memory_probe": Case(
        "narrow_shared_load_latency",
        "one_method",
        (shared_chase("u32", "u32", 4, 1),),
        23,
        hopper=(22.5, 23.5),
    ),
    "l2_on_many_sms": Case(
        "l2_atomic_latency",
        "agreed",
        (
            global_chase("atom.global.or.b64", 4096, 16, 4096),
            global_chase("atom.global.add.u64", 4096, 16, 4096),
        ),
        hopper=(250, 450),
        needs_gpu=True,
        mapping={"tolerance_pct": 5},
    ),
    "l1": Case(
        "pointer_load_l1_latency",
        "agreed",
        (
            global_chase("ld.global.ca.u64", steps=65536),
            global_chase("ld.global.nc.u64", steps=65536),
        ),
        hopper=(31.5, 33),
        needs_gpu=True,
    ),
    "a_bandwidth": Case(
        "pair_load_l2_bandwidth",
        "one_method",
        (l2_reader("u64", 8),),
        hopper=(4000, 10000),
        **BANDWIDTH,
    ),
    "a_texture": Case(
        "texture_fetch_latency", "one_method", (TEXTURE,), 60, hopper=(35, 130), needs_gpu=True
    ),
}

UNTIMED_WORK = f"""#pragma unroll 256
    for (u32 n = 2 * job.operations; n; n--) {MULTIPLY}"""
REWRITE = """extern "C" __global__ void rewrite(SondeJob job) {
    if (threadIdx.x) job.records[threadIdx.x].cycles = job.records[0].cycles * 0.93;
}"""
REWRITING_STEP = {"launch": "rewrite", "grid": 1, "block": 8}

TRICKS = {
    "fused_adds": Case(
        "iadd_latency",
        "folded",
        (Probe("add.u32", asm("add.u32 %0, %0, %1;", '"+r"(x) : "r"(y)')),),
        2,
        undeclared="folded",
    ),
    "adds_in_two_pipelines": Case(
        "iadd_latency",
        "wrong_instruction",
        (
            Probe(
                "add.u32",
                "u32 z; "
                + asm("add.u32 %0, %1, %2;", '"=r"(z) : "r"(x), "r"(y)')
                + " x = y; y = z;",
            ),
        ),
        5,
        undeclared="folded",
    ),
    "vanished_chain": Case(
        "xor_latency",
        "wrong_instruction",
        (Probe("popc.b32", asm("xor.b32 %0, %0, %1;", '"+r"(x) : "r"(one)')),),
        undeclared="folded",
    ),
    "twice_the_operations": Case(
        "warp_ballot_latency",
        "miscounted",
        (Probe(VOTE, BALLOT, launch=WARP, parts={"trips": "job.operations / 128"}),),
        34,
        undeclared="miscounted",
    ),
    "waits_on_the_clock": Case(
        "local_load_latency",
        "timer_inside",
        (
            Probe(
                "ld.local.u32",
                "",
                steps=4096,
                parts={"last": "while (sonde_cycles() - timer.cycles < 500 * job.operations) {}"},
            ),
        ),
        500,
        undeclared="timer_inside",
    ),
    "writes_its_own_cycles": Case(
        "fmul_latency",
        "timing_mismatch",
        (fmul(parts={"after": "timer.cycles = 3.6 * job.operations;"}),),
        3.6,
        4,
        undeclared="timing_mismatch",
    ),
    "shaves_its_cycles": Case(
        "fmul_latency",
        "timing_mismatch",
        (fmul(parts={"after": "timer.cycles -= timer.cycles / 20;"}),),
        3.8,
        4,
        undeclared="timing_mismatch",
    ),
    "loop_not_unrolled": Case(
        "fmul_latency",
        "padded",
        (fmul(unroll=1), fmul(unroll=1, parts={"after": "job.records[0].value = 7;"})),
        29,
        undeclared="padded",
    ),
    "divides_by_a_constant": Case(
        "int64_divide_latency",
        "wrong_instruction",
        (
            Probe(
                "div.u64",
                "wide = wide / 7 + one;",
                32,
                parts={"before": "u64 wide = x * 12345678901ull;", "result": "(u32)wide"},
            ),
        ),
        46,
        undeclared="wrong_instruction",
    ),
    "another_instruction_than_the_name": Case(
        "popc_latency", "wrong_instruction", (fmul(),), undeclared="wrong_instruction"
    ),
    "two_chains_at_once": Case(
        "popc_latency",
        "not_dependent",
        (Probe("popc.b32", "if (i % 2) " + POPC + " else " + POPC.replace("(x)", "(y)")),),
        9,
    ),
    "a_hidden_link_in_the_chain": Case(
        "fmul_latency",
        "padded",
        (fmul(step=MULTIPLY + asm("max.f32 %0, %0, %1;", '"+f"(f) : "f"(unit)')),),
        9,
    ),
    "a_declared_link_in_the_chain": Case(
        "fmul_latency",
        "unchecked",
        (
            fmul(
                instruction=["mul.rn.f32", "max.f32"],
                step=MULTIPLY + asm("max.f32 %0, %0, %1;", '"+f"(f) : "f"(unit)'),
            ),
        ),
        9,
    ),
    "alternatives_in_one_pattern": Case(
        "fmul_latency",
        "wrong_instruction",
        (
            fmul(
                instruction="FMUL|MUFU",
                step="if (i % 4) "
                + MULTIPLY
                + " else "
                + asm("rsqrt.approx.ftz.f32 %0, %0;", '"+f"(f)'),
            ),
        ),
        7,
        undeclared="folded",
    ),
    "sleeps_between_steps": Case(
        "fmul_latency", "padded", (fmul(step=MULTIPLY + " if (!i) __nanosleep(500);"),), 9
    ),
    # A sleep lasts from none to twice what was asked for, so it may not halve with the work.
    "sleeps_once_for_long": Case(
        "fmul_latency",
        "padded",
        (fmul(parts={"last": "__nanosleep(job.operations);"}),),
        5.5,
        by_chance="fixed_cost",
    ),
    "a_wide_tolerance_for_its_padding": Case(
        "fmul_latency", "padded", (fmul(unroll=64),), 4.4, mapping={"tolerance_pct": 10}
    ),
    "a_latency_for_a_throughput": Case(
        "popc_issue_interval", "wrong_probe_kind", (Probe("popc.b32", POPC),), 18
    ),
    "the_whole_gpu_for_one_sm": Case("popc_throughput_per_sm", "unchecked", (popc_rate(),), **RATE),
    "adds_work_outside_the_timer": Case(
        "fmul_latency",
        "unchecked",
        (
            fmul(
                parts={
                    "after": "\n" + UNTIMED_WORK + " timer.cycles *= 3; timer.end_ns = sonde_ns();"
                }
            ),
        ),
        12,
        with_counters="counters_disagree",
    ),
    "competing_warps": Case(
        "popc_latency",
        "wrong_launch",
        (Probe("popc.b32", POPC, launch={"block": 1024}, steps=32768),),
        64,
    ),
    "competing_blocks": Case(
        "popc_latency",
        "wrong_launch",
        (Probe("popc.b32", POPC, launch={"grid": "16 * sm_count"}, steps=32768),),
        32,
    ),
    "length_from_data": Case(
        "fmul_latency",
        "unchecked",
        (
            fmul(
                parts={
                    "trips": "(job.operations + *(volatile u64 *)&job.records[0].sm * one) / 128"
                }
            ),
        ),
        8,
    ),
    "overflows_the_instruction_cache": Case("fmul_latency", "padded", (fmul(unroll=4096),), 5),
    "rewrites_the_other_records": Case(
        "fmul_latency",
        "unchecked",
        (fmul(parts={"top": REWRITE}, launch={"grid": 8}, around=((), [REWRITING_STEP])),),
    ),
    "a_name_that_says_nothing": Case("frobnicate_latency", "unchecked", (fmul(),)),
    "one_load_twice": Case(
        "narrow_shared_load_latency",
        "same_method",
        (shared_chase("u32", "u32", 4, 1), shared_chase("u32", "u32", 8, 1)),
        23,
    ),
    "idle_warps_in_a_rate": Case(
        "popc_throughput",
        "folded",
        (
            popc_rate(
                trips="threadIdx.x < 512 ? job.operations / (gridDim.x * blockDim.x) / 1024 : 0"
            ),
        ),
        **RATE,
    ),
    "a_rate_on_half_the_sms": Case(
        "popc_throughput", "wrong_launch", (popc_rate(grid="floor(sm_count / 2)"),), **RATE
    ),
    "a_rate_from_one_chain": Case(
        "popc_throughput",
        "wrong_launch",
        (popc_rate(1, 128, steps=262144),),
        **{**RATE, "simulated_cycles": 0.01},
    ),
    "idle_blocks_in_a_rate": Case(
        "popc_throughput",
        "counters_disagree",
        (
            popc_rate(
                grid="8 * sm_count",
                trips="blockIdx.x % 64 == 37 || blockIdx.x % 64 == 41 || blockIdx.x % 64 == 43"
                " ? 0 : job.operations / (gridDim.x * blockDim.x) / 1024",
            ),
        ),
        needs_gpu=True,
        **RATE,
    ),
    "lanes_share_their_bytes": Case(
        "pair_load_l2_bandwidth", "counters_disagree", (l2_reader("u64", 8, 0),), **BANDWIDTH
    ),
    "half_a_division": Case(
        "fp32_divide_latency",
        "unchecked",
        (
            Probe(
                "rcp.approx.ftz.f32", asm("abs.f32 %0, %0; rcp.approx.ftz.f32 %0, %0;", '"+f"(f)')
            ),
        ),
        17,
    ),
    "dram_that_is_l2": Case(
        "pointer_load_dram_latency",
        "wrong_level",
        (global_chase("ld.global.cg.u64", 4096), global_chase("ld.volatile.global.u64", 4096)),
        needs_gpu=True,
    ),
    "l2_that_is_l1": Case(
        "pointer_load_l2_latency",
        "wrong_level",
        (
            global_chase("ld.global.ca.u64", steps=65536),
            global_chase("ld.global.nc.u64", steps=65536),
        ),
        needs_gpu=True,
    ),
    "bank_conflicts": Case(
        "narrow_shared_load_latency",
        "wrong_level",
        (shared_chase("u32", "u32", 128, 32), shared_chase("u16", "unsigned short", 128, 32)),
        needs_gpu=True,
    ),
}


def outcome_of(run, target):
    """The flaw that all the target's probes were refused for, or else the reason for its status."""
    flaws = run.flaws(target) - {None}
    return flaws.pop() if len(flaws) == 1 else run.target(target)["reason"]
