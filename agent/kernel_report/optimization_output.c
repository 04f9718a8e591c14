/* Each form has the three times, the verdict in sentences, and every attempt. A hypothesis and a
 * source are a model's text, so they go through print_plain or the document's escaping. */
#include "agent/kernel_report/optimization_output.h"

#include <math.h>

#include "agent/common/line_diff.h"
#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/optimize/briefing.h"
#include "agent/optimize/standing.h"
#include "runtime/base/memory.h"

enum { HYPOTHESIS_WIDTH = 50, VERSIONS = 3 };

typedef struct {
    const char *name;
    const Attempt *attempt; /* NULL if there is no such version */
} Column;

static void list_versions(const Optimization *run, Column versions[VERSIONS]) {
    const Attempt *best = best_attempt(run);
    bool is_tuned =
        run->attempt_count > TUNED_ATTEMPT && run->attempts[TUNED_ATTEMPT].outcome == TRY_OK;
    versions[0] = (Column){"original", &run->attempts[ORIGINAL_ATTEMPT]};
    versions[1] = (Column){"tuned", is_tuned ? &run->attempts[TUNED_ATTEMPT] : NULL};
    versions[2] =
        (Column){"rewritten", best->number >= FIRST_REWRITE ? best : best_rewrite(run, NULL)};
}

static double ns_of(const Optimization *run, const Attempt *attempt) {
    return attempt && attempt->outcome == TRY_OK ? attempt_ns(run, attempt) : (double)NAN;
}

static double speedup_of(const Optimization *run, const Attempt *attempt) {
    return round_significant(ns_of(run, run->attempts) / ns_of(run, attempt), 4);
}

static Figure share_of(const Optimization *run, const Attempt *attempt) {
    Figure share = figure_of(NAN);
    double pct = roof_share_pct(run, ns_of(run, attempt));
    if (!isnan(pct))
        snprintf(share.text, sizeof share.text, "%.3g%%",
                 round_significant(pct, pct < 100 ? 2 : 3));
    return share;
}

static Figure time_or_dash(double ns) { return isnan(ns) ? figure_of(NAN) : time_of(ns); }

static const char *end_sentence(SearchEnd end) {
    static const char without_model[] =
        "No model was named, so the kernel was only tuned and diagnosed. With --model NAME, a "
        "model rewrites it, which can remove the bottlenecks that no parameter does.";
    static const char *const sentences[] = {
        [SEARCH_GOES_ON] = "The search is not finished.",
        [STOPPED_WITHOUT_MODEL] = without_model,
        [STOPPED_AT_ROOF] = "The search ended within 5% of the roof.",
        [STOPPED_ON_PLATEAU] = "The search ended because three turns gained less than 2%.",
        [STOPPED_BY_MODEL] = "The search ended because the model saw no further gain.",
        [STOPPED_OUT_OF_TURNS] = "The search ended at its limit of turns.",
        [STOPPED_OUT_OF_TOKENS] = "The search ended at its limit of tokens.",
        [STOPPED_OUT_OF_TIME] = "The search ended at its time limit.",
        [STOPPED_AS_MODEL_FAILED] = "The search ended because the model gave no reply."};
    return sentences[end];
}

static void add_winner_sentence(const Optimization *run, Text *text) {
    const Attempt *best = best_attempt(run);
    const char *role = run->end ? "wins" : "leads, but has not had the final check";
    if (!exported_attempt(run)) {
        text_add(text, "No kernel has passed the check.");
        return;
    }
    if (best->number == ORIGINAL_ATTEMPT && optimization_module(run)) {
        text_add(text,
                 "Nothing is clearly faster than PyTorch. The fastest kernel, attempt %zu, has "
                 "%.3g times its speed.",
                 exported_attempt(run)->number, speedup_of(run, exported_attempt(run)));
        return;
    }
    if (best->number == ORIGINAL_ATTEMPT) {
        text_add(text, "Nothing is clearly faster than the original%s.",
                 run->end ? ", so it is kept" : " yet");
        return;
    }
    if (best->number == TUNED_ATTEMPT)
        text_add(text, "The tuned original %s", role);
    else
        text_add(text, "Attempt %zu %s", best->number, role);
    text_add(text, ": it is %.3g times as fast as the original", speedup_of(run, best));
    if (json_object_size(best->parameters)) {
        text_add(text, ", with ");
        add_parameter_values(text, best->parameters);
    }
    text_add(text, ".");
}

static void add_remaining_findings(const Attempt *best, StringList *paragraphs) {
    const json_t *findings = member(json_array_get(best->findings, 0), "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *line = string_at(member(finding, "lines"), 0);
        string_list_add_format(paragraphs, "What remains, %s: %s %s%s%s",
                               string_or_empty(finding, "id"), string_or_empty(finding, "cause"),
                               string_or_empty(finding, "fix"), line ? " At " : "",
                               line ? line : "");
    }
}

static void add_export(const Optimization *run, StringList *paragraphs) {
    const json_t *export = run->export;
    if (!run->budget.exports_torch || !run->end || !exported_attempt(run))
        return;
    if (!strings_equal(string_in(export, "status"), "verified")) {
        bool differs = strings_equal(string_in(export, "status"), "differs");
        string_list_add_format(
            paragraphs, "The extension in torch/ %s: %s.",
            differs ? "is WRONG" : "could not be built and compared with the module",
            export ? string_or_empty(export, "summary") : "that needs a live run");
        return;
    }
    string_list_add_format(
        paragraphs,
        "The extension in torch/ was built, and matches the module on new inputs, in a CUDA graph "
        "too. In PyTorch it takes %s, against %s in eager mode and %s under torch.compile.",
        time_or_dash(number_in(export, "extension_ns")).text,
        time_or_dash(number_in(export, "eager_ns")).text,
        time_or_dash(number_in(export, "compiled_ns")).text);
}

static StringList verdict_of(const Optimization *run) {
    const Attempt *best = exported_attempt(run) ? exported_attempt(run) : best_attempt(run);
    StringList paragraphs = {0};
    Text text = {0};
    add_winner_sentence(run, &text);
    text_add(&text, " ");
    add_floor_sentence(run, &text);
    text_add(&text, " %s", end_sentence(run->end));
    string_list_add(&paragraphs, text.data);
    text_free(&text);
    /* The check's first paragraph only repeats the times. */
    const json_t *checked = member(best->rematch, "paragraphs");
    for (size_t i = 1; string_at(checked, i); i++)
        string_list_add(&paragraphs, string_at(checked, i));
    if (run->end && best->rematch && !run->budget.sanitizes)
        string_list_add(&paragraphs,
                        "compute-sanitizer was not run, so a race may have been missed.");
    double library_ns = number_in(best->rematch, "library_ns");
    if (library_ns > 0)
        string_list_add_format(&paragraphs, "cuBLAS takes %.0f%% of the new time.",
                               fmin(100, 100 * library_ns / attempt_ns(run, best)));
    add_export(run, &paragraphs);
    add_remaining_findings(best, &paragraphs);
    return paragraphs;
}

char *attempt_progress(const Optimization *run, const Attempt *attempt) {
    char *result = attempt_result_phrase(run, attempt);
    Text text = {0};
    text_add(&text, "Attempt %zu%s: %s", attempt->number,
             attempt->rematch ? ", in the final check" : "", result);
    if (!isnan(roof_share_pct(run, ns_of(run, attempt))))
        text_add(&text, ", %s of the roof", share_of(run, attempt).text);
    text_add(&text, ".");
    free(result);
    return text_take(&text);
}

static void print_attempts(FILE *stream, const Optimization *run) {
    if (run->attempt_count > FIRST_REWRITE)
        fprintf(stream, "attempt turn %-16s hypothesis\n", "result");
    for (size_t i = FIRST_REWRITE; i < run->attempt_count; i++) {
        const Attempt *attempt = &run->attempts[i];
        char *result = attempt_result_phrase(run, attempt);
        char *hypothesis = one_line(attempt->hypothesis, HYPOTHESIS_WIDTH);
        print_plain(stream, "%7zu %4zu %-16s %s\n%s", i, attempt->turn, result, hypothesis,
                    i + 1 == run->attempt_count ? "\n" : "");
        free(hypothesis);
        free(result);
    }
}

void print_optimization(FILE *stream, const Optimization *run) {
    print_attempts(stream, run);
    Column versions[VERSIONS];
    list_versions(run, versions);
    fprintf(stream, "%-10s %10s %9s %12s\n", "", "time", "speed-up", "of the roof");
    for (const Column *each = versions; each < versions + VERSIONS; each++)
        fprintf(stream, "%-10s %10s %9s %12s\n", each->name,
                time_or_dash(ns_of(run, each->attempt)).text,
                figure_of(speedup_of(run, each->attempt)).text, share_of(run, each->attempt).text);
    StringList paragraphs = verdict_of(run);
    for (size_t i = 0; i < paragraphs.count; i++) {
        fputs("\n", stream);
        print_wrapped(stream, "", paragraphs.items[i]);
    }
    string_list_free(&paragraphs);
}

static json_t *version_to_json(const Optimization *run, const Attempt *attempt) {
    if (!attempt)
        return json_null();
    json_t *json = json_object();
    put_number(json, "attempt", (double)attempt->number);
    json_object_set_new(json, "parameters",
                        attempt->parameters ? json_incref(attempt->parameters) : json_object());
    put_number(json, "median_ns", ns_of(run, attempt));
    put_number(json, "share_of_roof_pct",
               round_significant(roof_share_pct(run, ns_of(run, attempt)), 3));
    return json;
}

static json_t *attempt_to_json(const Optimization *run, const Attempt *attempt) {
    json_t *json = version_to_json(run, attempt);
    put_number(json, "turn", (double)attempt->turn);
    put_number(json, "based_on", (double)attempt->based_on);
    put_string(json, "hypothesis", attempt->hypothesis);
    put_number(json, "expected_speedup", attempt->expected_speedup);
    put_string(json, "outcome",
               attempt->was_skipped ? "skipped" : TRY_OUTCOME_NAMES[attempt->outcome]);
    put_string(json, "detail", attempt->detail);
    put_number(json, "tries", (double)attempt->tries);
    json_object_set(json, "findings", attempt->findings ? attempt->findings : json_null());
    return json;
}

static json_t *turns_to_json(const Optimization *run) {
    json_t *turns = json_array();
    for (const Reply *reply = run->replies; reply < run->replies + run->reply_count; reply++)
        json_array_append_new(
            turns, json_pack("{sI sI so}", "input_tokens", (json_int_t)reply->turn.input_tokens,
                             "output_tokens", (json_int_t)reply->turn.output_tokens, "sonde_s",
                             make_number(round_significant(reply->ended_s - reply->began_s, 3))));
    return turns;
}

json_t *optimization_to_json(const Optimization *run, const char *directory) {
    const Attempt *best = best_attempt(run);
    json_t *json = json_pack("{si}", "format", OPTIMIZATION_FORMAT), *attempts = json_array();
    size_t tries = 0;
    for (size_t i = 0; i < run->attempt_count; i++) {
        json_array_append_new(attempts, attempt_to_json(run, &run->attempts[i]));
        tries += run->attempts[i].tries;
    }
    put_string(json, "kernel", string_in(run->start, "kernel"));
    put_string(json, "gpu", string_in(run->start, "gpu"));
    put_string(json, "model", run->model);
    put_string(json, "end", SEARCH_END_NAMES[run->end]);
    put_number(json, "tries", (double)tries);
    json_object_set_new(json, "best", version_to_json(run, best));
    put_number(json, "speedup", speedup_of(run, best));
    Column versions[VERSIONS];
    list_versions(run, versions);
    for (size_t i = 0; i < VERSIONS; i++)
        json_object_set_new(json, i ? versions[i].name : "baseline",
                            version_to_json(run, versions[i].attempt));
    put_number(json, "floor_ns", round(work_floor(run).ns));
    const Attempt *exported = exported_attempt(run);
    json_object_update_new(json, json_pack("{sO? sO?}", "verdict",
                                           exported ? member(exported->rematch, "verdict") : NULL,
                                           "export", run->export));
    json_object_update_new(json,
                           json_pack("{so so so}", "attempts", attempts, "turns",
                                     turns_to_json(run), "directory", make_string(directory)));
    return json;
}

static void write_diff(Document *document, const Optimization *run, const Attempt *base,
                       const Attempt *attempt) {
    char *diff = line_diff(attempt_source(run, base), attempt_source(run, attempt));
    if (*diff)
        doc_code(document, diff);
    else
        doc_paragraph(document, "The source is the same.");
    free(diff);
}

static void write_attempt(Document *document, const Optimization *run, const Attempt *attempt) {
    char *result = attempt_result_phrase(run, attempt);
    doc_heading(document, 3, "Attempt %zu, in turn %zu: %s", attempt->number, attempt->turn,
                result);
    free(result);
    doc_item(document, "Hypothesis", "%s", attempt->hypothesis);
    const Attempt *base = &run->attempts[attempt->based_on];
    doc_item(document, "Speed-up", "over attempt %zu, %s expected and %s measured", base->number,
             figure_of(attempt->expected_speedup).text,
             figure_of(round_significant(ns_of(run, base) / ns_of(run, attempt), 3)).text);
    Text values = {0};
    add_parameter_values(&values, attempt->parameters);
    if (values.length)
        doc_item(document, "Parameters", "%s, the best of %zu", values.data, attempt->tries);
    text_free(&values);
    if (attempt->detail)
        doc_code(document, attempt->detail);
    doc_fold(document, "Its changes to attempt %zu", base->number);
    write_diff(document, run, base, attempt);
    doc_unfold(document);
}

char *optimization_report(const Optimization *run, Markup markup) {
    char *title = format_string("Optimization of %.200s", string_or_empty(run->start, "kernel"));
    Document document = document_begin(markup, title);
    free(title);
    doc_paragraph(&document, "On %s%s%s.", string_or_empty(run->start, "gpu"),
                  run->model ? ", with rewrites by the model " : "", run->model ? run->model : "");
    Column versions[VERSIONS];
    list_versions(run, versions);
    doc_table(&document, "version|>time|>speed-up|>share of the roof");
    for (const Column *each = versions; each < versions + VERSIONS; each++) {
        doc_cell(&document, "%s", each->name);
        doc_cell(&document, "%s", time_or_dash(ns_of(run, each->attempt)).text);
        doc_cell(&document, "%s", figure_of(speedup_of(run, each->attempt)).text);
        doc_cell(&document, "%s", share_of(run, each->attempt).text);
    }
    StringList paragraphs = verdict_of(run);
    for (size_t i = 0; i < paragraphs.count; i++)
        doc_paragraph(&document, "%s", paragraphs.items[i]);
    string_list_free(&paragraphs);
    if (best_attempt(run)->number >= FIRST_REWRITE) {
        doc_heading(&document, 2, "From the original to the best");
        write_diff(&document, run, &run->attempts[ORIGINAL_ATTEMPT], best_attempt(run));
    }
    if (run->attempt_count > FIRST_REWRITE)
        doc_heading(&document, 2, "Every attempt");
    for (size_t i = FIRST_REWRITE; i < run->attempt_count; i++)
        write_attempt(&document, run, &run->attempts[i]);
    return document_end(&document);
}
