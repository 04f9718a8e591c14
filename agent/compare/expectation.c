/* Reads an --expect file, and holds runs to it. The names of its bounds are resolved just as a
 * spec's targets are, so they may use any spelling and unit. */
#include "agent/compare/expectation.h"

#include <math.h>
#include <string.h>

#include "agent/environment/findings.h"
#include "agent/names/resolve.h"
#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"

enum { MAX_EXPECTATION_BYTES = 1 << 20 };

/* A name that is not understood is kept as an id, since it may be a user's own quantity. */
static void read_bounds(Expectation *expectation, Fields fields, const Resolver *resolver,
                        bool are_minimums) {
    json_t *bounds = field_object(fields, are_minimums ? "minimums" : "maximums"), *limit;
    const char *name;
    json_object_foreach(bounds, name, limit) {
        Bound *bound = PUSH(expectation->bounds, expectation->bound_count);
        *bound = (Bound){.name = name,
                         .id = name,
                         .limit = field_number((Fields){bounds, fields.error}, name),
                         .is_minimum = are_minimums};
        Meaning meaning = resolve(resolver, name, false);
        if (meaning.quantity) {
            bound->id = meaning.quantity->id;
            bound->own_unit = meaning.quantity->unit;
            bound->unit = meaning.unit;
        }
        meaning_free(&meaning);
    }
}

static StringList read_allowed(Fields fields) {
    StringList allowed = string_list_from_json(field_strings(fields, "allow", SIZE_MAX));
    StringList known = {0};
    string_list_add_array(&known, ENVIRONMENT_ISSUE_IDS);
    Text choices = {0};
    for (size_t i = 0; i < known.count; i++)
        text_join(&choices, ", ", "%s", known.items[i]);
    for (size_t i = 0; i < allowed.count; i++)
        if (!string_list_has(&known, allowed.items[i]))
            error_set(fields.error, "\"allow\" has \"%.80s\", but each entry must be one of: %s",
                      allowed.items[i], text_string(&choices));
    text_free(&choices);
    string_list_free(&known);
    return allowed;
}

bool expectation_read(const char *path, const Catalogue *catalogue, Expectation *expectation,
                      Error *error) {
    expectation->json = read_lenient(path, MAX_EXPECTATION_BYTES, error);
    if (!expectation->json)
        return false;
    Fields fields =
        fields_of(expectation->json, "about model cards hosts minimums maximums allow", error);
    expectation->model = field_string_or(fields, "model", NULL);
    if (expectation->model && !*expectation->model)
        error_set(error, "\"model\" is empty; leave it out to accept any GPU");
    expectation->allowed = read_allowed(fields);
    expectation->gpus_per_host = field_integer_or(fields, "cards", 1, INT32_MAX, 0);
    expectation->hosts = field_integer_or(fields, "hosts", 1, INT32_MAX, 0);
    Resolver *resolver = resolver_open(catalogue, error);
    if (resolver) {
        read_bounds(expectation, fields, resolver, true);
        read_bounds(expectation, fields, resolver, false);
    }
    resolver_close(resolver);
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", path);
}

/* In the bound's unit. It is NaN if the run lacks the value, or the clock to convert it by. */
static double value_for_bound(const PastRun *run, const Bound *bound) {
    double value = values_get(&run->values, bound->id);
    if (!bound->unit)
        return value;
    double mhz = values_get(&run->values, CLOCK_QUANTITY);
    return value * conversion_factor(bound->own_unit, bound->unit, mhz);
}

static void check_bounds(const Expectation *expectation, const PastRun *run,
                         FleetProblems *problems) {
    Text missing = {0};
    for (size_t i = 0; i < expectation->bound_count; i++) {
        const Bound *bound = &expectation->bounds[i];
        double value = value_for_bound(run, bound);
        if (isnan(value)) {
            text_join(&missing, ", ", "%s", bound->name);
        } else if (bound->is_minimum ? value < bound->limit : value > bound->limit) {
            FleetProblem *problem = fleet_problems_add(
                problems, FLEET_OUT_OF_BOUNDS, run, "%s is %.6g, but at %s %.6g is expected.",
                bound->name, value, bound->is_minimum ? "least" : "most", bound->limit);
            problem->quantity = copy_string(bound->id);
            problem->value = value;
            problem->bound = bound->limit;
        }
    }
    if (missing.length)
        fleet_problems_add(problems, FLEET_NOT_MEASURED, run,
                           "These bounds cannot be checked, because the run's value is missing, "
                           "disputed or failed: %s.",
                           missing.data);
    text_free(&missing);
}

typedef struct {
    const char *name;
    StringList gpus; /* by UUID, so that two runs of one GPU count once */
} Host;

typedef struct {
    Host *items;
    size_t count;
} Hosts;

static Hosts hosts_of(const PastRuns *runs) {
    Hosts hosts = {0};
    NameIndex index = {0};
    for (const PastRun *run = runs->items; run < runs->items + runs->count; run++) {
        if (run->read_error)
            continue;
        const char *name = run->host ? run->host : "an unnamed host";
        const char *gpu = run->uuid ? run->uuid : run->path;
        size_t position;
        if (!hosts.count || !name_index_find(&index, name, &position)) {
            position = hosts.count;
            name_index_set(&index, name, position);
            *PUSH(hosts.items, hosts.count) = (Host){.name = name};
        }
        if (!string_list_has(&hosts.items[position].gpus, gpu))
            string_list_add(&hosts.items[position].gpus, gpu);
    }
    name_index_free(&index);
    return hosts;
}

static void check_counts(const Expectation *expectation, const PastRuns *runs,
                         FleetProblems *problems) {
    Hosts hosts = hosts_of(runs);
    for (size_t i = 0; i < hosts.count; i++) {
        Host *host = &hosts.items[i];
        if (expectation->gpus_per_host && (int64_t)host->gpus.count != expectation->gpus_per_host) {
            FleetProblem *problem = fleet_problems_add(
                problems, FLEET_GPU_COUNT, NULL, "%s has runs of %zu GPU%s, but should have %lld.",
                host->name, host->gpus.count, plural(host->gpus.count),
                (long long)expectation->gpus_per_host);
            problem->host = host->name;
        }
        string_list_free(&host->gpus);
    }
    if (expectation->hosts && (int64_t)hosts.count != expectation->hosts)
        fleet_problems_add(problems, FLEET_HOST_COUNT, NULL,
                           "The runs come from %zu host%s, but should come from %lld.", hosts.count,
                           plural(hosts.count), (long long)expectation->hosts);
    free(hosts.items);
}

void expectation_check(const Expectation *expectation, const PastRuns *runs,
                       FleetProblems *problems) {
    for (const PastRun *run = runs->items; run < runs->items + runs->count; run++) {
        if (run->read_error)
            continue;
        if (expectation->model && !strcasestr(run->model, expectation->model))
            fleet_problems_add(problems, FLEET_WRONG_MODEL, run,
                               "The GPU is \"%s\", but \"%s\" is expected.", run->model,
                               expectation->model);
        check_bounds(expectation, run, problems);
    }
    if (expectation->gpus_per_host || expectation->hosts)
        check_counts(expectation, runs, problems);
}

void expectation_free(Expectation *expectation) {
    json_decref(expectation->json);
    string_list_free(&expectation->allowed);
    free(expectation->bounds);
}
