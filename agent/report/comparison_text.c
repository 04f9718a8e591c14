#include "agent/report/comparison_text.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "runtime/base/memory.h"

enum { NAME_COLUMNS = 32, PATH_COLUMNS = 200 };

static void print_identity(FILE *stream, const char *lead, json_t *run) {
    char *path = one_line(string_or_empty(run, "run"), PATH_COLUMNS);
    Text where = {0};
    if (string_in(run, "host"))
        text_add(&where, "%s, GPU %.0f", string_in(run, "host"), number_in(run, "index"));
    if (string_in(run, "model"))
        text_join(&where, ", ", "%s %s", string_in(run, "model"), string_or_empty(run, "uuid"));
    print_plain(stream, "%s%s\n", lead, path);
    if (where.length)
        say(stream, "   ", "(%s)", where.data);
    text_free(&where);
    free(path);
}

static void print_lead(FILE *stream, const char *id, json_t *quantity) {
    print_plain(stream, "%-*.*s %-8.8s", NAME_COLUMNS, NAME_COLUMNS + 8, id,
                string_or_empty(quantity, "unit"));
}

static void print_limit(FILE *stream, json_t *quantity) {
    double limit = number_in(quantity, "limit_pct");
    fprintf(stream, isnan(limit) ? "\n" : limit > 0 ? " %5.2g%%\n" : "  exact\n", limit);
}

static void print_pair(FILE *stream, json_t *runs, json_t *group) {
    const char *id;
    json_t *quantity;
    print_identity(stream, "A: ", json_array_get(runs, 0));
    print_identity(stream, "B: ", json_array_get(runs, 1));
    fprintf(stream, "\n%-*s %-8s %9s %9s %9s %6s\n", NAME_COLUMNS, "quantity", "unit", "A", "B",
            "B from A", "limit");
    json_object_foreach(member(group, "quantities"), id, quantity) {
        double a = number_in(member(json_array_get(runs, 0), "values"), id),
               b = number_in(member(json_array_get(runs, 1), "values"), id);
        print_lead(stream, id, quantity);
        fprintf(stream, " %9s %9s", figure_of(round_significant(a, 8)).text,
                figure_of(round_significant(b, 8)).text);
        fprintf(stream, isfinite(b / a) ? " %+8.1f%%" : "         -", 100 * (b / a - 1));
        print_limit(stream, quantity);
    }
    fputs("\n", stream);
}

static void print_group(FILE *stream, json_t *group) {
    static const char *const columns[] = {"typical", "lowest", "highest"};
    const char *id;
    json_t *quantity;
    say(stream, "", "%s: %.0f run%s", string_or_empty(group, "model"), number_in(group, "runs"),
        plural((size_t)number_in(group, "runs")));
    fprintf(stream, "%-*s %-8s %9s %9s %9s %6s\n", NAME_COLUMNS, "quantity", "unit", columns[0],
            columns[1], columns[2], "limit");
    json_object_foreach(member(group, "quantities"), id, quantity) {
        print_lead(stream, id, quantity);
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            fprintf(stream, " %9s",
                    figure_of(round_significant(number_in(quantity, columns[i]), 8)).text);
        print_limit(stream, quantity);
    }
    fputs("\n", stream);
}

/* Gives how many runs have any. */
static size_t print_problems(FILE *stream, json_t *runs, json_t *problems) {
    json_t *by_run = json_object(), *entry;
    for (size_t i = 0; (entry = json_array_get(problems, i)); i++) {
        json_object_update_missing_new(by_run, json_pack("{s[]}", string_or_empty(entry, "run")));
        json_array_append(json_object_get(by_run, string_or_empty(entry, "run")), entry);
    }
    size_t count = 0;
    for (size_t i = 0; i <= json_array_size(runs); i++) { /* the last turn is for those of no run */
        json_t *run = json_array_get(runs, i),
               *own = json_object_get(by_run, string_or_empty(run, "run"));
        if (run && own)
            print_identity(stream, "", run);
        for (size_t j = 0; (entry = json_array_get(own, j)); j++)
            say(stream, run ? "  - " : "", "%s: %s", string_or_empty(entry, "id"),
                string_or_empty(entry, "summary"));
        fputs(own ? "\n" : "", stream);
        count += run && own;
        json_object_del(by_run, string_or_empty(run, "run"));
    }
    json_decref(by_run);
    return count;
}

void comparison_print(FILE *stream, json_t *comparison, bool only_problems) {
    json_t *runs = member(comparison, "runs"), *groups = member(comparison, "groups"),
           *notes = member(comparison, "notes");
    bool passed = json_is_true(member(comparison, "passed"));
    for (size_t i = 0; !only_problems && i < json_array_size(groups); i++)
        if (json_array_size(runs) == 2 && number_in(json_array_get(groups, i), "runs") == 2)
            print_pair(stream, runs, json_array_get(groups, i));
        else
            print_group(stream, json_array_get(groups, i));
    size_t faulty = print_problems(stream, runs, member(comparison, "problems"));
    for (size_t i = 0; !only_problems && string_at(notes, i); i++)
        print_wrapped(stream, "", string_at(notes, i));
    if (!passed)
        fprintf(stream, faulty ? "FAILED: %zu of %zu runs.\n" : "FAILED.\n", faulty,
                json_array_size(runs));
    else if (!only_problems)
        fprintf(stream, "Passed: %zu run%s.\n", json_array_size(runs),
                plural(json_array_size(runs)));
}
