/* Runs each search to its end against a scripted device, and checks the estimate that it reaches.
 */
#include "agent/ledger/verdicts.h"
#include "test/unit/scripted_search.h"
#include "test/unit/table.h"

typedef struct {
    const char *name;
    Scene scene;
    double value, margin;    /* the value is checked only if the estimate must be stable */
    size_t experiment_count; /* 0 if any number will do */
    EstimateState state;
    unsigned last_repeats; /* of the last experiment; 0 if any number will do */
} ResultRow;

static const ResultRow RESULTS[] = {
    {"the clock is read after it has warmed up",
     {.subject = CLOCK, SETTLE_METHOD, .device = {.warm_up_s = 0.5}},
     .state = ESTIMATE_STABLE,
     .value = 1000},
    {"--sustain waits for a clock that settles a little late",
     {.subject = CLOCK, SETTLE_METHOD, .start = "{'sustain_s': 1}", .device = {.warm_up_s = 2}},
     .state = ESTIMATE_STABLE,
     .value = 1000},
    /* Two experiments reach 1.01 s, and 15 more of 0.16 s each pass the bound of 3.256 s. */
    {"--sustain gives up on a clock that never settles",
     {.subject = CLOCK,
      SETTLE_METHOD,
      .start = "{'sustain_s': 1.005}",
      .device = {.warm_up_s = 10}},
     .state = ESTIMATE_NOISY,
     .experiment_count = 17},
    {"a long --sustain may take more than 40 experiments",
     {.subject = CLOCK, SETTLE_METHOD, .start = "{'sustain_s': 28.7}"},
     .state = ESTIMATE_STABLE,
     .value = 1000,
     .experiment_count = 45},
    {"tuning reaches the peak",
     {.subject = RATE, TUNE_METHOD},
     .state = ESTIMATE_STABLE,
     .value = 100,
     .margin = 0.01},
    {"a sharp step is located to half the tolerance",
     {.subject = CACHE_SIZE, STEPS_METHOD, .device = {.cache_bytes = {5000}}},
     .state = ESTIMATE_STABLE,
     .value = 5000,
     .margin = 50},
    {"a step beyond the quantity's sizes is found",
     {.subject = CACHE_SIZE, STEPS_METHOD, .device = {.cache_bytes = {25000}}},
     .state = ESTIMATE_STABLE,
     .value = 25000,
     .margin = 250},
    {"a second step just past the last size is not missed",
     {.subject = CACHE_SIZE, STEPS_METHOD, .device = {.cache_bytes = {8000, 16500}}},
     .state = ESTIMATE_STABLE,
     .value = 16500,
     .margin = 165},
    /* The value is read a third of the way up the ramp. */
    {"noisy sizes at the step are repeated until they are stable",
     {.subject = CACHE_SIZE,
      STEPS_METHOD,
      .device = {.cache_bytes = {5000}, .ramp = 0.3, .noisy_experiments = 1, .scatter = 0.03}},
     .state = ESTIMATE_STABLE,
     .value = 5500,
     .margin = 55},
    {"a curve that is too noisy is given up at once",
     {.subject = CACHE_SIZE,
      STEPS_METHOD,
      .device = {.cache_bytes = {5000}, .noisy_experiments = ALWAYS}},
     .state = ESTIMATE_NOISY,
     .experiment_count = 1},
    {"too few repeats of each size are made up",
     {.subject = CACHE_SIZE,
      .method = "{'search': 'steps', 'repeats': 2}",
      .device = {.cache_bytes = {5000}}},
     .state = ESTIMATE_STABLE,
     .value = 5000,
     .margin = 50},
    {"a large limit is found to the byte",
     {.subject = LIMIT,
      .manifest = "{'parameters': {'bytes': {'default': 1}}}",
      BISECT_METHOD,
      .device = {.limit_bytes = 1000000007}},
     .state = ESTIMATE_STABLE,
     .value = 1000000007},
    {"buffers that never fit are given up after 40 experiments",
     {.subject = LATENCY,
      .method = "{'parameters': {'bytes': 'GiB'}}",
      .device = {.memory_bytes = 1}},
     .state = ESTIMATE_NONE,
     .experiment_count = 40},
};

static void run_to_the_end(ScriptedSearch *search) {
    enum { ENDLESS = 200 };
    for (bool is_finished = false; !is_finished;) {
        assert_true(search->experiment_count < ENDLESS);
        SearchStep step = scripted_next(search);
        is_finished = step.is_finished;
        if (!is_finished)
            scripted_run(search, &step.action, (Mishap){0});
        search_step_free(&step);
    }
}

static void check_result(void **state) {
    const ResultRow *row = *state;
    ScriptedSearch search;
    scripted_open(&search, &row->scene);
    run_to_the_end(&search);
    Observations observed = ledger_current_observations(&search.ledger, search.request.quantity);
    Verdict verdict = ledger_verify(&search.ledger, search.request.quantity, &observed);
    assert_int_equal(verdict.estimate_count, 1);
    assert_string_equal(ESTIMATE_STATE_NAMES[verdict.estimates[0].state],
                        ESTIMATE_STATE_NAMES[row->state]);
    if (row->state == ESTIMATE_STABLE)
        assert_near(verdict.estimates[0].value, row->value, row->margin);
    if (row->experiment_count)
        assert_int_equal(search.experiment_count, row->experiment_count);
    if (row->last_repeats)
        assert_int_equal(observed.items[observed.count - 1]->action.repeats, row->last_repeats);
    verdict_free(&verdict);
    observations_free(&observed);
    scripted_close(&search);
}

int main(void) { return RUN_TABLE(RESULTS, check_result) > 0; }
