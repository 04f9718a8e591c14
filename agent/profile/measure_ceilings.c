/* Runs the built-in planner, with nobody watching, on the quantities that
 * templates/diagnosis/ceilings.json lists, and reads the ceilings back from its transcript. */
#include "agent/profile/measure_ceilings.h"

#include <math.h>

#include "agent/planner/planner.h"
#include "runtime/base/clock.h"

static const double TIME_LIMIT_S = 60;

static Decision allow(LoopHooks *self, Loop *loop, Action *action) {
    (void)self, (void)loop, (void)action;
    return DECISION_RUN;
}

static void ignore_verdict(LoopHooks *self, const Observation *observation, const char *verdict) {
    (void)self, (void)observation, (void)verdict;
}

static void measure(Loop *loop, const StringList *quantities) {
    Spec spec = spec_empty();
    for (size_t i = 0; i < quantities->count; i++)
        spec_add_target(&spec, quantities->items[i], &loop->error);
    planner_compile_ahead(loop, &spec.targets);
    loop_begin(loop, (Request){.spec = spec, .tolerance_pct = NAN});
    loop_map_targets(loop);
    planner_run(loop);
    loop_end(loop);
    spec_free(&spec);
}

bool measure_quietly(Worker *worker, const StringList *quantities, const char *directory,
                     Error *error) {
    Catalogue catalogue;
    LoopHooks silent = {allow, ignore_verdict};
    Resolver *resolver =
        catalogue_load_built_in(&catalogue, error) ? resolver_open(&catalogue, error) : NULL;
    Loop loop = {.catalogue = &catalogue,
                 .resolver = resolver,
                 .worker = worker,
                 .hooks = &silent,
                 .began = now_seconds(),
                 .deadline = now_seconds() + TIME_LIMIT_S};
    if (resolver && run_dir_create(&loop.dir, directory, error))
        measure(&loop, quantities);
    if (error_is_set(&loop.error))
        error_set_kind(error, ERROR_FAILED, "%s", loop.error.message);
    inspector_free(&loop.inspector);
    ledger_free(&loop.ledger);
    run_dir_close(&loop.dir);
    resolver_close(resolver);
    catalogue_free(&catalogue);
    return !error_is_set(error);
}

bool ceilings_measure(Worker *worker, const char *directory, Ceilings *ceilings, Error *error) {
    StringList quantities = ceiling_quantities();
    bool ok = measure_quietly(worker, &quantities, directory, error);
    string_list_free(&quantities);
    return ok && ceilings_read(directory, ceilings, error);
}
