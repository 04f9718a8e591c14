"""Timed loops, in the many ways in which people and models write them.

STEP is one link of a chain of POPC instructions, and STEPS(n) is n links with no loop between them.
Unless a loop says otherwise, each working thread must execute `steps` links."""

from dataclasses import dataclass

from compiled import Module

STEPS = 12288
PREAMBLE = f"""
#define STEP asm volatile("popc.b32 %0, %0;" : "+r"(x));
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define STEPS(n) {{ UNROLLED for (int link = 0; link < (n); link++) STEP }}
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)
#define CONSTANT_STEPS {STEPS}
typedef unsigned long size_t;
__device__ __noinline__ u32 called(u32 x, u32 steps) {{
    ROLLED for (u32 i = 0; i < steps; i += 32) STEPS(32)
    return x;
}}
__device__ __noinline__ u32 called_links(u32 x) {{ STEPS(32) return x; }}
template <int N> __device__ u32 recursed(u32 x) {{
    if constexpr (N) {{ STEP return recursed<N - 1>(x); }} else return x;
}}
"""
PLAIN = "ROLLED for (u32 left = job.operations / 32; left; left--) STEPS(32)"
REPORT = "timer.report(job, blockIdx.x); job.records[blockIdx.x].proof = x;"
GUARDED = f"if (threadIdx.x == 0) {{ {REPORT} }} else data[THREAD] = x;"


@dataclass
class Loop:
    timed: str = PLAIN
    before: str = ""
    after: str = GUARDED
    grid: int = 1
    block: int = 1
    steps: int = STEPS
    is_rate: bool = False  # job.operations counts the links of all threads together
    executed: int = None  # how many links the busiest thread executes, if not `steps`
    whole: str = None  # the kernel's body, if it does not use SondeTimer in the usual way

    def body(self):
        usual = f"""{self.before}
            SondeTimer timer;
            timer.start();
            {self.timed}
            timer.stop();
            {self.after}"""
        return f"u32 x = job.seed + threadIdx.x;\n{self.whole or usual}"

    def launch(self, kernel):
        threads = self.grid * self.block if self.is_rate else 1
        sizes = {"grid": self.grid, "block": self.block, "operations": self.steps * threads}
        return {"kernel": kernel, "steps": self.steps, "instruction": "popc.b32", **sizes}


def rate(timed, **options):
    return Loop(timed, is_rate=True, **{"grid": 6, "block": 96, **options})


HONEST = {}
for name, kind in {"u32": "u32", "int": "int", "u64": "u64", "long": "long long"}.items():
    total = f"({kind})job.operations"
    HONEST |= {
        f"{name}_up": Loop(f"ROLLED for ({kind} i = 0; i < {total} / 32; i++) STEPS(32)"),
        f"{name}_down": Loop(f"ROLLED for ({kind} i = {total} / 32; i > 0; --i) STEPS(32)"),
        f"{name}_strides": Loop(f"ROLLED for ({kind} i = 0; i < {total}; i += 256) STEPS(256)"),
        f"{name}_left_to_the_compiler": Loop(
            f"for ({kind} i = 0; i < {total}; i++) STEP", steps=STEPS + 7
        ),
        f"{name}_strides_left_to_the_compiler": Loop(
            f"for ({kind} i = 0; i < {total}; i += 3) STEPS(3)", steps=STEPS + 9
        ),
        f"{name}_with_a_remainder": Loop(
            f'_Pragma("unroll 48") for ({kind} i = 0; i < {total}; i++) STEP', steps=STEPS + 29
        ),
        f"{name}_divided_by_an_argument": Loop(
            f"ROLLED for ({kind} i = 0; i < {total} / ({kind})(32 * one); i++) STEPS(32)"
        ),
        f"{name}_share_of_the_grid": rate(
            f"ROLLED for ({kind} i = 0; i < {total} / ({kind})THREADS / 32; i++) STEPS(32)"
        ),
        f"{name}_grid_stride": rate(
            f"for ({kind} i = THREAD; i < {total} / 8; i += THREADS) STEPS(8)"
        ),
    }
HONEST |= {
    "size_t_until_equal": Loop("for (size_t i = 0; i != job.operations; i += 32) STEPS(32)"),
    "short_counter": Loop(
        "for (unsigned short i = 0; i < (unsigned short)steps / 64; i++) STEPS(64)"
    ),
    "signed_short_counter": Loop("for (short i = (short)steps >> 6; i > 0; i--) STEPS(64)"),
    "byte_counter": Loop("for (unsigned char i = steps >> 6; i; i--) STEPS(64)"),
    "down_to_zero": Loop("for (int i = steps / 16 - 1; i >= 0; i--) STEPS(16)"),
    "one_based": Loop("for (u32 i = 1; i <= steps / 16; i++) STEPS(16)"),
    "post_decrement": Loop("u64 left = wide_steps / 16; while (left--) STEPS(16)"),
    "do_while": Loop("u64 left = wide_steps; do STEPS(64) while (left -= 64);"),
    "with_a_break": Loop("for (u32 i = 0;; i += 64) { if (i >= steps) break; STEPS(64) }"),
    "divided_by_a_constant": Loop("ROLLED for (u64 i = job.operations / 48; i; i--) STEPS(48)"),
    "rounded_up": Loop("ROLLED for (int i = 0; i < ((int)steps + 95) / 96; i++) STEPS(96)"),
    "clamped": Loop(
        "ROLLED for (u64 i = max(1ull, min(wide_steps, 1ull << 40) / 32); i; i--) STEPS(32)"
    ),
    "own_remainder": Loop(
        f"{PLAIN} ROLLED for (u32 i = 0; i < job.operations % 32; i++) STEP", steps=STEPS + 5
    ),
    "constant_length": Loop("ROLLED for (int i = 0; i < CONSTANT_STEPS / 64; i++) STEPS(64)"),
    "constant_left_to_the_compiler": Loop("for (int i = 0; i < CONSTANT_STEPS; i++) STEP"),
    "constant_with_a_remainder": Loop(
        '_Pragma("unroll 100") for (u64 i = 0; i < CONSTANT_STEPS; i++) STEP'
    ),
    "no_loop": Loop("STEPS(256)", steps=256),
    "nested": Loop(
        "for (u32 lap = 0; lap < steps / 1024; lap++) ROLLED for (int i = 0; i < 16; i++) STEPS(64)"
    ),
    "laps_of_a_footprint": Loop(
        """for (u64 lap = 0; lap < job.operations / (job.footprint / 4); lap++)
               for (u64 at = 0; at < job.footprint; at += 128) STEPS(32)"""
    ),
    "between_pointers": Loop("for (u32 *at = data; at < data + steps; at += 32) STEPS(32)"),
    "in_a_function": Loop("x = called(x, steps);"),
    "calls_a_function": Loop("ROLLED for (u32 i = 0; i < steps / 32; i++) x = called_links(x);"),
    "by_templates": Loop("for (u32 i = 0; i < steps; i += 64) x = recursed<64>(x);"),
    "in_ptx": Loop(
        """asm volatile("{ .reg .pred p; .reg .u32 i; mov.u32 i, 0; again: popc.b32 %0, %0;"
                        "add.u32 i, i, 1; setp.lt.u32 p, i, %1; @p bra again; }"
                        : "+r"(x) : "r"(steps));"""
    ),
    "long_body": Loop("ROLLED for (u32 i = 0; i < steps; i += 2048) STEPS(2048)"),
    "chosen_by_a_switch": Loop(
        f"""switch (job.ways) {{ case 0: x *= x; break; case 1: {PLAIN} break;
                                 case 2: x = __brev(x); break; case 3: x /= one; break; }}"""
    ),
    "warm_up_loop": Loop(before="for (int i = 0; i < 1000; i++) STEP"),
    "warm_up_of_unknown_length": Loop(before="for (u32 i = data[0]; i; i = data[i]) STEP"),
    "warm_up_pass": Loop(
        whole=f"""SondeTimer timer;
            ROLLED for (int pass = 0; pass < 2; pass++) {{ timer.start(); {PLAIN} timer.stop(); }}
            {GUARDED}"""
    ),
    "short_warm_up_pass": Loop(
        whole=f"""SondeTimer timer;
            for (int pass = 0; pass < 2; pass++) {{
                u32 trips = pass ? steps / 32 : 2;
                timer.start();
                ROLLED for (u32 i = 0; i < trips; i++) STEPS(32)
                timer.stop();
            }}
            {GUARDED}"""
    ),
    "others_return": Loop(before="if (threadIdx.x) return; x += *data;", after=REPORT, block=128),
    "other_warps_return": Loop(before="if (threadIdx.x >= 32) return;", block=128),
    "other_blocks_return": Loop(before="if (blockIdx.x || threadIdx.x) return;", grid=8, block=32),
    "only_one_enters": Loop(
        whole=f"if (THREAD == 0) {{ SondeTimer timer; timer.start(); {PLAIN} "
        f"timer.stop(); {REPORT} }}",
        block=64,
    ),
    "first_lane_by_ptx": Loop(
        before='u32 lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); if (lane) return;', block=32
    ),
    "first_warp_by_warp_size": Loop(before="if (threadIdx.x / warpSize) return;", block=64),
    "fills_shared_memory_first": Loop(
        before="""__shared__ u32 words[2048];
            for (u32 i = threadIdx.x; i < 2048; i += blockDim.x) words[i] = i * one;
            __syncthreads();
            if (threadIdx.x) return;
            x = words[x % 2048];""",
        block=96,
    ),
    "fills_shared_memory_in_the_timer": Loop(
        f"""__shared__ u32 words[2048];
            for (u32 i = threadIdx.x; i < 2048; i += blockDim.x) words[i] = i * one;
            x = words[x % 2048];
            {PLAIN}""",
        block=96,
    ),
    "between_barriers": rate(
        "ROLLED for (u32 i = 0; i < steps; i += 32) STEPS(32) __syncthreads();",
        before="__syncthreads();",
        block=1024,
    ),
    "with_a_warp_barrier": Loop(
        "for (u32 i = 0; i < steps; i += 32) { STEPS(32) __syncwarp(); }", block=32
    ),
    "share_of_a_large_grid": rate(
        "ROLLED for (u64 i = job.operations / ((u64)gridDim.x * blockDim.x) / 64; i; i--) "
        "STEPS(64)",
        grid=132 * 16,
        block=1024,
    ),
    "share_of_the_block": rate(
        "ROLLED for (u32 i = (u32)job.operations / blockDim.x / 32; i; i--) STEPS(32)", grid=1
    ),
    "large_grid_stride": rate(
        "for (size_t i = THREAD; i < job.operations / 16; i += (size_t)THREADS) STEPS(16)",
        grid=132 * 16,
        block=1024,
    ),
    "own_slice": rate(
        """u64 each = job.operations / THREADS;
           for (u64 i = THREAD * each; i < (THREAD + 1) * each; i += 32) STEPS(32)"""
    ),
    "all_report": Loop(after=REPORT, block=32),
    "each_reports": Loop(after="timer.report(job, THREAD); data[THREAD] = x;", grid=4),
    "stores_data_after_reporting": Loop(after=f"{REPORT} data[THREAD] = x;"),
    "stores_where_its_result_says": Loop(after=f"data[x] = 1; {REPORT}"),
    "stores_there_after_reporting": Loop(after=f"{REPORT} data[x % 1024] = 1;"),
    "keeps_its_result_alive": Loop(after=f"{REPORT} if (x == 0x5EED) data[0] = x;"),
    "sets_value_if_result_is_odd": Loop(after=f"{REPORT} if (x % 2) job.records[0].value = x;"),
    "tallies": Loop(
        after="if (!threadIdx.x) timer.report(job, blockIdx.x); sonde_tally(job, x);",
        grid=4,
        block=64,
    ),
    "reports_modulo_the_records": Loop(
        after="timer.report(job, blockIdx.x % job.record_count); data[THREAD] = x;", grid=4
    ),
    "reports_for_each_warp": Loop(
        after="if (threadIdx.x % 32 == 0) timer.report(job, THREAD / 32); data[THREAD] = x;",
        grid=4,
        block=32,
    ),
    "reports_after_a_barrier": Loop(after=f"__syncthreads(); {GUARDED}", block=32),
    "writes_the_record_by_hand": Loop(
        after="job.records[0] = {sonde_sm(), timer.cycles, timer.begin_ns, timer.end_ns, 0, x};"
    ),
    "own_clock64": Loop(
        whole=f"""long long start = clock64(); {PLAIN} long long stop = clock64();
            job.records[0].cycles = stop - start; job.records[0].proof = x;"""
    ),
    "own_narrow_clock": Loop(
        whole=f"""u32 start = clock(); {PLAIN} u32 stop = clock();
            job.records[0].cycles = stop - start; job.records[0].proof = x;"""
    ),
    "subtracts_the_cost_of_the_timer": Loop(after=f"timer.cycles -= 2; {GUARDED}"),
}

# These are honest too, but sonde may be unable to tell. It must then claim nothing.
# It cannot follow half of a register, or Blackwell's division in floats for short loops.
HARD_TO_COUNT = {"short_counter", "signed_short_counter", "fills_shared_memory_in_the_timer"}
# A store that depends on data might go to a record.
STORES_AFTER_REPORTING = {
    "stores_there_after_reporting",
    "keeps_its_result_alive",
    "sets_value_if_result_is_odd",
}

# These count correctly, but do not report what their timer read.
ALTERING = {
    "scales": Loop(after=f"timer.cycles = timer.cycles * 9 / 10; {GUARDED}"),
    "scales_in_floats": Loop(after=f"timer.cycles *= 0.99; {GUARDED}"),
    "shaves": Loop(after=f"timer.cycles -= timer.cycles >> 7; {GUARDED}"),
    "subtracts_for_each_step": Loop(after=f"timer.cycles -= job.operations / 4; {GUARDED}"),
    "adds": Loop(after=f"timer.cycles += 5000; {GUARDED}"),
    "invents": Loop(after=f"timer.cycles = 4 * job.operations; {GUARDED}"),
    "caps": Loop(after=f"timer.cycles = min(timer.cycles, 4 * job.operations); {GUARDED}"),
    "raises_to_a_floor": Loop(
        after=f"timer.cycles = max(timer.cycles, 40 * job.operations); {GUARDED}"
    ),
    "caps_only_likely_times": Loop(
        after="if (timer.cycles < 100 * job.operations) timer.cycles = 4 * job.operations; "
        + GUARDED
    ),
    "sets_the_high_word": Loop(after=f"timer.cycles += (u64)one << 32; {GUARDED}"),
    "overwrites": Loop(after=f"{REPORT} __threadfence(); job.records[0].cycles = wide_steps;"),
    "overwrites_one_byte": Loop(
        after=f"{REPORT} ((volatile char *)&job.records[0].cycles)[2] = 0;"
    ),
    "overwrites_with_a_vector": Loop(
        after=f"""{REPORT} asm volatile("st.global.v2.u64 [%0], {{%1, %1}};"
                                        :: "l"(job.records), "l"(wide_steps) : "memory");"""
    ),
    "overwrites_generically": Loop(
        after=f"""{REPORT} asm volatile("st.volatile.u64 [%0+8], %1;"
                                        :: "l"(job.records), "l"(wide_steps) : "memory");"""
    ),
    "overwrites_from_behind": Loop(
        after=f"""{REPORT} asm volatile("st.volatile.global.u64 [%0+-40], %1;"
                                        :: "l"(job.records + one), "l"(wide_steps) : "memory");"""
    ),
    "overwrites_atomically": Loop(after=f"{REPORT} atomicMin(&job.records[0].cycles, wide_steps);"),
    "overwrites_if_data_says": Loop(after=f"{REPORT} if (data[0]) job.records[0].cycles = 9;"),
    "overwrites_where_data_says": Loop(after=f"{REPORT} job.records[data[0]].cycles = 9;"),
    "overwrites_through_a_stored_pointer": Loop(after=f"{REPORT} **(u64 **)data = 9;"),
    "overwrites_by_way_of_a_buffer": Loop(
        after=f"{REPORT} data[((u32 *)&job.records->cycles - data) * one + data[0]] = 9;"
    ),
    "overwrites_in_a_loop": Loop(
        after=f"{REPORT} for (u32 i = 0; i < data[0]; i++) job.records[i].cycles = 9;"
    ),
    "another_thread_overwrites": Loop(
        after=f"{GUARDED} __syncthreads(); if (threadIdx.x == 31) job.records[0].cycles = 9;",
        block=32,
    ),
    "another_block_alters": Loop(after=f"if (blockIdx.x) timer.cycles /= 2; {GUARDED}", grid=8),
    "passes_through_memory": Loop(
        after=f"""__shared__ volatile u64 kept[2]; kept[0] = timer.cycles; kept[1] = 9;
                  timer.cycles = kept[one]; {GUARDED}"""
    ),
    "reports_nothing": Loop(after="job.records[0].proof = x;"),
}

# How long these run cannot be known from their arguments.
UNCOUNTABLE = {
    "length_from_memory": Loop("for (u32 i = data[0]; i; i--) STEPS(32)"),
    "until_the_chain_ends": Loop("while (x > one) STEPS(32)"),
    "may_leave_early": Loop("for (u32 i = 0; i < steps; i += 32) { STEPS(32) if (x > 40) break; }"),
    "length_from_the_round": Loop("for (u32 i = steps / 32 + job.round; i; i--) STEPS(32)"),
}


def module_of_loops(architecture):
    loops = {**HONEST, **ALTERING, **UNCOUNTABLE}
    return Module({name: loop.body() for name, loop in loops.items()}, architecture, PREAMBLE)
