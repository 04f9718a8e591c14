/* Keeps a comparison's problems in the order in which they were found. */
#include "agent/compare/problems.h"

#include "runtime/base/memory.h"

FleetProblem *fleet_problems_add(FleetProblems *problems, FleetProblemKind kind, const PastRun *run,
                                 const char *format, ...) {
    Text summary = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&summary, format, arguments);
    va_end(arguments);
    FleetProblem *problem = PUSH(problems->items, problems->count);
    *problem = (FleetProblem){
        .kind = kind, .run = run, .host = run ? run->host : NULL, .summary = text_take(&summary)};
    return problem;
}

void fleet_problems_free(FleetProblems *problems) {
    for (size_t i = 0; i < problems->count; i++) {
        free(problems->items[i].summary);
        free(problems->items[i].quantity);
    }
    free(problems->items);
}

const char *fleet_problem_id(const FleetProblem *problem) {
    static const char *const ids[] = {
        [FLEET_UNREADABLE] = "unreadable",     [FLEET_UNANSWERED] = "in_doubt",
        [FLEET_NOT_MEASURED] = "not_measured", [FLEET_OUTLIER] = "outlier",
        [FLEET_WRONG_MODEL] = "wrong_model",   [FLEET_GPU_COUNT] = "card_count",
        [FLEET_HOST_COUNT] = "host_count",     [FLEET_OUT_OF_BOUNDS] = "out_of_bounds"};
    return problem->kind == FLEET_FINDING ? problem->finding->id : ids[problem->kind];
}
