/* One round of a comparison. The reference runs, and its output is kept on the GPU. The buffers are
 * filled again, the new kernel runs, and what it leaves is compared with that output.
 *
 * A float that is outside the plain tolerance gets a second look, because the problem itself may be
 * that sensitive to rounding. The reference is run again on inputs that are jittered in their last
 * bits, and each element is allowed a few times what that moves it by. The new kernel never gets a
 * second launch: its first output is set aside meanwhile. docs/checking.md gives the rules. */
#include <float.h>

#include "runtime/base/memory.h"
#include "runtime/gpu/benchmark_state.h"
#include "runtime/worker/input_kinds.h"
#include "runtime/worker/tolerances.h"

typedef enum { REFERENCE, NEW_KERNEL } Side;
/* The typical size of few results is taken from this many more launches too. */
enum { OTHER_SEEDS = 5 };
enum { MOST_JITTERED_LAUNCHES = 8 };
static const double NOISE_FACTOR = 8;
/* The allowance for rounding is at most this fraction of a result, or this many times `rtol`. */
static const double MOST_NOISE_FRACTION = 0.05, MOST_NOISE_IN_RTOLS = 25;
/* A tiny result may be a difference of ordinary numbers, and then has this many of their last
 * places as its error. */
static const double CANCELLED_ULPS = 16;
/* An input counts as ignored if other values in it move no result by this fraction of its
 * tolerance. */
static const double IGNORED_FRACTION = 0.02;

typedef struct {
    Benchmark *benchmark;
    const BenchmarkJob *job;
    Inputs inputs;
    /* What the reference wrote, in the fields that do not depend on the other side. */
    BufferComparison reference[MAX_BENCHMARK_BUFFERS];
    ReferenceOutput outputs[MAX_BENCHMARK_BUFFERS];
    Limits limits[MAX_BENCHMARK_BUFFERS];
    BufferComparison compared[MAX_BENCHMARK_BUFFERS];
} Round;

static bool has_reference(const Round *round) {
    return round->job->module || round->job->contender_count == MAX_COMPARED_KERNELS;
}

static bool run_side(const Round *round, Side side, const LaunchPlan *plan) {
    if (side == REFERENCE && round->job->module)
        return module_run(round->benchmark, plan);
    return contender_run(round->benchmark, side == REFERENCE ? 0 : round->job->contender_count - 1,
                         plan);
}

static bool is_compared(const Round *round, size_t index) {
    return !round->job->buffers[index].is_scratch;
}

static double typical_in_tally(const Round *round, size_t index) {
    return typical_of(round->benchmark->tallies[index].magnitudes, MAGNITUDE_SAMPLES);
}

static bool enqueue(const Round *round, size_t index, TaskKind kind, Inputs inputs) {
    return buffers_enqueue(round->benchmark, buffer_task(round->benchmark, index, kind, inputs));
}

/* Fills the tallies with what the last launch wrote, given that it started from these inputs. */
static bool inspect(const Round *round, Inputs inputs) {
    bool ok = true;
    for (size_t i = 0; ok && i < round->job->buffer_count; i++)
        ok = !is_compared(round, i) || enqueue(round, i, TASK_INSPECT, inputs);
    return ok && buffers_read_tallies(round->benchmark);
}

static bool sort_if_unordered(const Round *round, size_t index) {
    Benchmark *benchmark = round->benchmark;
    if (!round->job->buffers[index].is_unordered || !round->reference[index].written)
        return true;
    BufferTask task = buffer_task(benchmark, index, TASK_SORT_STEP, round->inputs);
    return benchmark_check(benchmark, harness_enqueue_sort(&benchmark->harness, task),
                           "sorting a buffer");
}

static bool copy(const Round *round, size_t index, CUdeviceptr to, CUdeviceptr from) {
    size_t bytes = buffer_bytes(&round->job->buffers[index]);
    return benchmark_check(round->benchmark,
                           round->benchmark->driver->cuMemcpyDtoDAsync(to, from, bytes, NULL),
                           "copying a buffer");
}

static bool wrote_floats(const Round *round) {
    for (size_t i = 0; i < round->job->buffer_count; i++)
        if (round->benchmark->tallies[i].written && element_is_float(round->job->buffers[i].type))
            return true;
    return false;
}

static void describe_output(Round *round, size_t index) {
    const BenchmarkBuffer *buffer = &round->job->buffers[index];
    const BufferTally *tally = &round->benchmark->tallies[index];
    round->outputs[index] = (ReferenceOutput){.typical = typical_in_tally(round, index),
                                              .is_unchanged = !tally->written,
                                              .is_exact = !tally->inexact,
                                              .wrote_floats = wrote_floats(round)};
    round->reference[index] = (BufferComparison){.type = buffer->type,
                                                 .smallest = tally->magnitudes[0],
                                                 .count = buffer->count,
                                                 .written = tally->written,
                                                 .reference_nans = tally->nans,
                                                 .reference_infinities = tally->infinities};
    round->limits[index] = plain_limits(round->job, index, round->outputs[index]);
}

static bool keep_buffer(Round *round, size_t index) {
    describe_output(round, index);
    return !round->reference[index].written ||
           (buffers_reserve(round->benchmark, &round->benchmark->buffers[index].expected,
                            buffer_bytes(&round->job->buffers[index])) &&
            sort_if_unordered(round, index) && enqueue(round, index, TASK_KEEP, round->inputs));
}

/* A file of expected output is treated as if the reference had written it. */
static bool keep_reference(Round *round, const LaunchPlan *plan) {
    Benchmark *benchmark = round->benchmark;
    if (kept_output_recall(benchmark)) {
        for (size_t i = 0; i < round->job->buffer_count; i++)
            describe_output(round, i);
        return true;
    }
    bool ok =
        has_reference(round) ? run_side(round, REFERENCE, plan) : buffers_fill(benchmark, plan);
    for (size_t i = 0; ok && i < round->job->buffer_count; i++) {
        const DeviceBuffer *own = &benchmark->buffers[i];
        ok = !round->job->buffers[i].expected.path ||
             copy(round, i, own->address, own->expected_file.start);
    }
    ok = ok && inspect(round, round->inputs);
    for (size_t i = 0; ok && i < round->job->buffer_count; i++)
        ok = keep_buffer(round, i);
    if (ok)
        kept_output_fill(benchmark);
    return ok;
}

static bool spell_element(const Round *round, CUdeviceptr array, const BufferTask *task, Bits at,
                          bool is_scrambled, char text[32]) {
    const ElementFormat *format = &task->contents.format;
    Bits bits = 0;
    CUresult code =
        round->benchmark->driver->cuMemcpyDtoH(&bits, array + at * format->bytes, format->bytes);
    double value = value_of_bits(format, is_scrambled ? scrambled(task, at, bits) : bits);
    snprintf(text, 32, "%.*g", format->bytes == 8 ? 17 : 10, isnan(value) ? (double)NAN : value);
    return benchmark_check(round->benchmark, code, "reading a buffer");
}

static bool note_first_difference(const Round *round, size_t index, CUdeviceptr data,
                                  BufferComparison *comparison) {
    const DeviceBuffer *own = &round->benchmark->buffers[index];
    BufferTask task = buffer_task(round->benchmark, index, TASK_COMPARE, round->inputs);
    Bits at = comparison->first_difference.index = ~round->benchmark->tallies[index].inverted_first;
    char *old = comparison->first_difference.old;
    if (!spell_element(round, data, &task, at, false, comparison->first_difference.new))
        return false;
    if (comparison->written)
        return spell_element(round, own->expected.start, &task, at, true, old);
    if (task.contents.pattern == PATTERN_FILE)
        return spell_element(round, own->file.start, &task, at, false, old);
    double initial = value_of_bits(&task.contents.format, generated_bits(&task.contents, at));
    snprintf(old, sizeof comparison->first_difference.old, "%.10g",
             isnan(initial) ? (double)NAN : initial);
    return true;
}

static bool enqueue_comparison(const Round *round, size_t index, BufferTask task, bool uses_noise) {
    task.limits = round->limits[index];
    task.noise_factor = NOISE_FACTOR;
    if (!uses_noise)
        task.noise = NULL;
    if (!round->reference[index].written)
        task.expected = NULL;
    return buffers_enqueue(round->benchmark, task);
}

/* `data` is the copy of the buffer that was compared. */
static bool read_comparison(Round *round, size_t index, CUdeviceptr data) {
    const BufferTally *tally = &round->benchmark->tallies[index];
    BufferComparison *comparison = &round->compared[index];
    *comparison = round->reference[index];
    comparison->was_changed = comparison->written || tally->differing;
    comparison->differing = tally->differing;
    comparison->unchanged = tally->unchanged;
    comparison->nans = tally->differing_nans;
    comparison->largest_difference = tally->largest_gap.f64;
    comparison->largest_relative_difference = tally->largest_relative_gap.f64;
    comparison->rtol = round->limits[index].rtol;
    comparison->atol = round->limits[index].atol;
    comparison->typical = round->limits[index].typical;
    return !comparison->differing || note_first_difference(round, index, data, comparison);
}

/* Compares what the last launch left in each buffer. */
static bool compare_buffers(Round *round) {
    Benchmark *benchmark = round->benchmark;
    bool ok = true;
    for (size_t i = 0; ok && i < round->job->buffer_count; i++)
        ok = !is_compared(round, i) ||
             (sort_if_unordered(round, i) &&
              enqueue_comparison(round, i, buffer_task(benchmark, i, TASK_COMPARE, round->inputs),
                                 false));
    ok = ok && buffers_read_tallies(benchmark);
    for (size_t i = 0; ok && i < round->job->buffer_count; i++)
        ok = read_comparison(round, i, benchmark->buffers[i].address);
    return ok;
}

static bool is_suspect(const Round *round, size_t index) {
    return round->compared[index].differing > 0;
}

static bool differs(const Round *round) {
    for (size_t i = 0; i < round->job->buffer_count; i++)
        if (is_suspect(round, i))
            return true;
    return false;
}

static bool compare_suspects(Round *round, bool uses_noise) {
    Benchmark *benchmark = round->benchmark;
    bool ok = true;
    for (size_t i = 0; ok && i < round->job->buffer_count; i++)
        ok = !is_suspect(round, i) ||
             enqueue_comparison(round, i, buffer_task_on_suspect(benchmark, i, round->inputs),
                                uses_noise);
    ok = ok && buffers_read_tallies(benchmark);
    for (size_t i = 0; ok && i < round->job->buffer_count; i++) {
        if (!is_suspect(round, i))
            continue;
        ok = read_comparison(round, i, benchmark->buffers[i].suspect.start);
        round->compared[i].needed_allowance = uses_noise && !is_suspect(round, i);
    }
    return ok;
}

/* On the timed kind of input, an `atol` that the user stated is applied just as it is. */
static bool may_be_rounding(const Round *round) {
    Tolerance stated = round->job->tolerance;
    if (!has_reference(round) || (round->inputs.kind == INPUT_UNIFORM && !isnan(stated.atol)))
        return false;
    for (size_t i = 0; i < round->job->buffer_count; i++) {
        const BufferComparison *comparison = &round->compared[i];
        bool has_tolerance =
            element_is_float(comparison->type) && (comparison->rtol > 0 || comparison->atol > 0);
        bool is_unordered = round->job->buffers[i].is_unordered;
        if (is_suspect(round, i) &&
            (is_unordered || !has_tolerance || !comparison->written || comparison->nans))
            return false;
    }
    return true;
}

static bool set_suspects_aside(const Round *round) {
    bool ok = true;
    for (size_t i = 0; ok && i < round->job->buffer_count; i++) {
        DeviceBuffer *own = &round->benchmark->buffers[i];
        ok = !is_suspect(round, i) || (buffers_reserve(round->benchmark, &own->suspect,
                                                       buffer_bytes(&round->job->buffers[i])) &&
                                       copy(round, i, own->suspect.start, own->address));
    }
    return ok;
}

static bool run_and_inspect(const Round *round, Inputs inputs) {
    return run_side(round, REFERENCE, &(LaunchPlan){.inputs = inputs}) && inspect(round, inputs);
}

/* A single sum may cancel by chance, and then says nothing about the size of its terms. It may also
 * be a whole number by chance. */
static bool widen_for_few_results(Round *round) {
    bool has_few = false, ok = true;
    for (size_t i = 0; i < round->job->buffer_count; i++)
        has_few = has_few || (is_suspect(round, i) && round->reference[i].written < FEW_RESULTS);
    double typicals[MAX_BENCHMARK_BUFFERS][OTHER_SEEDS] = {{0}};
    for (size_t seed = 0; has_few && ok && seed < OTHER_SEEDS; seed++) {
        Inputs other = round->inputs;
        other.seed = (uint32_t)random_bits(other.seed, seed);
        ok = run_and_inspect(round, other);
        for (size_t i = 0; i < round->job->buffer_count; i++) {
            typicals[i][seed] = typical_in_tally(round, i);
            if (round->benchmark->tallies[i].inexact)
                round->outputs[i].is_exact = false;
        }
    }
    for (size_t i = 0; i < round->job->buffer_count; i++) {
        if (round->reference[i].written >= FEW_RESULTS)
            continue;
        ReferenceOutput *output = &round->outputs[i];
        output->typical = fmax(output->typical, typical_of(typicals[i], OTHER_SEEDS));
        round->limits[i] = plain_limits(round->job, i, *output);
    }
    return ok;
}

/* A stated `atol` suits the results of the timed kind of input, so it grows with larger ones. */
static bool widen_for_kind(Round *round) {
    if (round->inputs.kind == INPUT_UNIFORM)
        return true;
    Inputs timed = round->inputs;
    timed.kind = INPUT_UNIFORM;
    if (!run_and_inspect(round, timed))
        return false;
    for (size_t i = 0; i < round->job->buffer_count; i++) {
        Limits *limits = &round->limits[i];
        double usual = typical_in_tally(round, i), stated_atol = round->job->tolerance.atol;
        if (!element_is_float(round->job->buffers[i].type))
            continue;
        if (limits->atol > 0 && stated_atol > 0 && usual > 0)
            limits->atol = stated_atol * fmax(1, limits->typical / usual);
        bool is_double = round->job->buffers[i].type == ELEMENT_F64;
        limits->least_noise =
            CANCELLED_ULPS * (is_double ? DBL_EPSILON : (double)FLT_EPSILON) * usual;
    }
    return true;
}

static bool clear_noise(Round *round, size_t index) {
    Benchmark *benchmark = round->benchmark;
    GuardedMemory *noise = &benchmark->buffers[index].noise;
    size_t count = round->job->buffers[index].count;
    round->limits[index].most_noise_fraction =
        fmax(MOST_NOISE_FRACTION,
             MOST_NOISE_IN_RTOLS * rounding_tolerance(round->job->tolerance.rounding));
    return buffers_reserve(benchmark, noise, count * sizeof(float)) &&
           benchmark_check(benchmark,
                           benchmark->driver->cuMemsetD32Async(noise->start, 0, count, NULL),
                           "clearing a buffer");
}

static bool allow_for_noise(Round *round) {
    bool ok = true;
    for (size_t i = 0; ok && i < round->job->buffer_count; i++)
        ok = !is_suspect(round, i) || clear_noise(round, i);
    for (uint64_t launch = 1; ok && differs(round) && launch <= MOST_JITTERED_LAUNCHES; launch++) {
        ok = run_side(round, REFERENCE,
                      &(LaunchPlan){.inputs = round->inputs, .jitter_seed = launch});
        for (size_t i = 0; ok && i < round->job->buffer_count; i++)
            ok = !is_suspect(round, i) || enqueue(round, i, TASK_ADD_NOISE, round->inputs);
        ok = ok && compare_suspects(round, true);
    }
    return ok;
}

/* The reference gets no allowance for noise against itself, or any variation would excuse itself.
 * Nor is there one on top of a stated `rtol`, on the timed kind of input.
 */
static bool run_and_compare(Round *round, Side side, const LaunchPlan *plan) {
    Benchmark *benchmark = round->benchmark;
    if (!run_side(round, side, plan) || !compare_buffers(round))
        return false;
    if (!differs(round) || !may_be_rounding(round) || benchmark_result_differs(benchmark->found))
        return true;
    benchmark->is_in_doubt = benchmark->is_in_doubt || side != REFERENCE;
    bool is_rtol_stated = round->inputs.kind == INPUT_UNIFORM && !isnan(round->job->tolerance.rtol);
    return set_suspects_aside(round) && widen_for_few_results(round) && widen_for_kind(round) &&
           compare_suspects(round, false) &&
           (side == REFERENCE || is_rtol_stated || allow_for_noise(round));
}

/* Once a round has differed, the result keeps that round. */
static void record(const Round *round) {
    BenchmarkResult *found = round->benchmark->found;
    found->buffer_count = round->job->buffer_count;
    found->seed = round->inputs.seed;
    bool has_failed = differs(round);
    for (size_t i = 0; i < found->buffer_count; i++) {
        BufferComparison earlier = found->buffers[i], *comparison = &found->buffers[i];
        if (has_failed || round->compared[i].was_changed)
            *comparison = round->compared[i];
        if (has_failed)
            continue;
        comparison->largest_difference =
            fmax(comparison->largest_difference, earlier.largest_difference);
        comparison->needed_allowance = comparison->needed_allowance || earlier.needed_allowance;
    }
}

/* If the reference does not repeat its own output, that becomes the result. Where it gives NaN, or
 * a file says what is expected, the difference is not one of repeating, and is left to the agent.
 */
static bool test_reference(Round *round, bool keeps_globals) {
    LaunchPlan plan = {.inputs = round->inputs, .keeps_globals = keeps_globals};
    if (!run_and_compare(round, REFERENCE, &plan))
        return false;
    bool varies = false;
    for (size_t i = 0; i < round->job->buffer_count; i++)
        varies = varies || round->compared[i].differing > round->reference[i].reference_nans;
    if (varies) {
        round->benchmark->found->reference_varies = true;
        record(round);
    }
    return true;
}

static bool has_other_results(const Round *round, size_t input) {
    for (size_t i = 0; i < round->job->buffer_count; i++) {
        const BufferComparison *buffer = &round->compared[i];
        double unnoticed = IGNORED_FRACTION * (buffer->atol + buffer->rtol * buffer->typical);
        if (i != input && (buffer->differing || buffer->largest_difference > unnoticed))
            return true;
    }
    return false;
}

static bool find_ignored_inputs(Round *round) {
    bool ok = true;
    for (size_t input = 0; ok && input < round->job->buffer_count; input++) {
        if (!is_compared(round, input) || !buffer_is_random(&round->job->buffers[input]) ||
            round->reference[input].written)
            continue;
        LaunchPlan plan = {.inputs = round->inputs, .reseeded_buffer = input + 1};
        ok = run_side(round, REFERENCE, &plan) && compare_buffers(round);
        round->benchmark->found->is_ignored[input] = !has_other_results(round, input);
    }
    return ok;
}

static bool reference_gave_nan(const Round *round) {
    for (size_t i = 0; i < round->job->buffer_count; i++)
        if (round->reference[i].reference_nans)
            return true;
    return false;
}

static bool run_round(Round *round) {
    Benchmark *benchmark = round->benchmark;
    BenchmarkResult *found = benchmark->found;
    BenchmarkPurpose purpose = round->job->purpose;
    size_t last = round->job->contender_count - 1;
    bool is_timed = purpose == PURPOSE_TIME,
         is_survey = purpose == PURPOSE_SURVEY && has_reference(round);
    LaunchPlan plan = {.inputs = round->inputs,
                       .timing = is_timed ? &found->kernels[REFERENCE] : NULL};
    if (!keep_reference(round, &plan))
        return false;
    if (purpose == PURPOSE_COMPARE && has_reference(round) && reference_gave_nan(round)) {
        /* The agent will drop this kind of input, so the new kernel is not put to it. */
        bool ok = compare_buffers(round);
        record(round);
        return ok;
    }
    if (is_survey && !(test_reference(round, false) && find_ignored_inputs(round)))
        return false;
    plan.timing = is_timed || purpose == PURPOSE_SCREEN ? &found->kernels[last] : NULL;
    plan.keeps_globals = purpose == PURPOSE_REPEAT;
    bool had_differed = benchmark_result_differs(found);
    if (!run_and_compare(round, NEW_KERNEL, &plan))
        return false;
    if (had_differed)
        return true;
    /* The reference may vary only now and then, so a difference has it tested once more. The round
     * is recorded afterwards, so that this test gets its second look. */
    Round *again = NULL;
    bool ok = true;
    if (differs(round) && has_reference(round)) {
        benchmark->is_in_doubt = true;
        again = NEW(Round);
        *again = *round;
        ok = test_reference(again, plan.keeps_globals);
    }
    if (!found->reference_varies)
        record(round);
    free(again);
    benchmark->is_in_doubt = false;
    return ok;
}

bool benchmark_round(Benchmark *benchmark, Inputs inputs) {
    Round *round = NEW(Round);
    round->benchmark = benchmark;
    round->job = benchmark->job;
    round->inputs = inputs;
    bool ok = run_round(round);
    benchmark->found->rounds++;
    free(round);
    return ok;
}
