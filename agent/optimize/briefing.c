/* The fixed words are in templates/optimize. What does not change between turns comes first, so
 * that a server can cache it. */
#include "agent/optimize/briefing.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/kernel/launch_settings.h"
#include "agent/optimize/standing.h"
#include "runtime/base/memory.h"

enum { MOST_FILE_BYTES = 60000, MOST_FILES = 8, HYPOTHESIS_BYTES = 200, MOST_LISTED = 40 };

static void add_code(Text *text, const char *code) {
    text_add(text, "```cuda\n%.*s%s```\n", MOST_FILE_BYTES, code,
             ends_with(code, "\n") ? "" : "\n");
}

static void add_json_line(Text *text, const char *lead, const json_t *json) {
    text_add(text, "%s", lead);
    text_add_json(text, json);
    text_add(text, "\n");
}

char *briefing_system(const Optimization *run) {
    const json_t *guide = embedded_table("optimize/guide.json");
    const json_t *headers = member(guide, "headers"), *techniques = member(guide, "techniques");
    double architecture = number_in(run->start, "architecture");
    Text text = {0};
    text_add(&text, "%s\nThe headers that may be included:", embedded_text("optimize/rules.md"));
    for (size_t i = 0; string_at(headers, i); i++)
        text_add(&text, " %s", string_at(headers, i));
    text_add(&text, "\n\n%s", embedded_text("optimize/guide.md"));
    for (size_t i = 0; i < json_array_size(techniques); i++) {
        const json_t *technique = json_array_get(techniques, i);
        if (architecture < number_in(technique, "from") ||
            architecture > number_in(technique, "to"))
            continue;
        char *path = format_string("optimize/%s.cu", string_in(technique, "name"));
        text_add(&text, "\n## %s\n\n", string_in(technique, "title"));
        add_code(&text, embedded_text(path));
        add_json_line(&text, "Its steps: ", member(member(technique, "launch"), "steps"));
        free(path);
    }
    return text_take(&text);
}

void add_parameter_values(Text *text, json_t *values) {
    const char *name, *separator = "";
    json_t *value;
    json_object_foreach(values, name, value) {
        text_add(text, "%s%s=", separator, name);
        if (json_is_string(value))
            text_add(text, "%s", json_string_value(value));
        else
            text_add_json(text, value);
        separator = " ";
    }
}

void add_floor_sentence(const Optimization *run, Text *text) {
    WorkFloor floor = work_floor(run);
    if (isnan(floor.ns)) {
        text_add(text, "The floor is not known, because the GPU's roofs could not be measured.");
        return;
    }
    text_add(text, "The floor is %s: ", time_of(round_significant(floor.ns, 3)).text);
    if (floor.is_set_by_dram)
        text_add(text,
                 "%.4g MB at %.0f GB/s, the measured DRAM rate for this mix of reads and writes.",
                 floor.bytes / 1e6, floor.dram_roof / 1e9);
    else
        text_add(text, "%.4g GFLOP at the measured FP32 rate of %.3g TFLOP/s.", floor.flops / 1e9,
                 floor.fp32_roof / 1e12);
    if (!floor.counts_arithmetic)
        text_add(text, " Arithmetic is not counted, and may set a higher floor.");
}

static void add_gpu(const Optimization *run, Text *text) {
    static const struct {
        const char *claim, *words;
    } claims[] = {{"multiprocessor_count", "SMs"},
                  {"max_threads_per_sm", "threads on an SM"},
                  {"shared_per_sm_bytes", "bytes of shared memory on an SM"},
                  {"shared_per_block_optin_bytes", "bytes of shared memory for one block"},
                  {"l2_cache_bytes", "bytes of L2"}};
    text_add(text, "# The GPU\n\n%s, sm_%.0f.\n", string_or_empty(run->start, "gpu"),
             number_in(run->start, "architecture"));
    const char *name;
    json_t *figure;
    json_object_foreach(member(run->start, "figures"), name, figure) {
        text_add(text, "- Measured: %s = %g.\n", name, json_number_value(figure));
    }
    for (size_t i = 0; string_at(member(run->start, "instructions"), i); i++)
        text_add(text, "- Measured: %s.\n", string_at(member(run->start, "instructions"), i));
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        double value = number_in(member(run->start, "claims"), claims[i].claim);
        if (!isnan(value))
            text_add(text, "- Reported by the driver: %.0f %s.\n", value, claims[i].words);
    }
}

static void add_list(Text *text, const char *lead, const json_t *list, const char *separator) {
    for (size_t i = 0; string_at(list, i); i++)
        text_add(text, "%s%s", i ? separator : lead, string_at(list, i));
    text_add(text, json_array_size(list) ? "\n" : "");
}

static void add_buffers(const Optimization *run, Text *text) {
    const json_t *buffers = member(run->start, "buffers");
    StringList constants = string_list_from_json(member(member(run->start, "launch"), "constants"));
    text_add(text, "\nThe buffers, which your steps take by name:\n");
    for (size_t i = 0; i < json_array_size(buffers); i++) {
        const json_t *buffer = json_array_get(buffers, i);
        if (setting_named(&constants, string_or_empty(buffer, "name")))
            continue;
        text_add(text, "- %s: %s, %.0f elements of %s, declared as %s\n",
                 string_or_empty(buffer, "name"), string_or_empty(buffer, "role"),
                 number_in(buffer, "count"), string_or_empty(buffer, "type"),
                 string_or_empty(buffer, "declaration"));
    }
    string_list_free(&constants);
}

/* Of several values for one name, the last counts. */
static void add_sizes(const json_t *launch, Text *text) {
    StringList lets = string_list_from_json(member(launch, "let"));
    Text sizes = {0};
    for (size_t i = 0; i < lets.count; i++) {
        char *name = format_string("%.*s", (int)strcspn(lets.items[i], "="), lets.items[i]);
        if (setting_named(&lets, name) == lets.items[i] + strlen(name) + 1)
            text_join(&sizes, ", ", "%s", lets.items[i]);
        free(name);
    }
    if (sizes.length)
        text_add(text,
                 "\nThe sizes at which it is timed. Formulas may use them, but the compiler does "
                 "not see them: %s\n",
                 sizes.data);
    text_free(&sizes);
    string_list_free(&lets);
}

static void add_problem(const Optimization *run, Text *text) {
    static const char *const launch_keys[] = {"kernel", "instantiate", "grid", "block",
                                              "shared", "cluster",     "args", "steps"};
    const json_t *files = member(run->start, "files"), *launch = member(run->start, "launch");
    const json_t *module = optimization_module(run);
    text_add(text, "\n# The kernel: %s\n", string_or_empty(run->start, "kernel"));
    if (module)
        text_add(text, "\n%s\n```python\n%.*s\n```\n", embedded_text("optimize/module.md"),
                 MOST_FILE_BYTES, string_or_empty(module, "source"));
    for (size_t i = 0; i < json_array_size(files) && i < MOST_FILES; i++) {
        text_add(text, "\n%s:\n", string_or_empty(json_array_get(files, i), "name"));
        add_code(text, string_or_empty(json_array_get(files, i), "text"));
    }
    json_t *shown = json_object();
    for (size_t i = 0; i < COUNT_OF(launch_keys); i++)
        if (member(launch, launch_keys[i]))
            json_object_set(shown, launch_keys[i], member(launch, launch_keys[i]));
    if (json_array_size(files))
        add_json_line(text, "\nIts launch: ", shown);
    json_decref(shown);
    add_buffers(run, text);
    add_sizes(launch, text);
    add_list(text, "It must also be right in these cases, where LOW..HIGH:STEP is a range: ",
             member(launch, "cases"), "; ");
    add_list(text, "Macros that your source gets too: ", member(launch, "define"), ", ");
    add_list(text, "Variables that are filled before the launch, if your source declares them: ",
             member(launch, "constants"), ", ");
    add_list(text, "Compiler options: ", member(launch, "options"), " ");
    const char *precision = string_in(launch, "precision");
    if (precision)
        text_add(text, "The user accepts the rounding of %s in the arithmetic.\n", precision);
    else
        text_add(text, "The arithmetic must keep the precision of the buffers' own types.\n");
    add_floor_sentence(run, text);
    text_add(text, "\n");
}

char *attempt_result_phrase(const Optimization *run, const Attempt *attempt) {
    static const char *const failures[] = {[TRY_COMPILE_ERROR] = "does not compile",
                                           [TRY_REFUSED] = "refused",
                                           [TRY_FAULT] = "faults",
                                           [TRY_TIMEOUT] = "does not end",
                                           [TRY_WRONG] = "wrong"};
    if (attempt->was_skipped)
        return format_string("skipped");
    if (attempt->outcome != TRY_OK)
        return format_string("%s", failures[attempt->outcome]);
    return format_string("%s", time_of(attempt_ns(run, attempt)).text);
}

static void add_findings(const Attempt *attempt, Text *text) {
    for (size_t i = 0; i < json_array_size(attempt->findings); i++) {
        const json_t *kernel = json_array_get(attempt->findings, i);
        const json_t *findings = member(kernel, "findings");
        text_add(text, "Counters for %s (%.0f%% of the time): %s\n",
                 string_or_empty(kernel, "kernel"), number_in(kernel, "share_pct"),
                 string_or_empty(kernel, "figures"));
        for (size_t j = 0; j < json_array_size(findings); j++) {
            const json_t *finding = json_array_get(findings, j);
            text_add(text, "- %s", string_or_empty(finding, "id"));
            if (member(finding, "est_speedup_pct") && !json_is_true(member(finding, "is_limit")))
                text_add(text, ", about %.0f%% of its time", number_in(finding, "est_speedup_pct"));
            text_add(text, ": %s %s\n", string_or_empty(finding, "cause"),
                     string_or_empty(finding, "fix"));
            add_list(text, "  At ", member(finding, "lines"), "\n  At ");
        }
    }
}

static void add_outcome(const Optimization *run, const Attempt *attempt, Text *text) {
    char *result = attempt_result_phrase(run, attempt);
    text_add(text, "Result: %s", result);
    free(result);
    if (attempt->outcome != TRY_OK) {
        text_add(text, ".\n%s\n", attempt->detail ? attempt->detail : "");
        return;
    }
    double ns = attempt_ns(run, attempt);
    if (!isnan(roof_share_pct(run, ns)))
        text_add(text, ", which is %.0f%% of the roof", roof_share_pct(run, ns));
    if (attempt->number >= FIRST_REWRITE && !isnan(attempt->expected_speedup) &&
        run->attempts[attempt->based_on].outcome == TRY_OK)
        text_add(text, ". You expected %.3g times the speed of attempt %zu, and got %.3g",
                 attempt->expected_speedup, attempt->based_on,
                 attempt_ns(run, &run->attempts[attempt->based_on]) / ns);
    text_add(text, ".\n");
    if (!attempt->kernels)
        return;
    if (member(attempt->event, "library_ns"))
        text_add(text, "cuBLAS takes %s of it, which the counters leave out.\n",
                 time_of(number_in(attempt->event, "library_ns")).text);
    if (json_object_size(attempt->parameters)) {
        text_add(text, "The best of %zu configurations: ", attempt->tries);
        add_parameter_values(text, attempt->parameters);
        text_add(text, "\n");
    }
    if (string_in(attempt->event, "tuning_note"))
        text_add(text, "%s\n", string_in(attempt->event, "tuning_note"));
    text_add(text,
             "Its first step has %s registers, %s bytes of spills, and an occupancy of %s%%.\n",
             figure_of(number_in(attempt->event, "registers")).text,
             figure_of(number_in(attempt->event, "spill_bytes")).text,
             figure_of(number_in(attempt->event, "occupancy_pct")).text);
    add_findings(attempt, text);
}

static void add_rewrite(const Optimization *run, const Attempt *attempt, const char *role,
                        Text *text) {
    text_add(text, "\n## Attempt %zu, from turn %zu%s\n\nHypothesis: %s\n", attempt->number,
             attempt->turn, role, attempt->hypothesis);
    if (json_is_true(member(attempt->event, "edited")))
        text_add(text, "The user edited the source before it ran.\n");
    add_code(text, attempt->source);
    if (attempt->proposal)
        add_json_line(text, "Submitted with: ", attempt->proposal);
    add_outcome(run, attempt, text);
}

static void add_history(const Optimization *run, Text *text) {
    size_t count = run->attempt_count;
    size_t first = count > FIRST_REWRITE + MOST_LISTED ? count - MOST_LISTED : FIRST_REWRITE;
    text_add(text, "\n# Every attempt so far\n\n");
    for (const Attempt *attempt = run->attempts + first; attempt < run->attempts + count;
         attempt++) {
        char *result = attempt_result_phrase(run, attempt);
        char *hypothesis = one_line(attempt->hypothesis, HYPOTHESIS_BYTES);
        text_add(text, "- %zu (from %zu): %s. %s\n", attempt->number, attempt->based_on, result,
                 hypothesis);
        free(hypothesis);
        free(result);
    }
}

static void add_rewrites(const Optimization *run, Text *text) {
    const Attempt *leader = best_rewrite(run, NULL);
    const Attempt *second = leader ? best_rewrite(run, leader) : NULL;
    add_history(run, text);
    text_add(text, "\n# The leading rewrites, and the last turn's\n");
    if (leader)
        add_rewrite(run, leader, ": the fastest rewrite", text);
    if (second)
        add_rewrite(run, second, ": the fastest of another line of attack", text);
    for (size_t i = FIRST_REWRITE; i < run->attempt_count; i++) {
        const Attempt *attempt = &run->attempts[i];
        if (attempt->turn == run->reply_count && attempt != leader && attempt != second)
            add_rewrite(run, attempt, "", text);
    }
}

static void add_word_on_last_reply(const Optimization *run, Text *text) {
    const Turn *turn = &run->replies[run->reply_count - 1].turn;
    if (turn->ending == ENDING_CUT_OFF)
        text_add(text, "\nYour last reply was cut off at the limit of its tokens. Send less.\n");
    else if (!attempts_in_last_turn(run))
        text_add(text, "\nYour last reply submitted no kernel. Call " SUBMIT_TOOL
                       ", or " FINISH_TOOL ".\n");
}

char *briefing_task(const Optimization *run) {
    Text text = {0};
    add_gpu(run, &text);
    add_problem(run, &text);
    text_add(&text, "\n## Attempt 0: %s\n\n",
             optimization_module(run) ? "the faster of eager PyTorch and torch.compile"
                                      : "the user's kernel");
    add_outcome(run, &run->attempts[ORIGINAL_ATTEMPT], &text);
    if (run->attempts[TUNED_ATTEMPT].outcome == TRY_OK) {
        text_add(&text, "\n## Attempt 1: the user's kernel, tuned\n\n");
        add_outcome(run, &run->attempts[TUNED_ATTEMPT], &text);
    }
    if (run->attempt_count > FIRST_REWRITE)
        add_rewrites(run, &text);
    if (run->reply_count)
        add_word_on_last_reply(run, &text);
    text_add(&text, "\nThis is turn %zu of at most %zu. The time to beat is %s.\n",
             run->reply_count + 1, run->budget.turns,
             time_of(attempt_ns(run, best_attempt(run))).text);
    return text_take(&text);
}
