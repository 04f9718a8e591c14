/* Everything is a difference between the long loop and the short one: the cycles by the kernel's
 * timer, the cycles by the worker's, and the count of each machine instruction. */
#include "agent/instructions/form_result.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/instructions/form_kernels.h"
#include "agent/sass/timed_code.h"
#include "runtime/base/memory.h"

/* An instruction is part of a step if at least this many run for each. The two loops' own
 * instructions may differ by one or two, which is less. */
static const double LEAST_SHARE = 0.1, LEAST_WHOLE = 1 - 0.07, MOST_NATIVE = 1 + 0.07;
/* The pilot launch is too short to lose the GPU to another process, so a trip must not take much
 * longer than it did there. */
static const double MOST_OVER_PILOT = 1.1;
enum { LEAST_REPEATS = 3, DIGITS = 3 };

const char *const FORM_REASON_NAMES[] = {"not_run",
                                         "folded",
                                         "disturbed",
                                         "noisy",
                                         "timers_disagree",
                                         "unread_code",
                                         "other_instructions",
                                         "mixed_chain",
                                         "shared_work",
                                         "data_dependent",
                                         "touches_memory",
                                         "timer_agreed",
                                         NULL};
ASSERT_NAMES_END_AT(FORM_REASON_NAMES, FORM_TIMER_AGREED);

const char *form_reason_sentence(FormReason reason) {
    static const char *const sentences[] = {
        [FORM_NOT_RUN] = "A kernel did not compile or run.",
        [FORM_FOLDED] =
            "The compiler fused or removed steps of the chain, so that figure is left out.",
        [FORM_DISTURBED] = "Another process was using the GPU.",
        [FORM_NOISY] = "The repeats differ.",
        [FORM_TIMERS_DISAGREE] = "The worker's timer does not confirm the kernel's.",
        [FORM_UNREAD_CODE] = "The machine code could not be read or counted.",
        [FORM_OTHER_INSTRUCTIONS] =
            "The times include other instructions than the one that was meant.",
        [FORM_MIXED_CHAIN] =
            "The compiler spreads the chain over two pipes, which adds to its latency.",
        [FORM_SHARED_WORK] =
            "The steps of a chain share a part of the sequence, so one alone costs more.",
        [FORM_DATA_DEPENDENT] = "The sequence branches, so other operands may take another time.",
        [FORM_TOUCHES_MEMORY] = "It touches memory, and was timed by one method only.",
        [FORM_TIMER_AGREED] = "The code is what was meant, and the worker's timer agrees.",
    };
    return sentences[reason];
}

Status form_reason_status(FormReason reason) {
    if (reason <= FORM_FOLDED)
        return STATUS_FAILED;
    if (reason <= FORM_TIMERS_DISAGREE)
        return STATUS_DISPUTED;
    return reason == FORM_TIMER_AGREED ? STATUS_VERIFIED : STATUS_MEASURED;
}

/* What the launches of one length of loop gave. */
typedef struct {
    double steps, operations;     /* of one thread, and as the workload declares them */
    double cycles, worker_cycles; /* medians */
    double uncertainty;           /* of `cycles`; it falls as there are more repeats */
    TimedCode code;
} TimedLoop;

static Series numbers_in(Fields fields, const char *key) {
    Series series = {0};
    json_t *numbers = field_array(fields, key, MAX_REPEATS);
    for (size_t i = 0; i < json_array_size(numbers); i++)
        series_add(&series, json_number_value(json_array_get(numbers, i)));
    if (series.count < LEAST_REPEATS)
        error_set(fields.error, "\"%s\" must have at least %d numbers", key, LEAST_REPEATS);
    return series;
}

static TimedLoop read_loop(json_t *json, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    Series cycles = numbers_in(fields, "cycles"), workers = numbers_in(fields, "worker_cycles");
    TimedLoop loop = {.steps = field_number(fields, "steps"),
                      .operations = field_number(fields, "operations"),
                      .cycles = series_median(cycles),
                      .uncertainty = series_spread(cycles) * series_median(cycles) *
                                     sqrt(LEAST_REPEATS / (double)cycles.count),
                      .worker_cycles = series_median(workers)};
    if (!error_is_set(error))
        timed_code_from_json(field(fields, "code"), &loop.code, error);
    series_free(&cycles);
    series_free(&workers);
    return loop;
}

static InstructionCount count_named(const TimedCode *code, const char *name) {
    for (size_t i = 0; i < code->count; i++)
        if (strings_equal(code->counts[i].name, name))
            return code->counts[i];
    return (InstructionCount){0};
}

/* An instruction under a predicate takes its issue slot and its cycles whichever way that goes. */
static StepCode step_code_of(const TimedLoop *shorter, const TimedLoop *longer) {
    if (!timed_code_was_read(&shorter->code) || !timed_code_was_read(&longer->code))
        return (StepCode){.count = NAN, .chained = NAN};
    StepCode step = {.branches = longer->code.state == CODE_DATA_DEPENDENT};
    double steps = longer->steps - shorter->steps;
    for (size_t i = 0; i < longer->code.count; i++) {
        const InstructionCount *more = &longer->code.counts[i];
        InstructionCount fewer = count_named(&shorter->code, more->name);
        InstructionKind kind = instruction_kind(more->name);
        double share =
            (more->executed + more->conditional - fewer.executed - fewer.conditional) / steps;
        if (kind == KIND_FILLER)
            continue;
        step.count += share;
        step.chained += (more->in_chain - fewer.in_chain) / steps;
        if (share < LEAST_SHARE)
            continue;
        string_list_add(&step.names, more->name);
        step.branches = step.branches || kind == KIND_BRANCH;
        step.touches_memory = step.touches_memory || kind_accesses_memory(kind);
    }
    return step;
}

/* A row that lists no mnemonics means whatever it becomes. */
static size_t count_meant(const StepCode *code, const char *mnemonics) {
    size_t count = 0;
    for (size_t i = 0; i < code->names.count; i++)
        count += !mnemonics || name_has_any_mnemonic(code->names.items[i], mnemonics);
    return count;
}

static FormReason judge_code(const StepCode *code, FormFigure figure, const char *mnemonics) {
    if (isnan(code->count))
        return FORM_UNREAD_CODE;
    if (code->branches)
        return FORM_DATA_DEPENDENT;
    size_t meant = count_meant(code, mnemonics);
    if (!meant || code->count < LEAST_WHOLE ||
        (figure == FIGURE_LATENCY && code->chained < LEAST_WHOLE))
        return FORM_FOLDED;
    if (meant < code->names.count)
        return FORM_OTHER_INSTRUCTIONS;
    if (figure == FIGURE_LATENCY && code->count <= MOST_NATIVE && code->names.count > 1)
        return FORM_MIXED_CHAIN;
    return code->touches_memory ? FORM_TOUCHES_MEMORY : FORM_TIMER_AGREED;
}

static FormReason judge_times(Fields fields, const TimedLoop *shorter, const TimedLoop *longer) {
    double cycles = longer->cycles - shorter->cycles;
    double cycles_a_trip = longer->cycles / field_number(fields, "trips");
    if (field_number_or(fields, "mps_clients", 0) > 1 ||
        cycles_a_trip > MOST_OVER_PILOT * field_number(fields, "pilot_cycles_a_trip"))
        return FORM_DISTURBED;
    if (at_least_or_unknown(longer->uncertainty + shorter->uncertainty,
                            FORM_TOLERANCE / 2 * cycles))
        return FORM_NOISY;
    if (above_or_unknown(relative_gap(cycles, longer->worker_cycles - shorter->worker_cycles),
                         FORM_TOLERANCE))
        return FORM_TIMERS_DISAGREE;
    return FORM_TIMER_AGREED;
}

static FormReason less_trusted(FormReason a, FormReason b) { return a < b ? a : b; }

bool figure_result_of(json_t *launches, FormFigure figure, const char *mnemonics,
                      FigureResult *result, Error *error) {
    *result = (FigureResult){.value = NAN, .code = {.count = NAN, .chained = NAN}};
    Fields fields = fields_of(launches, NULL, error);
    if (field(fields, "problem"))
        return !error_is_set(error);
    json_t *loops = field_array(fields, "loops", LOOP_LENGTH_COUNT);
    TimedLoop shorter = read_loop(json_array_get(loops, LOOP_SHORT), error),
              longer = read_loop(json_array_get(loops, LOOP_LONG), error);
    result->code = step_code_of(&shorter, &longer);
    result->reason = less_trusted(judge_code(&result->code, figure, mnemonics),
                                  judge_times(fields, &shorter, &longer));
    double each = (longer.cycles - shorter.cycles) / (longer.operations - shorter.operations);
    if (result->reason != FORM_FOLDED && each > 0 && isfinite(each))
        result->value = round_significant(figure == FIGURE_LATENCY ? each : 1 / each, DIGITS);
    timed_code_free(&shorter.code);
    timed_code_free(&longer.code);
    return !error_is_set(error);
}

/* The code that is shown is the latency's, unless only the rate has a value. */
bool form_result_of(json_t *event, FormResult *result, Error *error) {
    Fields fields = fields_of(event, NULL, error);
    *result = (FormResult){.event = json_incref(event),
                           .ptx = field_string(fields, "ptx"),
                           .group = field_string(fields, "group"),
                           .reason = FORM_TIMER_AGREED};
    if (!field(fields, "latency") && !field(fields, "rate"))
        return FAIL(error, "a form needs a \"latency\" or a \"rate\"");
    if (field_flag(fields, "shares_work"))
        result->reason = FORM_SHARED_WORK;
    FigureResult figures[FIGURE_COUNT] = {{.value = NAN}, {.value = NAN}};
    for (FormFigure i = 0; i < FIGURE_COUNT; i++) {
        json_t *launches = field_object(fields, FORM_FIGURE_NAMES[i]);
        if (!launches)
            continue;
        figure_result_of(launches, i, field_string_or(fields, "mnemonics", NULL), &figures[i],
                         error);
        result->reason = less_trusted(result->reason, figures[i].reason);
        if (string_in(launches, "problem"))
            result->problem = string_in(launches, "problem");
    }
    result->latency_cycles = figures[FIGURE_LATENCY].value;
    result->per_cycle_per_sm = figures[FIGURE_RATE].value;
    bool shows_rate = isnan(result->latency_cycles) && field(fields, "rate");
    FormFigure shown = shows_rate ? FIGURE_RATE : FIGURE_LATENCY;
    result->code = figures[shown].code;
    string_list_free(&figures[!shown].code.names);
    result->status = form_reason_status(result->reason);
    if (result->status == STATUS_FAILED && !isnan(figures[shown].value))
        result->status = status_lower(STATUS_MEASURED, form_reason_status(figures[shown].reason));
    return !error_is_set(error);
}

void form_result_free(FormResult *result) {
    json_decref(result->event);
    string_list_free(&result->code.names);
}

const char *form_result_kind(const FormResult *result) {
    if (result->code.branches || result->code.count > MOST_NATIVE)
        return "sequence";
    return result->code.count >= LEAST_WHOLE ? "native" : NULL;
}

StringList form_result_pipes(const FormResult *result) {
    StringList pipes = {0};
    for (size_t i = 0; i < result->code.names.count; i++) {
        const char *pipe = pipe_of_instruction(result->code.names.items[i]);
        if (pipe && !string_list_has(&pipes, pipe))
            string_list_add(&pipes, pipe);
    }
    return pipes;
}
