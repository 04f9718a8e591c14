/* Lays the launch's parameters out in constant memory as the driver would, traces a sample of its
 * threads, and sums up the thread that does the most. */
#include "agent/sass/reader.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "agent/sass/listing.h"
#include "runtime/base/memory.h"

enum { WARP = 32, STEPS_FOR_ALL_THREADS = 1 << 25 };
/* A thread counts as working, or as busy elsewhere, from this fraction of the main thread's work.
 */
static const double SUBSTANTIAL = 0.1;

struct CodeReader {
    Kernel kernel;
    ControlFlow flow;
    ControlFlow flow_with_stores; /* its `kernel` is NULL until a thorough reading needs it */
};

typedef struct {
    uint32_t block, thread;
    Trace trace;
} TracedThread;

typedef struct {
    CodeReader *reader;
    ReadingOptions options;
    ThreadInputs inputs;
    TracedThread *threads;
    size_t count, steps;
} ThreadSample;

CodeReader *code_reader_open(const Text *cubin, const char *kernel, int architecture,
                             Error *error) {
    CodeReader *reader = NEW(CodeReader);
    if (!kernel_decode(cubin, kernel, architecture, &reader->kernel, error)) {
        code_reader_close(reader);
        return NULL;
    }
    reader->flow = control_flow_of(&reader->kernel, false);
    return reader;
}

void code_reader_close(CodeReader *reader) {
    if (!reader)
        return;
    control_flow_free(&reader->flow);
    control_flow_free(&reader->flow_with_stores);
    kernel_free(&reader->kernel);
    free(reader);
}

static void set_constant(ThreadInputs *inputs, size_t offset, uint64_t value, size_t bytes) {
    for (size_t i = 0; i < bytes / 4 && offset / 4 + i < CONSTANT_BANK_WORDS; i++) {
        inputs->constants[offset / 4 + i] = (uint32_t)(value >> 32 * i);
        inputs->constant_is_known[offset / 4 + i] = true;
    }
}

/* The number of the repeat stays unknown, since one reading stands for all repeats. */
static void set_workload(ThreadInputs *inputs, size_t offset, const Workload *workload) {
    set_constant(inputs, offset + offsetof(Workload, records), TRACED_RECORDS, 8);
    set_constant(inputs, offset + offsetof(Workload, record_count), workload->record_count, 8);
    set_constant(inputs, offset + offsetof(Workload, footprint), workload->footprint, 8);
    set_constant(inputs, offset + offsetof(Workload, operations), workload->operations, 8);
    set_constant(inputs, offset + offsetof(Workload, ways), workload->ways, 8);
    set_constant(inputs, offset + offsetof(Workload, seed), workload->seed, 8);
}

/* A buffer gets a made-up address, so that a loop from one pointer to another can be followed. */
static void set_argument(ThreadInputs *inputs, CubinParameter place, Argument argument) {
    enum { BUFFER_SPACING_BITS = 41 };
    size_t bytes = place.size < 8 ? place.size : 8;
    if (argument.type == ARGUMENT_BUFFER)
        set_constant(inputs, place.offset, (uint64_t)(argument.value + 1) << BUFFER_SPACING_BITS,
                     bytes);
    else if (argument.type == ARGUMENT_U64 || (argument.type == ARGUMENT_U32 && bytes == 4))
        set_constant(inputs, place.offset, (uint64_t)argument.value, bytes);
}

static void set_inputs(ThreadInputs *inputs, const Kernel *kernel, const Job *job,
                       const Step *launch) {
    /* The sizes of the block and of the grid, each in three dimensions. */
    const uint32_t sizes[] = {launch->block, 1, 1, launch->grid, 1, 1};
    size_t sizes_offset = kernel->architecture < 100 ? 0 : 0x360;
    size_t grid_gap = kernel->architecture < 100 ? 0 : 4;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        set_constant(inputs, sizes_offset + 4 * i + (i < 3 ? 0 : grid_gap), sizes[i], 4);
    const CubinKernel *layout = &kernel->layout;
    if (layout->parameter_count && layout->parameters[0].size == sizeof(Workload))
        set_workload(inputs, layout->parameters[0].offset, &job->workload);
    for (size_t i = 0; i < launch->argument_count && i + 1 < layout->parameter_count; i++)
        set_argument(inputs, layout->parameters[i + 1], launch->arguments[i]);
}

static void add_thread(ThreadSample *sample, uint32_t block, uint32_t thread) {
    for (size_t i = 0; i < sample->count; i++)
        if (sample->threads[i].block == block && sample->threads[i].thread == thread)
            return;
    if (sample->steps > STEPS_FOR_ALL_THREADS)
        return;
    sample->inputs.block = block;
    sample->inputs.thread = thread;
    Trace trace =
        trace_thread(&sample->reader->flow, &sample->inputs, sample->options.counts_whole_kernel);
    sample->steps += trace.steps + sample->reader->kernel.count;
    *PUSH(sample->threads, sample->count) = (TracedThread){block, thread, trace};
}

/* The most telling threads come first, in case that the steps run out. */
static void trace_sample(ThreadSample *sample, const Step *launch, uint64_t seed) {
    uint32_t last_block = launch->grid - 1, last_thread = launch->block - 1;
    add_thread(sample, 0, 0);
    add_thread(sample, last_block, last_thread);
    if (!sample->options.is_thorough)
        return;
    add_thread(sample, 0, last_thread);
    add_thread(sample, last_block / 2, last_thread / 2);
    add_thread(sample, (uint32_t)(seed % launch->grid), (uint32_t)(seed % launch->block));
    add_thread(sample, 1 % launch->grid, 0);
    for (uint32_t i = 1; i < WARP; i++) {
        if (i <= last_thread)
            add_thread(sample, 0, i);
        if (i * WARP <= last_thread)
            add_thread(sample, 0, i * WARP);
    }
}

static double work_of(const Kernel *kernel, const Trace *trace) {
    double work = 0;
    for (size_t i = 0; i < kernel->count; i++)
        work += trace->tallies[i].executed + trace->tallies[i].conditional;
    return work;
}

static const Trace *main_trace(const ThreadSample *sample) {
    const Trace *best = NULL;
    double most = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const Trace *trace = &sample->threads[i].trace;
        double work = work_of(&sample->reader->kernel, trace);
        bool is_better = best && trace->is_timed != best->is_timed ? trace->is_timed : work > most;
        if (!best || is_better) {
            best = trace;
            most = work;
        }
    }
    return best;
}

static int by_frequency(const void *left, const void *right) {
    const InstructionCount *a = left, *b = right;
    double first = a->executed + a->conditional, second = b->executed + b->conditional;
    if (first != second)
        return first > second ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* Lowers each name's `fewest` to what this thread executes. `counts` is in the order of the
 * kernel's names. */
static void count_fewest(InstructionCount counts[], const Kernel *kernel, const Trace *trace) {
    double *totals = allocate(kernel->names.count, sizeof *totals);
    for (size_t i = 0; i < kernel->count; i++)
        totals[kernel->instructions[i].name_index] += trace->tallies[i].executed;
    for (size_t i = 0; i < kernel->names.count; i++)
        counts[i].fewest = fmin(counts[i].fewest, totals[i]);
    free(totals);
}

/* Returns a count for each of the kernel's names, in their order. */
static InstructionCount *count_by_name(const ThreadSample *sample, const Trace *main,
                                       const MainLoop *loop) {
    const Kernel *kernel = &sample->reader->kernel;
    InstructionCount *counts = allocate(kernel->names.count, sizeof *counts);
    InstructionCount *filler = &counts[NOP_NAME_INDEX];
    for (size_t i = 0; i < kernel->count; i++) {
        const Instruction *instruction = &kernel->instructions[i];
        const Tally *tally = &main->tallies[i];
        InstructionCount *each = &counts[instruction->name_index];
        each->executed += tally->executed;
        each->conditional += tally->conditional;
        each->stall_cycles += tally->executed * instruction->stall;
        filler->executed += tally->disabled;
        filler->stall_cycles += tally->disabled * instruction->stall;
    }
    for (size_t i = 0; i < loop->count; i++) {
        size_t index = loop->body[i];
        if (loop->is_in_chain[i])
            counts[kernel->instructions[index].name_index].in_chain +=
                main->tallies[index].executed;
    }
    for (size_t i = 0; i < kernel->names.count; i++)
        counts[i].fewest = counts[i].executed;
    for (size_t i = 0; i < sample->count; i++)
        count_fewest(counts, kernel, &sample->threads[i].trace);
    return counts;
}

static void count_instructions(TimedCode *code, const ThreadSample *sample, const Trace *main,
                               const MainLoop *loop) {
    const Kernel *kernel = &sample->reader->kernel;
    InstructionCount *counts = count_by_name(sample, main, loop);
    for (size_t i = 0; i < kernel->names.count; i++) {
        if (counts[i].executed + counts[i].conditional == 0)
            continue;
        snprintf(counts[i].name, sizeof counts[i].name, "%s", kernel->names.items[i]);
        *PUSH(code->counts, code->count) = counts[i];
    }
    free(counts);
    if (code->count)
        qsort(code->counts, code->count, sizeof *code->counts, by_frequency);
    for (size_t i = 0; i < kernel->count; i++)
        code->taken_branches += main->tallies[i].taken;
}

static double share_of_loop(const MainLoop *loop, const Trace *main, const Trace *other) {
    double own = 0, others = 0;
    for (size_t i = 0; i < loop->count; i++) {
        own += main->tallies[loop->body[i]].executed;
        others += other->tallies[loop->body[i]].executed;
    }
    return own > 0 ? others / own : 1;
}

/* A thread that reads no timer is counted from its start, so its setup, which lies before the main
 * loop in the code, is left out. */
static double work_elsewhere(const Kernel *kernel, const MainLoop *loop, const Trace *main,
                             const Trace *other) {
    double work = 0;
    size_t first = other->is_timed || !loop->count ? 0 : loop->body[0];
    for (size_t i = first; i < kernel->count; i++)
        if (main->tallies[i].executed == 0)
            work += other->tallies[i].executed;
    return work;
}

static void compare_threads(TimedCode *code, const ThreadSample *sample, const Trace *main,
                            const MainLoop *loop, uint32_t block_size) {
    const Kernel *kernel = &sample->reader->kernel;
    double main_work = work_of(kernel, main);
    uint64_t working_warps = 0;
    bool last_thread_works = false;
    double least_share = 1;
    for (const TracedThread *each = sample->threads; each < sample->threads + sample->count;
         each++) {
        const Trace *trace = &each->trace;
        double share = share_of_loop(loop, main, trace);
        least_share = fmin(least_share, share);
        code->diverges =
            code->diverges || work_elsewhere(kernel, loop, main, trace) > SUBSTANTIAL * main_work;
        code->reads_timer_inside = code->reads_timer_inside || trace->reads_timer_inside;

        if (share >= SUBSTANTIAL) {
            working_warps |= UINT64_C(1) << (each->thread / WARP % 64);
            last_thread_works = last_thread_works || each->thread == block_size - 1;
        }
        if (!trace->is_exact && (trace->is_timed || !main->is_timed))
            code->state = CODE_DATA_DEPENDENT;
    }
    code->working_warps = __builtin_popcountll(working_warps);
    if (last_thread_works && least_share >= SUBSTANTIAL)
        code->working_warps = (int)((block_size + WARP - 1) / WARP);
}

/* Following stores means working out the checksum too, which is slow. So only a few threads are
 * traced in this way. The first is given a short time too, so that neither a cap nor a floor on the
 * time that it reports can hide. */
static void watch_records(TimedCode *code, ThreadSample *sample, const Step *launch) {
    enum { SHORT_TIME = 1009, LONG_TIME = 1000000007 };
    CodeReader *reader = sample->reader;
    if (!reader->flow_with_stores.kernel)
        reader->flow_with_stores = control_flow_of(&reader->kernel, true);
    const struct {
        uint32_t block, thread;
        uint64_t cycles;
        bool is_new;
    } watched[] = {{0, 0, LONG_TIME, true},
                   {0, 0, SHORT_TIME, true},
                   {0, launch->block - 1, LONG_TIME, launch->block > 1},
                   {launch->grid / 2, 0, LONG_TIME, launch->grid > 2},
                   {launch->grid - 1, 0, LONG_TIME, launch->grid > 1}};
    code->reports_timer = true;
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        if (!watched[i].is_new)
            continue;
        sample->inputs.block = watched[i].block;
        sample->inputs.thread = watched[i].thread;
        sample->inputs.cycles_between_reads = watched[i].cycles;
        Trace trace = trace_thread(&reader->flow_with_stores, &sample->inputs, false);
        code->value_is_known = code->value_is_known || trace.value_is_known;
        bool is_first_thread = !watched[i].block && !watched[i].thread;
        bool may_pass = !is_first_thread && trace.cycles == CYCLES_NOT_WRITTEN;
        if (trace.cycles != CYCLES_FROM_TIMER && !may_pass)
            code->reports_timer = false;
        trace_free(&trace);
    }
}

static const Instruction *unknown_opcode_in(const Kernel *kernel, const Trace *trace) {
    for (size_t i = 0; i < kernel->count; i++)
        if (!kernel->instructions[i].opcode &&
            trace->tallies[i].executed + trace->tallies[i].conditional > 0)
            return &kernel->instructions[i];
    return NULL;
}

static TimedCode sum_up(const ThreadSample *sample, const Step *launch) {
    const Kernel *kernel = &sample->reader->kernel;
    const Trace *main = main_trace(sample);
    const Instruction *unknown = unknown_opcode_in(kernel, main);
    if (unknown)
        return (TimedCode){
            .state = CODE_UNREADABLE,
            .problem = format_string(
                "the kernel has an instruction that is not in sonde's table for sm_%d (%s)",
                kernel->architecture, unknown->name)};
    TimedCode code = {.state = CODE_COUNTED,
                      .is_timed = main->is_timed,
                      .has_launch_bounds = kernel->layout.has_launch_bounds};
    MainLoop loop = main_loop_of(kernel, main);
    count_instructions(&code, sample, main, &loop);
    compare_threads(&code, sample, main, &loop, launch->block);
    code.loop_instructions = (double)loop.count;
    if (loop.count) {
        code.loop_first_byte = loop.body[0] * INSTRUCTION_BYTES;
        code.loop_last_byte = loop.body[loop.count - 1] * INSTRUCTION_BYTES;
    }
    code.listing = listing_of_loop(kernel, main, &loop);
    main_loop_free(&loop);
    return code;
}

TimedCode code_reader_read(CodeReader *reader, const Job *job, ReadingOptions options) {
    const Step *launch = job_timed_step(job);
    ThreadSample sample = {.reader = reader, .options = options};
    set_inputs(&sample.inputs, &reader->kernel, job, launch);
    trace_sample(&sample, launch, job->workload.seed);
    TimedCode code = sum_up(&sample, launch);
    if (options.is_thorough && code.state != CODE_UNREADABLE)
        watch_records(&code, &sample, launch);
    for (size_t i = 0; i < sample.count; i++)
        trace_free(&sample.threads[i].trace);
    free(sample.threads);
    return code;
}
