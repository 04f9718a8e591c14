/* Each try is looked up at once, so the strategy always knows the result of the one before. The
 * search makes the same events as one on a GPU, apart from the finals. */
#include "agent/tune/recorded_search.h"

#include <math.h>

#include "agent/tune/recorded_space.h"
#include "agent/tune/strategy.h"
#include "runtime/base/clock.h"

static json_t *start_event(const RecordedRequest *request, const RecordedSpace *recorded) {
    json_t *event = transcript_opening("tuning", TUNING_FORMAT);
    put_string(event, "kernel", recorded->kernel);
    put_string(event, "gpu", recorded->gpu);
    put_number(event, "seed", request->seed);
    tuning_put_budget(event, request->budget, false);
    put_number(event, "configurations", (double)recorded->point_count);
    json_object_update_new(event, json_pack("{so s[{}] s{so so}}", "parameters",
                                            parameters_to_json(&recorded->parameters), "cases",
                                            "recorded", "file", make_string(request->file),
                                            "best_ns", make_number(recorded->best_ns)));
    return event;
}

static json_t *try_event(RecordedSpace *recorded, const Configuration *configuration,
                         RecordedPoint point) {
    json_t *event = json_pack("{ss so ss}", "event", "try", "parameters",
                              configuration_to_json(&recorded->parameters, configuration),
                              "outcome", TRY_OUTCOME_NAMES[point.outcome]);
    if (point.outcome == TRY_OK)
        json_object_set_new(event, "times_ns", json_pack("[[o]]", make_number(point.time_ns)));
    return event;
}

static bool search(const RecordedRequest *request, RecordedSpace *recorded, TuneResult *result,
                   Error *error) {
    Tuning *tuning = &result->tuning;
    TuningBudget budget = request->budget;
    double deadline = now_seconds() + budget.time_limit_s;
    bool tries_all = recorded->point_count <= budget.tries && isinf(budget.time_limit_s);
    Strategy *strategy = strategy_create(&recorded->space, request->seed, tries_all);
    bool ok = tuning_record(tuning, &result->dir, start_event(request, recorded), error);
    Configuration next;
    while (ok && tuning->try_count < budget.tries && now_seconds() < deadline &&
           strategy_next(strategy, &next)) {
        RecordedPoint point = recorded_space_point(recorded, &next);
        strategy_tell(strategy, &next, point.outcome == TRY_OK ? point.time_ns : (double)INFINITY);
        ok = tuning_record(tuning, &result->dir, try_event(recorded, &next, point), error);
    }
    strategy_free(strategy);
    const char *status = TUNING_STATUS_NAMES[tuning->leader ? TUNING_FINISHED : TUNING_NO_WINNER];
    return ok && tuning_record(tuning, &result->dir,
                               json_pack("{ss ss}", "event", "end", "status", status), error);
}

bool tune_recorded(RecordedRequest request, TuneResult *result, Error *error) {
    *result = (TuneResult){0};
    RecordedSpace recorded;
    bool ok = recorded_space_read(request.file, &recorded, error) &&
              (!request.run_dir || run_dir_create(&result->dir, request.run_dir, error)) &&
              search(&request, &recorded, result, error);
    recorded_space_free(&recorded);
    return ok;
}
