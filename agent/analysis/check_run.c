#include "agent/analysis/check_run.h"

#include <math.h>

#include "agent/catalogue/render.h"
#include "agent/common/stats.h"
#include "runtime/base/memory.h"

/* %globaltimer ticks about once a microsecond on many cards. */
static const double TIMER_SLACK_NS = 4e3;
/* Below this, a tick of that timer spoils a ratio. */
static const double SHORTEST_TELLING_NS = 2e4;
static const double LAUNCH_COST_NS = 5e4;
static const double SLOWEST_GHZ = 0.05, FASTEST_GHZ = 5;

static bool is_timed(const Record *record) {
    return record->begin_ns > 0 && record->end_ns >= record->begin_ns;
}

static double count_distinct_sms(const Run *run) {
    size_t distinct = 0;
    for (size_t i = 0; i < run->record_count; i++) {
        size_t first = 0;
        while (run->records[first].sm != run->records[i].sm)
            first++;
        distinct += first == i;
    }
    return (double)distinct;
}

static Sample sample_of(const Probe *probe, const Run *run) {
    Series cycles = {0}, clocks = {0};
    double first_ns = NAN, last_ns = NAN, max_value = NAN;
    for (size_t i = 0; i < run->record_count; i++) {
        const Record *record = &run->records[i];
        max_value = fmax(max_value, (double)record->value);
        if (!is_timed(record))
            continue;
        double took_ns = (double)(record->end_ns - record->begin_ns);
        series_add(&cycles, (double)record->cycles);
        if (took_ns >= SHORTEST_TELLING_NS)
            series_add(&clocks, 1e3 * (double)record->cycles / took_ns);
        first_ns = fmin(first_ns, (double)record->begin_ns);
        last_ns = fmax(last_ns, (double)record->end_ns);
    }
    Sample sample = {
        .cycles = series_median(cycles),
        .fewest_cycles = series_quantile(cycles, 0),
        .most_cycles = series_quantile(cycles, 1),
        .kernel_ns = last_ns - first_ns,
        .event_ns = (double)run->event_ns,
        .mhz = series_median(clocks),
        .distinct_sms =
            probe->reducer.kind == REDUCER_DISTINCT ? count_distinct_sms(run) : (double)NAN,
        .max_value = max_value,
    };
    sample.time_ns = probe->timer == TIMER_KERNEL ? sample.kernel_ns
                     : probe->timer == TIMER_HOST ? (double)run->host_ns
                                                  : sample.event_ns;
    series_free(&cycles);
    series_free(&clocks);
    return sample;
}

static bool proof_is(const Probe *probe, const Values *scope, double given, Error *error) {
    double wanted = formula_value(probe->proof, scope, NAN, error);
    return given == wanted || FAIL(error, "%.0f where the work would give %.0f", given, wanted);
}

static bool check_proof(const Probe *probe, const Run *run, Values *scope, Error *error) {
    double expected_records = values_get(scope, "records"), sum = 0;
    if (!run->record_count ||
        (probe->proof_kind == PROOF_EACH && (double)run->record_count != expected_records))
        return FAIL(error, "it wrote %zu of its %.0f records", run->record_count, expected_records);
    for (size_t i = 0; i < run->record_count; i++) {
        const Record *record = &run->records[i];
        sum += (double)record->proof;
        if (probe->proof_kind == PROOF_SUM)
            continue;
        values_set(scope, "index", (double)run->indices[i]);
        values_set(scope, "value", (double)record->value);
        if (!proof_is(probe, scope, (double)record->proof, error))
            return FAIL_WITHIN(error, "the proof in record %lld is wrong (seed %.0f, round %.0f)",
                               (long long)run->indices[i], values_get(scope, "seed"),
                               values_get(scope, "round"));
    }
    return probe->proof_kind == PROOF_EACH || proof_is(probe, scope, sum, error) ||
           FAIL_WITHIN(error, "the sum of the proofs is wrong (seed %.0f)",
                       values_get(scope, "seed"));
}

/* Comparisons with NaN are false, so a check passes where the kernel took no such time. */
static bool check_timing(const Probe *probe, const Sample *sample, Error *error) {
    Reducer reducer = probe->reducer;
    bool kernel_time = reducer_uses(reducer, TERM_TIME) && probe->timer == TIMER_KERNEL;
    double allowed_ns = 1.02 * sample->event_ns + TIMER_SLACK_NS;
    if ((reducer_uses(reducer, TERM_CYCLES) && !(sample->cycles > 0)) ||
        (kernel_time && isnan(sample->kernel_ns)))
        return FAIL(error, "no record holds a timing; call SondeTimer's start, stop and report");
    if (reducer_uses(reducer, TERM_TIME) && !(sample->time_ns > 0))
        return FAIL(error, "it took no measurable time");
    if (sample->kernel_ns > allowed_ns)
        return FAIL(error, "it claims %.0f ns of a launch that took %.0f ns", sample->kernel_ns,
                    sample->event_ns);
    if (sample->most_cycles > allowed_ns * FASTEST_GHZ)
        return FAIL(error, "it claims %.0f cycles of a launch that took %.0f ns",
                    sample->most_cycles, sample->event_ns);
    if (sample->mhz < 1e3 * SLOWEST_GHZ || sample->mhz > 1e3 * FASTEST_GHZ)
        return FAIL(error, "its cycles and nanoseconds imply a clock of %.4g MHz", sample->mhz);
    if (kernel_time && reducer.of == TERM_OPERATIONS &&
        sample->kernel_ns < 0.9 * sample->event_ns - LAUNCH_COST_NS)
        return FAIL(error, "it times only %.0f ns of a launch that took %.0f ns", sample->kernel_ns,
                    sample->event_ns);
    return true;
}

static void check_point(const Probe *probe, Point *point) {
    Error error = {0};
    Values scope = {0};
    values_merge(&scope, &point->facts);
    values_set(&scope, "seed", (double)point->seed);
    point->samples = allocate(point->result.run_count, sizeof *point->samples);
    for (size_t round = 0; round < point->result.run_count; round++) {
        const Run *run = &point->result.runs[round];
        point->samples[round] = sample_of(probe, run);
        values_set(&scope, "round", (double)round);
        if (error_is_set(&error))
            continue;
        if (!check_proof(probe, run, &scope, &error))
            point->flaw = FLAW_WRONG_CHECKSUM;
        else if (!check_timing(probe, &point->samples[round], &error))
            point->flaw = FLAW_IMPLAUSIBLE_TIMING;
    }
    point->objection = error_is_set(&error) ? copy_string(error.message) : NULL;
    values_free(&scope);
}

/* A hash of all that could make the driver refuse a job, but for what a limit varies. */
static double launch_shape(const Probe *probe, const Point *point, const Job *job) {
    Text shape = {0};
    int64_t timed_shared = 0;
    for (const Step *step = job->steps; step < job->steps + job->step_count; step++)
        timed_shared += step->timer == TIMER_NONE ? 0 : step->shared_bytes;
    for (const Step *step = job->steps; step < job->steps + job->step_count; step++) {
        bool opts_in = step->kind == STEP_SET && step->attribute == ATTRIBUTE_MAX_DYNAMIC_SHARED;
        text_add(&shape, "%s %u %u %u %lld;", step->kernel, step->grid,
                 step->timer != TIMER_NONE && probe->reducer.counts_threads ? 0 : step->block,
                 step->timer == TIMER_NONE || probe->reducer.counts_threads ? step->shared_bytes
                                                                            : 0,
                 (long long)(step->value - (opts_in ? timed_shared : 0)));
    }
    char *source = render_source(probe, &point->parameters);
    text_add(&shape, "%s", source);
    uint32_t hash = string_hash(shape.data);
    free(source);
    text_free(&shape);
    return hash;
}

static void note_job_facts(Point *point, const Job *job) {
    double buffer_bytes = 0, pinned_bytes = 0, shared_bytes = (double)point->result.static_shared;
    bool opted_in = false;
    for (size_t i = 0; i < job->buffer_count; i++)
        *(job->on_host[i] ? &pinned_bytes : &buffer_bytes) += (double)job->buffer_bytes[i];
    for (size_t i = 0; i < job->step_count; i++) {
        const Step *step = &job->steps[i];
        opted_in =
            opted_in || (step->kind == STEP_SET && step->attribute == ATTRIBUTE_MAX_DYNAMIC_SHARED);
        shared_bytes += step->timer == TIMER_NONE ? 0 : step->shared_bytes;
        if (step->timer != TIMER_NONE)
            values_set(&point->facts, "timed_threads", step->block);
    }
    values_set(&point->facts, "buffer_bytes", buffer_bytes);
    values_set(&point->facts, "timed_registers", (double)point->result.registers);
    values_set(&point->facts, "pinned_bytes", pinned_bytes);
    values_set(&point->facts, "shared_bytes", shared_bytes);
    values_set(&point->facts, "opted_in", opted_in);
}

bool point_read(json_t *json, const Observation *observation, Point *point, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    point->seed = (uint64_t)field_integer(fields, "seed", 0, INT32_MAX);
    point->control = field_flag(fields, "control");
    if (!values_from_json(field_object(fields, "parameters"), &point->parameters, error) ||
        !job_result_read(json, &point->result, error))
        return false;
    point->facts = probe_inputs(observation->action.probe, &observation->inputs);
    values_merge(&point->facts, &point->parameters);
    Job job;
    if (!render_job(observation->action.probe, &point->facts, &job, error))
        return false;
    note_job_facts(point, &job);
    values_set(&point->facts, "launch_shape", launch_shape(observation->action.probe, point, &job));
    check_point(observation->action.probe, point);
    return true;
}

double sample_term(const Point *point, size_t run, Term term) {
    const Sample *sample = &point->samples[run];
    return term == TERM_CYCLES ? sample->cycles
           : term == TERM_TIME ? sample->time_ns
                               : point_fact(point, "operations");
}

double sample_reading(const Probe *probe, const Point *point, size_t run) {
    Reducer reducer = probe->reducer;
    if (reducer_divides(reducer))
        return sample_term(point, run, reducer.of) / sample_term(point, run, reducer.per);
    return reducer.kind == REDUCER_DISTINCT  ? point->samples[run].distinct_sms
           : reducer.kind == REDUCER_MAXIMUM ? point->samples[run].max_value
                                             : point_fact(point, "footprint");
}

double point_reading(const Probe *probe, const Point *point) {
    Series readings = {0};
    for (size_t run = 0; run < point->result.run_count; run++)
        series_add(&readings, sample_reading(probe, point, run));
    double median = series_median(readings);
    series_free(&readings);
    return median;
}

/* The run that the worker timed shortest: the least disturbed. */
static const Sample *calmest(const Point *point) {
    const Sample *best = &point->samples[0];
    for (size_t run = 1; run < point->result.run_count; run++)
        best = point->samples[run].event_ns < best->event_ns ? &point->samples[run] : best;
    return best;
}

static bool grows_with(const char *what, double claimed_ns, double elapsed_ns, double low,
                       double high, Flaw *flaw) {
    return (claimed_ns >= low * elapsed_ns - TIMER_SLACK_NS &&
            claimed_ns <= high * elapsed_ns + TIMER_SLACK_NS) ||
           FLAWED(
               flaw, FLAW_TIMING_MISMATCH,
               "from half the work to all of it, its %s grew by %.0f ns but the launch by %.0f ns",
               what, claimed_ns, elapsed_ns);
}

static bool check_growth(const Probe *probe, const Point *control, const Point *full,
                         double clock_mhz, Flaw *flaw) {
    const Sample *small = calmest(control), *large = calmest(full);
    double work = point_fact(full, "operations") / point_fact(control, "operations");
    double elapsed_ns = large->event_ns - small->event_ns;
    if (work < 1.5)
        return FLAWED(flaw, FLAW_NO_CONTROL,
                      "halving \"work_parameter\" must halve the workload's operations");
    if (elapsed_ns < SHORTEST_TELLING_NS)
        return FLAWED(
            flaw, FLAW_WORK_NOT_TIMED,
            "%.2g times the work took only %.0f ns longer: the loop was optimised away, or "
            "is too short to check (aim for 0.2 ms or more)",
            work, elapsed_ns);
    Reducer reducer = probe->reducer;
    if (!reducer_uses(reducer, TERM_CYCLES) && probe->timer != TIMER_KERNEL)
        return large->event_ns >= 0.75 * work * small->event_ns ||
               FLAWED(flaw, FLAW_WORK_NOT_TIMED,
                      "%.2g times the work took %.2g times as long, so the time is mostly not the "
                      "work's",
                      work, large->event_ns / small->event_ns);
    if (!grows_with("own nanoseconds", large->kernel_ns - small->kernel_ns, elapsed_ns, 0.8, 1.2,
                    flaw))
        return false;
    if (!reducer_uses(reducer, TERM_CYCLES) || reducer_dimension(reducer) == DIMENSION_FREQUENCY)
        return true;
    if (isnan(clock_mhz))
        return FLAWED(flaw, FLAW_MISSING_INPUT,
                      "its cycles cannot be checked until " CLOCK_QUANTITY " is concluded");
    /* A light load may clock above the loaded clock, and the median SM is not the last. */
    return grows_with("cycles at the measured clock",
                      1e3 * (large->cycles - small->cycles) / clock_mhz, elapsed_ns, 0.85, 1.15,
                      flaw);
}

/* A ratio takes in any fixed cost, and shows it by reading otherwise at half the work. */
static bool check_proportion(const Probe *probe, const Point *control, const Point *full,
                             double tolerance, Flaw *flaw) {
    double gap = relative_gap(point_reading(probe, control), point_reading(probe, full));
    return probe->reducer.kind != REDUCER_RATIO || gap <= fmax(tolerance, 0.01) ||
           FLAWED(flaw, FLAW_FIXED_COST,
                  "its reading moves by %g%% at half the work, so a fixed cost is timed with it; "
                  "use more work, or a slope",
                  round_significant(100 * gap, 2));
}

bool check_scaling(const Probe *probe, const Point *point, const Point *control,
                   ScalingLimits limits, Flaw *flaw) {
    if (probe->reducer.kind == REDUCER_LIMIT)
        return true; /* the driver's refusal is the reading, not anything that the kernel writes */
    if (probe->reducer.kind == REDUCER_MAXIMUM)
        return FLAWED(flaw, FLAW_UNCHECKABLE_VALUE,
                      "a value that a model's kernel writes cannot be checked, so \"maximum\" "
                      "is not open to it");
    if (!control)
        return FLAWED(flaw, FLAW_NO_CONTROL,
                      "its timing cannot be checked at two work sizes: it needs a "
                      "\"work_parameter\" whose range allows half the value");
    if (!point_is_sound(point) || !point_is_sound(control))
        return FLAWED(flaw, FLAW_NO_CONTROL, "at half the work: %s",
                      control->objection ? control->objection
                                         : OUTCOME_NAMES[control->result.outcome]);
    return check_growth(probe, control, point, limits.clock_mhz, flaw) &&
           check_proportion(probe, control, point, limits.tolerance, flaw);
}
