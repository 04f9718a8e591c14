/* Tests which experiment each search chooses. A row lists every action that the search must choose
 * against a scripted device, in order. */
#include "test/unit/scripted_search.h"
#include "test/unit/table.h"

enum { MAX_ROW_STEPS = 9 };

typedef struct {
    /* The action that must come next: its repeats, and then its parameters. */
    const char *action;
    Mishap mishap;
    bool then_resume;
} ExpectedStep;

typedef struct {
    const char *name;
    Scene scene;
    ExpectedStep steps[MAX_ROW_STEPS];
    bool goes_on; /* the search must want more after these steps; otherwise it must be finished */
} ActionRow;

static const ActionRow REPEAT[] = {
    {"a stable first experiment ends the search",
     {.subject = LATENCY},
     .steps = {{.action = "3x"}}},
    {"a noisy experiment is run again with twice the repeats, until its outlier can be left out",
     {.subject = LATENCY, .device = {.noisy_experiments = 1}},
     .steps = {{.action = "3x"}, {.action = "6x"}, {.action = "12x"}}},
    {"four noisy experiments are the most",
     {.subject = LATENCY, .device = {.noisy_experiments = ALWAYS, .scatter = 0.04}},
     .steps = {{.action = "3x"}, {.action = "6x"}, {.action = "12x"}, {.action = "24x"}}},
    {"a scatter that no repeats could mend ends the search",
     {.subject = LATENCY, .method = "{'repeats': 40}", .device = {.noisy_experiments = ALWAYS}},
     .steps = {{.action = "40x"}}},
    {"the repeats never exceed what the worker allows",
     {.subject = LATENCY,
      .method = "{'repeats': 40}",
      .device = {.noisy_experiments = ALWAYS, .scatter = 0.04}},
     .steps = {{.action = "40x"}, {.action = "64x"}, {.action = "64x"}, {.action = "64x"}}},
    {"a method's sweep replaces its fixed value, and is repeated whole",
     {.subject = LATENCY,
      .method = "{'repeats': 5, 'parameters': {'work': 500}, 'sweep': {'work': [10000, 20000]}}",
      .device = {.noisy_experiments = 1, .scatter = 0.015}},
     .steps = {{.action = "5x work=[10000 20000]"}, {.action = "10x work=[10000 20000]"}}},
    {"a wrong checksum is not repeated",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.has_wrong_checksum = true}}}},
    {"the first attempt ignores the retry's parameters",
     {.subject = LATENCY,
      .method = "{'parameters': {'bytes': '2 * KiB'}, 'retry': {'bytes': 512}}"},
     .steps = {{.action = "3x bytes=2048"}}},
    {"a retry replaces only the parameters that it names",
     {.subject = LATENCY,
      .method = "{'parameters': {'work': 20000, 'bytes': 2048}, 'retry': {'bytes': 512}}",
      .attempt = ATTEMPT_RETRY},
     .steps = {{.action = "3x work=20000, bytes=512"}}},
    {"an investigation goes back to the method's own parameters",
     {.subject = LATENCY,
      .method = "{'parameters': {'bytes': 2048}, 'retry': {'bytes': 512}}",
      .attempt = ATTEMPT_INVESTIGATION},
     .steps = {{.action = "3x bytes=2048"}}},
};

#define WINDOWS .manifest = "{'parameters': {'windows': {'default': 1}}}"

static const ActionRow SETTLE[] = {
    {"a constant clock is loaded for the quantity's least time",
     {.subject = CLOCK, SETTLE_METHOD},
     .steps = {{.action = "4x"}, {.action = "8x"}}},
    {"a clock that keeps drifting gets six experiments",
     {.subject = CLOCK, SETTLE_METHOD, .device = {.warm_up_s = 4}},
     .steps = {{.action = "4x"},
               {.action = "8x"},
               {.action = "16x"},
               {.action = "32x"},
               {.action = "64x"},
               {.action = "64x"}}},
    {"--sustain plans only the launches that are left",
     {.subject = CLOCK, SETTLE_METHOD, .start = "{'sustain_s': 1.005}"},
     .steps = {{.action = "64x"}, {.action = "37x"}}},
    {"--sustain runs at least 16 repeats",
     {.subject = CLOCK, SETTLE_METHOD, .start = "{'sustain_s': 0.7}"},
     .steps = {{.action = "64x"}, {.action = "16x"}}},
    {"a long --sustain puts several windows in each launch",
     {.subject = CLOCK, WINDOWS, SETTLE_METHOD, .start = "{'sustain_s': 10}"},
     .steps = {{.action = "64x windows=8"}},
     .goes_on = true},
    {"a launch has at most 50 windows",
     {.subject = CLOCK, WINDOWS, SETTLE_METHOD, .start = "{'sustain_s': 3600}"},
     .steps = {{.action = "64x windows=50"}},
     .goes_on = true},
    {"--sustain ends if the launches add no time under load",
     {.subject = CLOCK, SETTLE_METHOD, .start = "{'sustain_s': 10}"},
     .steps = {{"64x", .mishap = {.outcome = OUTCOME_REFUSED}}}},
};

#define TUNE_BLOCK "2x block=[128 256 512]"
#define TUNE_UNROLL "2x work=100000000, bytes=1024, block=256, unroll=[2 4 8]"
#define AT_THE_PEAK " work=100000000, bytes=1024, block=256, unroll=4"

static const ActionRow MAXIMISE[] = {
    {"each parameter is tuned from the best point so far, and the best is repeated",
     {.subject = RATE, TUNE_METHOD},
     .steps = {{.action = TUNE_BLOCK}, {.action = TUNE_UNROLL}, {.action = "3x" AT_THE_PEAK}}},
    {"a noisy peak is run four times at most",
     {.subject = RATE, TUNE_METHOD, .device = {.noisy_experiments = ALWAYS, .scatter = 0.04}},
     .steps = {{.action = TUNE_BLOCK},
               {.action = TUNE_UNROLL},
               {.action = "3x" AT_THE_PEAK},
               {.action = "6x" AT_THE_PEAK},
               {.action = "12x" AT_THE_PEAK},
               {.action = "24x" AT_THE_PEAK}}},
    {"tuning stops at a wrong checksum",
     {.subject = RATE, TUNE_METHOD},
     .steps = {{TUNE_BLOCK, .mishap = {.has_wrong_checksum = true}}}},
    {"a sweep that was cut short at its last point is run again",
     {.subject = RATE, TUNE_METHOD},
     .steps = {{TUNE_BLOCK, .mishap = {.outcome = OUTCOME_CUT_SHORT, .only_last_point = true}},
               {.action = TUNE_BLOCK},
               {.action = TUNE_UNROLL}},
     .goes_on = true},
    {"a sweep that faulted at its last point is run again",
     {.subject = RATE, TUNE_METHOD},
     .steps = {{TUNE_BLOCK, .mishap = {.outcome = OUTCOME_FAULT, .only_last_point = true}},
               {.action = TUNE_BLOCK},
               {.action = TUNE_UNROLL}},
     .goes_on = true},
    {"a sweep copied from another GPU is only a starting point",
     {.subject = RATE, TUNE_METHOD},
     .steps = {{TUNE_BLOCK, .mishap = {.is_copied = true}},
               {.action = "2x work=100000000, bytes=1024, unroll=1, block=[128 256 512]"}},
     .goes_on = true},
};

#define DOUBLING "3x bytes=[1024 2048 4096 8192 16384]"

static const ActionRow STEPS[] = {
    {"the gap that holds the step is cut into four equal ratios",
     {.subject = CACHE_SIZE, STEPS_METHOD, .device = {.cache_bytes = {5000}}},
     .steps = {{.action = DOUBLING}, {.action = "3x bytes=[4864 5792 6880]"}},
     .goes_on = true},
    {"a curve that ends in a climb is filled in and extended",
     {.subject = CACHE_SIZE, STEPS_METHOD, .device = {.cache_bytes = {10000}}},
     .steps = {{.action = DOUBLING}, {.action = "3x bytes=[9728 11584 13776 32768]"}},
     .goes_on = true},
    {"a flat curve is extended as far as the parameter allows",
     {.subject = CACHE_SIZE, STEPS_METHOD},
     .steps = {{.action = DOUBLING},
               {.action = "3x bytes=[32768]"},
               {.action = "3x bytes=[65536]"}}},
    {"sizes under the parameter's least are not tried",
     {.subject = CACHE_SIZE,
      .manifest = "{'parameters': {'bytes': {'default': 4096, 'min': 4096}}}",
      STEPS_METHOD},
     .steps = {{.action = "3x bytes=[4096 8192 16384]"}},
     .goes_on = true},
    {"a size parameter that counts lines is swept in lines",
     {.subject = CACHE_SIZE, .manifest = "{'workload': {'footprint': '64 * bytes'}}", STEPS_METHOD},
     .steps = {{.action = "3x bytes=[16 32 64 128 256]"}},
     .goes_on = true},
    {"sizes that faulted are tried again",
     {.subject = CACHE_SIZE, STEPS_METHOD},
     .steps = {{DOUBLING, .mishap = {.outcome = OUTCOME_FAULT}}, {.action = DOUBLING}},
     .goes_on = true},
    {"sizes that ran out of memory are neither tried again nor shrunk",
     {.subject = CACHE_SIZE, STEPS_METHOD, .device = {.memory_bytes = 20000}},
     .steps = {{.action = DOUBLING}, {.action = "3x bytes=[32768]"}}},
};

#define POWERS_OF_TWO "1x bytes=[1 2 4 8 16 32 64 128 256]"

static const ActionRow BISECT[] = {
    {"the bracket is cut into eight parts until it closes",
     {.subject = LIMIT, BISECT_METHOD, .device = {.limit_bytes = 100}},
     .steps = {{.action = POWERS_OF_TWO},
               {.action = "1x bytes=[65 72 80 88 96 104 112 120]"},
               {.action = "1x bytes=[97 98 99 100 101 102 103]"}}},
    {"a limit that is a power of two takes one more sweep",
     {.subject = LIMIT, BISECT_METHOD, .device = {.limit_bytes = 64}},
     .steps = {{.action = POWERS_OF_TWO}, {.action = "1x bytes=[65 72 80 88 96 104 112 120]"}}},
    {"another method's limit is confirmed with two launches",
     {.subject = LIMIT, BISECT_METHOD, .other_value = 100, .device = {.limit_bytes = 100}},
     .steps = {{.action = "1x bytes=[100 101]"}}},
    {"another method's wrong limit is followed by a full search",
     {.subject = LIMIT, BISECT_METHOD, .other_value = 50, .device = {.limit_bytes = 100}},
     .steps = {{.action = "1x bytes=[50 51]"}, {.action = POWERS_OF_TWO}},
     .goes_on = true},
    {"the search ends if no size is refused",
     {.subject = LIMIT, BISECT_METHOD},
     .steps = {{.action = POWERS_OF_TWO}}},
};

static const ActionRow OUT_OF_MEMORY[] = {
    {"buffers shrink by a quarter until they fit",
     {.subject = LATENCY, .device = {.memory_bytes = 600}},
     .steps = {{.action = "3x"}, {.action = "3x bytes=768"}, {.action = "3x bytes=576"}}},
    {"the size that fitted is kept for later experiments",
     {.subject = LATENCY, .device = {.memory_bytes = 800, .noisy_experiments = 2}},
     .steps = {{.action = "3x"},
               {.action = "3x bytes=768"},
               {.action = "6x bytes=768"},
               {.action = "12x bytes=768"}}},
    {"a sweep over the size is not given a smaller fixed size as well",
     {.subject = LIMIT, BISECT_METHOD, .other_value = 100, .device = {.memory_bytes = 50}},
     .steps = {{.action = "1x bytes=[100 101]"}, {.action = POWERS_OF_TWO}}},
    {"a probe with no size parameter is given up",
     {.subject = LATENCY, .manifest = "{'size_parameter': null}", .device = {.memory_bytes = 600}},
     .steps = {{.action = "3x"}}},
};

static const ActionRow FAILURES[] = {
    {"one fault is tried again with the same repeats",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.outcome = OUTCOME_FAULT}}, {.action = "3x"}}},
    {"a second fault ends the search",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.outcome = OUTCOME_FAULT}},
               {"3x", .mishap = {.outcome = OUTCOME_FAULT}}}},
    {"a timeout and a dead worker count as faults",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.outcome = OUTCOME_TIMEOUT}},
               {"3x", .mishap = {.outcome = OUTCOME_WORKER_DIED}}}},
    {"an experiment that was cut short is no fault",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.outcome = OUTCOME_CUT_SHORT}},
               {"3x", .mishap = {.outcome = OUTCOME_CUT_SHORT}},
               {.action = "3x"}}},
    {"a compile error ends the search",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.outcome = OUTCOME_COMPILE_ERROR}}}},
    {"a rejected action ends the search",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.is_rejected = true}}}},
    {"faults before a resume are forgiven",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.outcome = OUTCOME_FAULT}},
               {"3x", .mishap = {.outcome = OUTCOME_FAULT}, .then_resume = true},
               {"3x", .mishap = {.outcome = OUTCOME_FAULT}},
               {.action = "3x"}}},
    {"a compile error before a resume is forgiven",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.outcome = OUTCOME_COMPILE_ERROR}, .then_resume = true},
               {.action = "3x"}}},
    {"a user's skip outlasts a resume",
     {.subject = LATENCY},
     .steps = {{"3x", .mishap = {.outcome = OUTCOME_SKIPPED}, .then_resume = true}}},
};

/* A launch of 10,000 operations takes 1 ms, and work is resized to fill 88% of a 2 ms slice. */
static const ActionRow TIME_SLICES[] = {
    {"a launch that fits gets three spare repeats",
     {.subject = LATENCY, .is_time_sliced = true},
     .steps = {{.action = "6x"}}},
    {"a launch that is too long is resized",
     {.subject = LATENCY, .method = "{'parameters': {'work': 32000}}", .is_time_sliced = true},
     .steps = {{.action = "6x work=32000"}, {.action = "6x work=17600"}}},
    {"resizing keeps to the parameter's range, and is tried four times",
     {.subject = LATENCY,
      .manifest = "{'parameters': {'work': {'default': 32000, 'min': 30000}}}",
      .is_time_sliced = true},
     .steps = {{.action = "6x"},
               {.action = "6x work=30000"},
               {.action = "6x work=30000"},
               {.action = "6x work=30000"},
               {.action = "6x work=30000"}}},
    {"the clock gets no spare repeats, since time slices do not disturb it",
     {.subject = CLOCK, SETTLE_METHOD, .is_time_sliced = true},
     .steps = {{.action = "4x"}, {.action = "8x"}}},
};

/* Returns a text such as "3x work=100, bytes=[1 2]", or "finished". The caller frees it. */
static char *describe_step(const SearchStep *step) {
    if (step->is_finished)
        return copy_string("finished");
    Text parameters = {0};
    action_describe_parameters(&step->action, &parameters);
    char *text = format_string("%ux%s%s", step->action.repeats, parameters.length ? " " : "",
                               text_string(&parameters));
    text_free(&parameters);
    return text;
}

static void check_actions(void **state) {
    const ActionRow *row = *state;
    ScriptedSearch search;
    scripted_open(&search, &row->scene);
    for (size_t i = 0; i < MAX_ROW_STEPS && row->steps[i].action; i++) {
        SearchStep step = scripted_next(&search);
        char *chosen = describe_step(&step);
        assert_string_equal(chosen, row->steps[i].action);
        assert_int_equal(step.formula_errors.count, 0);
        scripted_run(&search, &step.action, row->steps[i].mishap);
        if (row->steps[i].then_resume)
            scripted_resume(&search);
        free(chosen);
        search_step_free(&step);
    }
    SearchStep last = scripted_next(&search);
    assert_int_equal(last.is_finished, !row->goes_on);
    search_step_free(&last);
    scripted_close(&search);
}

/* What the first step must say besides its parameters. */
typedef struct {
    const char *name;
    Scene scene;
    double requested[2]; /* the range that the requester expects, or zeros for none */
    double expected[2];
    const char *action;
    const char *failed_formula; /* a part of the one error that must be reported, or NULL */
} FirstStepRow;

static const FirstStepRow FIRST_STEPS[] = {
    {"the expected range is the quantity's own", {.subject = LATENCY}, .expected = {1, 1000}, "3x"},
    {"another method's value narrows the expected range to the tolerance",
     {.subject = LATENCY, .other_value = 200},
     .expected = {196, 204},
     "3x"},
    {"a retry does not expect what the same probe found before",
     {.subject = LATENCY, .own_value = 200, .attempt = ATTEMPT_RETRY},
     .expected = {1, 1000},
     "3x"},
    {"a model's own expected range is kept",
     {.subject = LATENCY, .other_value = 200},
     .requested = {5, 7},
     .expected = {5, 7},
     "3x"},
    {"a formula that names an unknown quantity is reported, and the others still apply",
     {.subject = LATENCY, .method = "{'parameters': {'bytes': 'absent * 2', 'work': 20000}}"},
     .expected = {1, 1000},
     "3x work=20000",
     "absent * 2"},
    {"a retry's bad formula is reported, and the method's own value stands",
     {.subject = LATENCY,
      .method = "{'parameters': {'bytes': 2048}, 'retry': {'bytes': '1 / 0'}}",
      .attempt = ATTEMPT_RETRY},
     .expected = {1, 1000},
     "3x bytes=2048",
     "1 / 0"},
};

static void check_first_step(void **state) {
    const FirstStepRow *row = *state;
    ScriptedSearch search;
    scripted_open(&search, &row->scene);
    if (row->requested[1] > 0) {
        search.request.expect_low = row->requested[0];
        search.request.expect_high = row->requested[1];
    }
    SearchStep step = scripted_next(&search);
    char *chosen = describe_step(&step);
    assert_string_equal(chosen, row->action);
    assert_number(step.action.expect_low, row->expected[0]);
    assert_number(step.action.expect_high, row->expected[1]);
    assert_int_equal(step.formula_errors.count, row->failed_formula ? 1 : 0);
    if (row->failed_formula)
        assert_mentions(step.formula_errors.items[0], row->failed_formula);
    free(chosen);
    search_step_free(&step);
    scripted_close(&search);
}

int main(void) {
    int failures = RUN_TABLE(REPEAT, check_actions);
    failures += RUN_TABLE(SETTLE, check_actions);
    failures += RUN_TABLE(MAXIMISE, check_actions);
    failures += RUN_TABLE(STEPS, check_actions);
    failures += RUN_TABLE(BISECT, check_actions);
    failures += RUN_TABLE(OUT_OF_MEMORY, check_actions);
    failures += RUN_TABLE(FAILURES, check_actions);
    failures += RUN_TABLE(TIME_SLICES, check_actions);
    failures += RUN_TABLE(FIRST_STEPS, check_first_step);
    return failures > 0;
}
