#include "agent/compare/expectation.h"

#include <math.h>
#include <string.h>

#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"

enum { MAX_EXPECTATION_BYTES = 1 << 20 };

json_t *add_problem(json_t *problems, const PastRun *run, const char *id, char *summary) {
    json_t *problem = json_pack(
        "{so so so so}", "id", make_string(id), "run", make_string(run ? run->path : NULL), "host",
        make_string(run ? run->host : NULL), "summary", make_string(summary));
    json_array_append_new(problems, problem);
    free(summary);
    return problem;
}

static double read_count(Fields fields, const char *key) {
    return field(fields, key) ? (double)field_integer(fields, key, 1, INT32_MAX) : (double)NAN;
}

/* A name that is not understood may be that of a user's own quantity. */
static void read_bounds(Expectation *expectation, Fields fields, const Resolver *resolver,
                        bool are_minimums) {
    json_t *bounds = field_object(fields, are_minimums ? "minimums" : "maximums"), *limit;
    const char *name;
    json_object_foreach(bounds, name, limit) {
        Meaning meaning = resolve(resolver, name, false);
        const Quantity *quantity = meaning.quantity;
        *PUSH(expectation->bounds, expectation->bound_count) =
            (Bound){name,
                    quantity ? quantity->id : name,
                    quantity ? quantity->unit : NULL,
                    quantity ? meaning.unit : NULL,
                    field_number((Fields){bounds, fields.error}, name),
                    are_minimums};
        meaning_free(&meaning);
    }
}

static json_t *read_allowed(Fields fields) {
    static const char *const ids[] = {
        "clock_limited", "sm_masked", "shmem_limited", "api_mismatch", "shared_gpu",
        "ecc_errors",    "row_remap", "narrow_link",   "throttled",    NULL};
    json_t *allowed = field_strings(fields, "allow", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(allowed); i++) {
        json_t *one = json_pack("{sO}", "allow", json_array_get(allowed, i));
        field_choice((Fields){one, fields.error}, "allow", ids, -1);
        json_decref(one);
    }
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
        error_set(error, "\"model\" is empty; leave it out to accept any");
    expectation->allowed = read_allowed(fields);
    expectation->cards = read_count(fields, "cards");
    expectation->hosts = read_count(fields, "hosts");
    Resolver *resolver = resolver_open(catalogue, error);
    if (resolver) {
        read_bounds(expectation, fields, resolver, true);
        read_bounds(expectation, fields, resolver, false);
    }
    resolver_close(resolver);
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", path);
}

static void check_bounds(const Expectation *expectation, const PastRun *run, json_t *problems) {
    Text missing = {0};
    for (const Bound *bound = expectation->bounds;
         bound < expectation->bounds + expectation->bound_count; bound++) {
        double value = values_get(&run->values, bound->id);
        if (bound->unit)
            value *= conversion_factor(bound->own_unit, bound->unit,
                                       values_get(&run->values, CLOCK_QUANTITY));
        if (isnan(value))
            text_join(&missing, ", ", "%s", bound->name);
        if (!(bound->is_minimum ? value < bound->limit : value > bound->limit))
            continue;
        json_t *problem =
            add_problem(problems, run, "out_of_bounds",
                        format_string("%s is %.6g, where at %s %.6g is expected.", bound->name,
                                      value, bound->is_minimum ? "least" : "most", bound->limit));
        json_object_update_new(problem,
                               json_pack("{ss so so}", "quantity", bound->id, "value",
                                         make_number(value), "bound", make_number(bound->limit)));
    }
    if (missing.length)
        add_problem(
            problems, run, "not_measured",
            format_string("It has no sure value for what is expected of %s.", missing.data));
    text_free(&missing);
}

/* Each host to the set of its cards, so that two runs of one card count once. */
static json_t *cards_by_host(const PastRuns *runs) {
    json_t *hosts = json_object();
    for (const PastRun *run = runs->items; run < runs->items + runs->count; run++) {
        if (run->trouble)
            continue;
        const char *host = run->host ? run->host : "an unnamed host";
        json_object_update_missing_new(hosts, json_pack("{s{}}", host));
        json_object_set_new_nocheck(json_object_get(hosts, host), run->uuid ? run->uuid : run->path,
                                    json_true());
    }
    return hosts;
}

static void check_counts(const Expectation *expectation, const PastRuns *runs, json_t *problems) {
    json_t *hosts = cards_by_host(runs), *cards;
    const char *host;
    json_object_foreach(hosts, host, cards) {
        if (!isnan(expectation->cards) && (double)json_object_size(cards) != expectation->cards)
            put_string(
                add_problem(problems, NULL, "card_count",
                            format_string("%s has runs of %zu cards, where %.0f are expected.",
                                          host, json_object_size(cards), expectation->cards)),
                "host", host);
    }
    if (!isnan(expectation->hosts) && (double)json_object_size(hosts) != expectation->hosts)
        add_problem(problems, NULL, "host_count",
                    format_string("There are runs of %zu hosts, where %.0f are expected.",
                                  json_object_size(hosts), expectation->hosts));
    json_decref(hosts);
}

void expectation_check(const Expectation *expectation, const PastRuns *runs, json_t *problems) {
    for (const PastRun *run = runs->items; run < runs->items + runs->count; run++) {
        if (run->trouble)
            continue;
        if (expectation->model && !strcasestr(run->model, expectation->model))
            add_problem(problems, run, "wrong_model",
                        format_string("It is \"%s\", where \"%s\" is expected.", run->model,
                                      expectation->model));
        check_bounds(expectation, run, problems);
    }
    check_counts(expectation, runs, problems);
}

void expectation_free(Expectation *expectation) {
    json_decref(expectation->json);
    free(expectation->bounds);
}
