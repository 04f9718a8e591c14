/* The answer, the findings about the environment and the way to reuse a model's probes go to
 * standard output, unless -o sends the results there. Everything else goes to standard error. */
#include "agent/cli/answer_display.h"

#include <unistd.h>

#include "agent/common/terminal.h"
#include "agent/environment/findings.h"
#include "agent/names/rewording.h"
#include "agent/results/question_answer.h"
#include "agent/results/target_answer.h"
#include "runtime/base/memory.h"
#include "runtime/base/shell_words.h"

void answer_display_declare(CommandLine *line, bool *json, const char *help) {
    command_line_option(line, (Option){"--json", 0, NULL, help, .flag = json, .is_saved = true});
}

static bool has_file(const char *folder, const char *name, const char *extension) {
    char *path = format_string("%s/%s%s", folder, name, extension);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* Returns the run's templates folder if that alone can measure the quantity again, or else NULL.
 * The caller frees it. A model's probe is saved as a method only if its value was not disputed. */
static char *reusable_folder(const RunResult *run, const QuestionAnswer *result) {
    if (!result->rests_on_model || answer_is_disputed_or_failed(result->answer))
        return NULL;
    const Conclusion *conclusion = result->answer.conclusion;
    char *folder = format_string("%s/templates", run->directory);
    if (conclusion->by == BY_MODEL && has_file(folder, result->lead->probe->name, ".json") &&
        has_file(folder, conclusion->quantity->id, ".quantity.json"))
        return folder;
    free(folder);
    return NULL;
}

/* A command is not wrapped, so that it can be copied. This frees the words. */
static void print_command(FILE *stream, StringList *words) {
    Text command = {0};
    command_quote(words, &command);
    print_plain(stream, "  %s\n", command.data);
    text_free(&command);
    string_list_free(words);
}

static void print_reuse(FILE *stream, const Target *target, const char *folder) {
    const Quantity *quantity = target->quantity;
    StringList ask = {0}, run = {0};
    fputs("\nThe probes are kept. To measure this again with no model:\n", stream);
    bool is_found_by_question = prose_is_same(quantity->asked_as, target->name);
    STRING_LIST_ADD(&ask, "sonde", "ask", "--templates", folder);
    if (is_found_by_question && *target->name == '-')
        string_list_add(&ask, "--");
    string_list_add(&ask, is_found_by_question ? target->name : quantity->id);
    print_command(stream, &ask);
    STRING_LIST_ADD(&run, "sonde", "run", "--templates", folder, "--target", quantity->id);
    print_command(stream, &run);
}

static void print_sentences(FILE *stream, const QuestionAnswer *result,
                            const Environment *environment, const char *templates) {
    Text sentences = {0};
    question_answer_describe(result, &sentences);
    print_wrapped(stream, "", sentences.data);
    text_free(&sentences);
    for (size_t i = 0; i < environment->finding_count; i++) {
        fprintf(stream, "\nFound: %s\n", ENVIRONMENT_ISSUE_IDS[environment->findings[i].issue]);
        print_wrapped(stream, "  ", environment->findings[i].summary);
    }
    if (templates)
        print_reuse(stream, result->target, templates);
}

static const char *unless_empty(const Text *text) { return text->length ? text->data : NULL; }

static json_t *answer_as_json(const RunResult *run, const QuestionAnswer *result,
                              const Environment *environment, const char *templates) {
    const Quantity *quantity = result->target->quantity;
    Answer answer = result->answer;
    Text sentences = {0};
    question_answer_describe(result, &sentences);
    json_t *json = json_pack("{si}", "format", 1);
    put_string(json, "question", result->target->name);
    put_string(json, "answer", sentences.data);
    put_string(json, "quantity", quantity ? quantity->id : NULL);
    put_string(json, "definition", target_definition(result->target));
    json_object_set_new(json, "value", answer_to_json(answer));
    put_string(json, "unit", answer.unit);
    json_object_set_new(json, "lower_bound", json_boolean(answer_is_lower_bound(answer)));
    put_string(json, "status", STATUS_NAMES[answer.status]);
    put_string(json, "reason",
               answer.conclusion ? reason_id(answer.conclusion->verdict.reason) : NULL);
    put_string(json, "explanation", unless_empty(&result->why));
    put_string(json, "timed", result->lead ? unless_empty(&result->lead->assurance.timed) : NULL);
    json_object_set_new(json, "rests_on_model", json_boolean(result->rests_on_model));
    json_object_set_new(json, "environment", environment_findings_to_json(environment));
    json_object_set_new(json, "alerts", environment_alerts_to_json(environment));
    put_string(json, "run_directory", run->directory);
    put_string(json, "templates", templates);
    text_free(&sentences);
    return json;
}

static void print_json(FILE *stream, json_t *json) {
    char *text = dump_pretty(json);
    fputs(text, stream);
    free(text);
    json_decref(json);
}

static FILE *answer_stream(const RunResult *run) {
    return strings_equal(run->output, "/dev/stdout") ? stderr : stdout;
}

static void print_answer(const RunResult *run, bool json) {
    FILE *stream = answer_stream(run);
    QuestionAnswer result = question_answer_of(&run->ledger);
    Environment environment = environment_of(&run->ledger);
    char *templates = reusable_folder(run, &result);
    if (json)
        print_json(stream, answer_as_json(run, &result, &environment, templates));
    else
        print_sentences(stream, &result, &environment, templates);
    fflush(stream);
    free(templates);
    environment_free(&environment);
    question_answer_free(&result);
}

static void print_pause_as_json(const RunResult *run) {
    json_t *json = json_pack("{si}", "format", 1);
    put_string(json, "question", run->ledger.targets[0].name);
    put_string(json, "status", "paused");
    put_string(json, "run_directory", run->directory);
    print_json(answer_stream(run), json);
}

ExitStatus answer_display_result(RunDisplay *display, const RunResult *result, bool json,
                                 const Error *error) {
    console_clear_status(&display->console);
    if (json && result->stop == STOP_PAUSED)
        print_pause_as_json(result);
    /* The rest is shown as for any run, but without the table of results. */
    RunResult rest = *result;
    rest.has_results = false;
    if (result->has_results) {
        const Target *target = &result->ledger.targets[0];
        /* A model that could not be reached may yet say what the question means. */
        if (!target_is_understood(target) && !target->given_up)
            rest.can_resume = true;
        print_answer(result, json);
        if (!display->console.quiet && !error_is_set(error))
            print_plain(stderr, "\nThe evidence and the report are in %s.\n", result->directory);
    }
    return run_display_result(display, &rest, error);
}
