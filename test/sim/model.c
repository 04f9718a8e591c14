/* The timing model. For each kind of workload, a function writes the records that a correct kernel
 * would write, with its timers and checksum, and returns the kernel's duration in nanoseconds. The
 * kinds that need only one latency or one rate take their figures from traits.c. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/sim/sim.h"

static const double LAUNCH_NS = 3000;

typedef struct {
    const Launch *launch;
    const Workload *work;
    const Profile *gpu;
    double ghz;
    double slowdown; /* this launch's noise and any scripted bias */
    double l2_bytes; /* the part of L2 that holds sonde's data; less after another process ran */
} Context;

double uniform(void) {
    static unsigned short state[3];
    if (!state[2]) {
        state[0] = (unsigned short)profile()->seed;
        state[2] = 0x330E;
    }
    return erand48(state);
}

static double gaussian(void) {
    double radius = sqrt(-2 * log(1 - uniform()));
    return radius * cos(2 * M_PI * uniform());
}

double model_clock_mhz(double now_ns) {
    const Profile *gpu = profile();
    double cold = exp(-now_ns / 1e9 / gpu->warm_up_s);
    return gpu->clock_mhz + cold * (gpu->cold_clock_mhz - gpu->clock_mhz);
}

/* A chase or a dependent chain keeps one warp busy, which is a light load. */
double model_launch_clock_mhz(const Launch *launch) {
    const Profile *gpu = profile();
    const char *kind = launch->work->kind;
    double mhz = 0;
    if (strstr(kind, "chase") || !isnan(trait_cycles(launch->work)))
        mhz = gpu->light_clock_mhz;
    if ((strstr(kind, "mma_") && !strstr(kind, "chain")) || strstr(kind, "tcgen05"))
        mhz = gpu->tensor_clock_mhz;
    mhz = json_number_or(profile_entry("bias", launch), "clock_mhz", mhz);
    return mhz > 0 ? mhz : model_clock_mhz(launch->now_ns);
}

/* One block touches a line in about 0.9 ns, and takes two laps if it loads. All SMs together are
 * limited by DRAM, which is faster in address order than at random. */
double model_warming_ns(const Launch *launch) {
    const Workload *work = launch->work;
    double lines = (double)work->footprint / 128, gbps = profile()->read_gbps;
    double latency_ns = 1e3 * profile()->dram_latency / model_launch_clock_mhz(launch);
    if (strcmp(work->kind, "sweep") == 0)
        return lines * fmax(latency_ns / (4.0 * launch->grid * launch->block), 64 / gbps);
    double laps = strcmp(work->kind, "chase_global") == 0 ? 2 : 1;
    return lines * fmax(launch->grid == 1 ? 0.9 * laps : 0, 256 / gbps);
}

int64_t model_sm_id(uint64_t block) {
    const Profile *gpu = profile();
    return (int64_t)(gpu->first_sm_id + fmod((double)block, gpu->sms) * gpu->sm_id_stride);
}

/* Fills in a record's SM and timers, for a block that ran for `ns` from the start of the launch. */
static void write_timers(const Context *context, uint64_t index, double ns) {
    Record *record = &context->launch->records[index];
    record->sm = model_sm_id(index);
    record->cycles = llround(ns * context->ghz);
    record->begin_ns = llround(1e15 + context->launch->now_ns);
    record->end_ns = record->begin_ns + llround(ns);
}

static double write_all_timers(const Context *context, double ns) {
    for (uint64_t i = 0; i < context->work->record_count && i < context->launch->grid; i++)
        write_timers(context, i, ns);
    return ns;
}

static double ramp(double x, double from, double to) {
    return fmin(1, fmax(0, (x - from) / (to - from)));
}

static double with_misses(const Context *context, double hit) {
    const Profile *gpu = context->gpu;
    double fill = (double)context->work->footprint / context->l2_bytes;
    return hit + (gpu->dram_latency - hit) * ramp(fill, gpu->step_start, gpu->step_end);
}

/* A published curve starts in L1, which a chase that bypasses L1 never sees. */
static double on_published_curve(const Context *context) {
    double shrunk = context->gpu->l2_bytes / context->l2_bytes;
    return curve_cycles(fmax((double)context->work->footprint * shrunk, 1 << 20));
}

static double latency_past_l1(const Context *context) {
    const Profile *gpu = context->gpu;
    if (!isnan(on_published_curve(context)))
        return on_published_curve(context);
    /* If L2 has two partitions, data that outgrows the near one is loaded from the far one. */
    double far = 0;
    if (gpu->far_latency > 0)
        far = ramp((double)context->work->footprint / gpu->l2_bytes, 0.45, 0.6);
    return with_misses(context, gpu->l2_latency + far * (gpu->far_latency - gpu->l2_latency));
}

/* A pointer chase. The SMs' latencies are spread evenly around `latency`, by up to the fraction
 * `unevenness` to either side. The checksum is the 128-byte line at which each chase ends. */
static double pointer_chase(const Context *context, double latency, double unevenness) {
    const Workload *work = context->work;
    double longest = 0;
    for (uint64_t i = 0; i < work->record_count; i++) {
        double place =
            work->record_count > 1 ? 2.0 * (double)i / (double)(work->record_count - 1) - 1 : 0;
        double cycles =
            20 + (double)work->operations * latency * (1 + unevenness * place) * context->slowdown;
        write_timers(context, i, cycles / context->ghz);
        uint64_t stretch = work->seed + work->round * work->record_count + i + 1;
        context->launch->records[i].proof =
            (int64_t)(stretch * work->operations % (work->footprint / 128));
        longest = fmax(longest, cycles / context->ghz);
    }
    return longest;
}

static double chase_l1(const Context *context) {
    double published = curve_cycles((double)context->work->footprint);
    if (!isnan(published))
        return pointer_chase(context, published, 0);
    return pointer_chase(context,
                         l1_cycles((double)context->work->footprint, latency_past_l1(context)), 0);
}

static double chase_loaded(const Context *context) {
    return pointer_chase(context, 1.8 * context->gpu->dram_latency, 0);
}

static double chase_global(const Context *context) {
    return pointer_chase(context, latency_past_l1(context), 0.04);
}

/* Each thread has four atomics in flight. */
static double sweep(const Context *context) {
    const Workload *work = context->work;
    for (uint64_t i = 0; i < work->record_count; i++)
        context->launch->records[i].proof = (int64_t)(work->seed + work->operations);
    double cycles =
        with_misses(context, context->gpu->atomic_latency) / 4 * (double)work->operations;
    return write_all_timers(context, cycles * context->slowdown / context->ghz);
}

/* No curve of atomics is published, so they get that of the loads, with all its faults. */
static double chase_atomic(const Context *context) {
    if (!isnan(on_published_curve(context)))
        return chase_global(context);
    return pointer_chase(context, with_misses(context, context->gpu->atomic_latency), 0.04);
}

static double chase_shared(const Context *context) {
    return pointer_chase(context,
                         context->gpu->shared_latency + 2 * ((double)context->work->ways - 1), 0);
}

/* A launch is slower for each doubling or halving of its block from the GPU's best size, so that
 * the planner's tuning has an optimum to find. */
static double block_size_cost(const Context *context, double per_doubling) {
    return 1 + per_doubling * fabs(log2(context->launch->block / context->gpu->best_threads));
}

/* A bandwidth test. `passes` is 2 for a copy, whose operations count each byte as read and as
 * written. */
static double bandwidth_test(const Context *context, double gbps, uint64_t passes) {
    const Workload *work = context->work;
    uint64_t mib = work->operations / passes >> 20;
    context->launch->records[0].proof = (int64_t)(65536 * (mib * work->seed + mib * (mib - 1) / 2));
    double per_thread = (double)(mib << 20) / context->launch->grid / context->launch->block;
    double depth_cost =
        1 + 0.01 * fmin(2, fabs(log2(per_thread / context->gpu->best_bytes_per_thread)));
    return (double)work->operations / gbps * block_size_cost(context, 0.02) * depth_cost *
           context->slowdown;
}

/* L2 keeps the GPU's own memory between launches, but not the host's or a peer's. */
static double dram_test(const Context *context, double gbps, uint64_t passes) {
    double from_l2 = (double)context->work->footprint <= context->gpu->l2_bytes ? 3 : 1;
    return bandwidth_test(context, gbps * from_l2, passes);
}

static double dram_read(const Context *context) {
    return dram_test(context, context->gpu->read_gbps, 1);
}
static double dram_write(const Context *context) {
    return dram_test(context, context->gpu->write_gbps, 1);
}
static double dram_copy(const Context *context) {
    return dram_test(context, context->gpu->copy_gbps, 2);
}

static double upload(const Context *context) {
    return bandwidth_test(context, trait_link_gbps(true), 1);
}
static double download(const Context *context) {
    return bandwidth_test(context, trait_link_gbps(false), 1);
}

static double peer_read(const Context *context) {
    return bandwidth_test(context, trait_peer_gbps(true), 1);
}
static double peer_write(const Context *context) {
    return bandwidth_test(context, trait_peer_gbps(false), 1);
}

double model_copy_ns(double bytes, double gbps) {
    double now_ns = simulated_now_ns();
    return LAUNCH_NS + slices_stretch(now_ns, bytes / gbps * 1.005 * mps_slowdown_at(now_ns));
}

static double saturate(const Context *context, double per_sm_cycle, uint64_t proof) {
    double cycles = (double)context->work->operations / (context->gpu->sms * per_sm_cycle);
    context->launch->records[0].proof = (int64_t)proof;
    /* Blocks of one thread measure the rate at which blocks start, which their size cannot lower.
     */
    double cost = context->launch->block > 1 ? block_size_cost(context, 0.005) : 1;
    return write_all_timers(context, cycles / context->ghz * cost * context->slowdown);
}

static double shared_read(const Context *context) {
    return saturate(context, 128, context->work->operations / 16 * (1 + context->work->seed % 8));
}

static double multiply_add(const Context *context) {
    return saturate(context, 2 * context->gpu->fp32_lanes,
                    context->work->operations / 2 + context->work->seed);
}

/* A load on every SM that lasts a set time, from which the clock is read. */
static double sustained_load(const Context *context) {
    double ns = (double)context->work->operations;
    for (uint64_t i = 0; i < context->work->record_count; i++) {
        Record *record = &context->launch->records[i];
        write_timers(context, i, ns);
        record->value = record->cycles / 8192 + 1;
        record->proof = record->value * 1024 + (int64_t)context->work->seed;
    }
    return ns * (double)context->work->ways;
}

/* The value of %nsmid. Under MPS it covers only the usable SMs; under other masks, all of them. */
static int64_t sm_id_count(const Profile *gpu) {
    double sms = gpu->mps > 0 ? gpu->sms : gpu->total_sms;
    return (int64_t)(gpu->first_sm_id + (sms - 1) * gpu->sm_id_stride + 1);
}

static double sm_ids(const Context *context) {
    for (uint64_t block = 0; block < context->launch->grid; block++) {
        Record *record =
            &context->launch->records[(uint64_t)model_sm_id(block) % context->work->record_count];
        record->sm = model_sm_id(block);
        record->value = sm_id_count(context->gpu);
        record->proof += (int64_t)context->work->seed;
    }
    return 2e4 * ceil(context->launch->grid / context->gpu->sms);
}

/* A "bias" makes this method miscount. */
static double sm_residents(const Context *context) {
    double factor = json_number_or(profile_entry("bias", context->launch), "factor", 1);
    context->launch->records[0].value =
        llround(fmin(factor * context->gpu->sms, context->launch->grid));
    context->launch->records[0].proof = (int64_t)(context->work->operations * context->work->seed);
    return 5e4 * ceil(context->launch->grid / context->gpu->sms);
}

static double shared_limit(const Context *context) {
    context->launch->records[0].proof = (int64_t)(context->work->footprint + context->work->seed);
    return 1e4;
}

/* The contention check for time slices. It writes a record for each uninterrupted stretch of
 * running time, until the records run out. Its value is the time that it got, in thousandths. */
static double time_slice_check(const Context *context) {
    const Launch *launch = context->launch;
    Context light = *context;
    if (context->gpu->light_clock_mhz > 0)
        light.ghz = context->gpu->light_clock_mhz / 1e3;
    double window_ns = (double)context->work->operations, gap_ns = slices_gap_ns(launch->now_ns);
    double at_ns = 0, own_ns = 0;
    double stretch_ns = gap_ns > 0 ? slices_left_ns() : (double)INFINITY;
    for (uint64_t i = 0;; i++) {
        double end_ns = i ? 3 * window_ns : window_ns;
        stretch_ns = at_ns >= window_ns ? 0 : fmin(stretch_ns, end_ns - at_ns);
        if (i < context->work->record_count) {
            write_timers(&light, i, stretch_ns);
            launch->records[i].begin_ns += llround(at_ns);
            launch->records[i].end_ns += llround(at_ns);
        }
        own_ns += stretch_ns;
        at_ns += stretch_ns;
        if (stretch_ns == 0 || at_ns >= end_ns)
            break;
        at_ns += gap_ns;
        stretch_ns = 1e3 * context->gpu->slice_us;
    }
    launch->records[0].value = llround(fmax(1, 1000 * own_ns / at_ns));
    launch->records[0].proof = (int64_t)(context->work->seed + context->work->operations);
    return at_ns;
}

/* The contention check for other MPS clients. Its value is the slowdown, in thousandths. */
static double mps_check(const Context *context) {
    Record *record = &context->launch->records[0];
    record->value = llround(1000 * mps_slowdown_at(context->launch->now_ns));
    record->proof = (int64_t)(context->launch->grid * context->work->seed);
    return (double)context->work->operations;
}

/* A kernel that reports one value, and whose checksum adds the seed once for each operation. */
static double report_value(const Context *context, double value) {
    context->launch->records[0].value = llround(value);
    context->launch->records[0].proof = (int64_t)(context->work->operations * context->work->seed);
    return 1e4;
}

static double warp(const Context *context) { return report_value(context, 32); }
static double thread_limit(const Context *context) { return report_value(context, 0); }
static double thread_residents(const Context *context) {
    return report_value(context, context->gpu->threads_per_sm);
}

static double resident_blocks(const Context *context) {
    return report_value(context, trait_held(context->launch));
}
static double empty_launch(const Context *context) {
    report_value(context, 0);
    return 0;
}

/* Each launch is one node. The record covers all the nodes so far, as if this were the last. */
static double graph_node(const Context *context) {
    double node_ns = LAUNCH_NS;
    if (context->launch->in_graph)
        node_ns = json_number_or(context->gpu->json, "graph_node_ns", 900);
    write_timers(context, 0, node_ns * (double)(context->work->operations - 1));
    context->launch->records[0].proof = (int64_t)(context->work->operations * context->work->seed);
    return node_ns - LAUNCH_NS;
}

static double dependent_chain(const Context *context) {
    const Workload *work = context->work;
    for (uint64_t i = 0; i < work->record_count; i++)
        context->launch->records[i].proof = (int64_t)(work->seed + work->operations);
    return write_all_timers(
        context,
        (20 + trait_cycles(work) * (double)work->operations * context->slowdown) / context->ghz);
}

static double peak_rate(const Context *context) {
    Throughput throughput = trait_throughput(context->work);
    return saturate(context, throughput.per_sm_cycle, throughput.proof);
}

static double pipe_load(const Context *context) {
    return saturate(context, 32, context->launch->grid * context->work->seed);
}

/* A kernel that a test has scripted. Each record reports "cycles_per_operation", while the launch
 * really takes "true_cycles_per_operation". The checksum is seed + index + operations. */
static double scripted(const Context *context, json_t *script) {
    const Workload *work = context->work;
    double reported = json_number_or(script, "cycles_per_operation", 0);
    double true_cycles =
        json_number_or(script, "true_cycles_per_operation", reported) * (double)work->operations;
    double reported_cycles = json_number_or(script, "cycles", reported * (double)work->operations);
    double true_ns =
        true_cycles * context->slowdown / context->ghz + json_number_or(script, "idle_ns", 0);
    for (uint64_t i = 0; i < work->record_count; i++) {
        write_timers(context, i, true_ns);
        context->launch->records[i].cycles = llround(reported_cycles * context->slowdown);
        context->launch->records[i].proof = (int64_t)(work->seed + i + work->operations);
    }
    return true_ns;
}

/* A `paced` kernel runs for a set time, so another process's time slices do not lengthen it. The
 * others run until their work is done. */
static const struct {
    const char *kind;
    double (*answer)(const Context *);
    bool paced;
} KINDS[] = {
    {"chase_l1", chase_l1, false},
    {"chase_global", chase_global, false},
    {"chase_atomic", chase_atomic, false},
    {"sweep", sweep, false},
    {"chase_shared", chase_shared, false},
    {"read", dram_read, false},
    {"write", dram_write, false},
    {"copy", dram_copy, false},
    {"shared_read", shared_read, false},
    {"fma", multiply_add, false},
    {"hold", sustained_load, true},
    {"sm_ids", sm_ids, true},
    {"sm_residents", sm_residents, true},
    {"shared_limit", shared_limit, true},
    {"watch", time_slice_check, true},
    {"warp", warp, true},
    {"thread_limit", thread_limit, true},
    {"thread_residents", thread_residents, true},
    {"pipe", pipe_load, false},
    {"crowd", mps_check, true},
    {"chase_loaded", chase_loaded, false},
    {"async_read", dram_read, false},
    {"upload", upload, false},
    {"download", download, false},
    {"block_residents", resident_blocks, true},
    {"register_residents", resident_blocks, true},
    {"shared_residents", resident_blocks, true},
    {"launch", empty_launch, true},
    {"graph", graph_node, true},
    {"peer_read", peer_read, false},
    {"peer_write", peer_write, false},
};

/* The cycle counter keeps running during another process's time slices, so to a kernel those look
 * like slower work. The kernel is simulated alone first, and again with that slowdown if there is
 * any. */
static double answer_sliced(Context *context, double (*answer)(const Context *)) {
    double alone_ns = answer(context), ns = slices_stretch(context->launch->now_ns, alone_ns);
    if (ns == alone_ns)
        return ns;
    context->slowdown *= ns / alone_ns;
    return answer(context);
}

/* This ends the worker, because sonde shows a worker's standard error only once it has died. */
static _Noreturn void refuse_unknown_kind(const char *kind) {
    fprintf(stderr, "the simulated GPU does not know the workload kind \"%s\"\n", kind);
    _Exit(EXIT_FAILURE);
}

double model_launch(const Launch *launch) {
    const Profile *gpu = profile();
    json_t *bias = profile_entry("bias", launch), *script = profile_entry("scripts", launch);
    double noise = json_number_or(bias, "noise", gpu->noise);
    double slowdown = json_number_or(bias, "factor", 1) * exp(noise * gaussian()) *
                      mps_slowdown_at(launch->now_ns);
    Context context = {.launch = launch,
                       .work = launch->work,
                       .gpu = gpu,
                       .ghz = model_launch_clock_mhz(launch) / 1e3,
                       .slowdown = slowdown,
                       .l2_bytes = slices_emptied_caches() ? gpu->l2_bytes / 4 : gpu->l2_bytes};
    memset(launch->records, 0, launch->work->record_count * sizeof(Record));
    if (script)
        return LAUNCH_NS + scripted(&context, script);
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        if (strcmp(KINDS[i].kind, launch->work->kind) != 0)
            continue;
        if (KINDS[i].paced || !launch->timed)
            return LAUNCH_NS + KINDS[i].answer(&context);
        return LAUNCH_NS + answer_sliced(&context, KINDS[i].answer);
    }
    if (!isnan(trait_cycles(launch->work)))
        return LAUNCH_NS + answer_sliced(&context, dependent_chain);
    if (trait_throughput(launch->work).per_sm_cycle > 0)
        return LAUNCH_NS + answer_sliced(&context, peak_rate);
    refuse_unknown_kind(launch->work->kind);
}
