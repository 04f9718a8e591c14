/* sonde ask. The question is understood before the GPU is opened, so one that cannot be answered
 * costs no GPU time and leaves no run directory. After that it is an ordinary run. */
#include "agent/commands/ask.h"

#include <math.h>
#include <string.h>

#include "agent/cli/answer_display.h"
#include "agent/cli/common_options.h"
#include "agent/cli/saved_options.h"
#include "agent/instructions/form_question.h"
#include "agent/names/rewording.h"
#include "runtime/base/memory.h"

/* Returns the question on one line, with '?' in place of each control character. */
static char *tidy_question(const char *typed) {
    static const char SPACES[] = " \t\r\n";
    Text line = {0}, plain = {0};
    for (const char *at = typed + strspn(typed, SPACES); *at; at += strspn(at, SPACES)) {
        size_t length = strcspn(at, SPACES);
        text_join(&line, " ", "%.*s", (int)length, at);
        at += length;
    }
    text_add_plain(&plain, text_string(&line));
    text_free(&line);
    return text_take(&plain);
}

static bool check_question(const char *question, Error *error) {
    if (strlen(question) > MAX_TARGET_BYTES)
        return FAIL(error, "a question may have at most %d bytes, and this one has %zu",
                    MAX_TARGET_BYTES, strlen(question));
    return prose_has_words(question) ||
           FAIL(error, "the question is empty; try: sonde ask 'how big is the L2 cache?'");
}

static bool check_answerable(const RunSession *session, const char *question,
                             const QuestionMeaning *understood, Error *error) {
    static const char HOW_TO_NAME_A_MODEL[] =
        "Name one with --model NAME, or use --provider file to copy its requests and replies by "
        "hand.";
    const Meaning *meaning = &understood->meaning;
    if (understood->is_ambiguous)
        return FAIL(error, "the question is ambiguous. %s\nAsk again with more words, or by an id.",
                    meaning->reason.data);
    if (!meaning_needs_model(meaning) || session->endpoint.model)
        return true;
    if (meaning->quantity)
        return FAIL(error,
                    "this question needs a language model, because it means %s, and no probe in "
                    "the templates measures that.\n%s",
                    meaning->quantity->id, HOW_TO_NAME_A_MODEL);
    Text suggestion = {0};
    suggest_form_question(question, &suggestion);
    error_set(error, "this question needs a language model to write a probe for it.\n%s\n%s%s",
              meaning->reason.data, HOW_TO_NAME_A_MODEL, text_string(&suggestion));
    text_free(&suggestion);
    return false;
}

/* The kernels that are compiled ahead are found by a target's name, which a question is not. */
static bool open_gpu(RunSession *session, const Meaning *meaning, Error *error) {
    StringList ids = {0};
    const char *id = meaning->quantity ? meaning->quantity->id : meaning->counter.quantity;
    if (id)
        string_list_add(&ids, id);
    bool is_open = session_open_gpu(session, &ids, error);
    string_list_free(&ids);
    return is_open;
}

static bool measure(RunSession *session, const AskOptions *options, const char *question,
                    Error *error) {
    Loop *loop = &session->loop;
    Spec spec = spec_empty();
    bool ok = spec_add_target(&spec, question, error) &&
              run_dir_create(&loop->dir, options->session.run_dir, error) &&
              settings_save(&loop->dir, &options->session, error);
    if (ok) {
        loop_begin(
            loop,
            (Request){.spec = spec, .is_question = true, .tolerance_pct = options->tolerance_pct});
        loop_map_targets(loop);
        ok = session_drive(session, error);
    }
    spec_free(&spec);
    return ok;
}

bool ask_question(const AskOptions *options, const char *question, RunWatchers watchers,
                  RunResult *result, Error *error) {
    char *tidy = tidy_question(question);
    QuestionMeaning understood = {0};
    RunSession session;
    session_init(&session, &options->session, watchers);
    bool ok = check_question(tidy, error) &&
              session_prepare_question(&session, &options->planning, tidy, &understood, error) &&
              check_answerable(&session, tidy, &understood, error) &&
              session_check_outputs(&session, "", error) &&
              open_gpu(&session, &understood.meaning, error) &&
              measure(&session, options, tidy, error);
    meaning_free(&understood.meaning);
    *result = session_close(&session);
    free(tidy);
    return ok;
}

static void declare_options(CommandLine *line, AskOptions *options, StringList *words, bool *json) {
    *options = (AskOptions){.session.may_start_program = true, .tolerance_pct = NAN};
    command_line_operand(line, (Operand){"QUESTION", .list = words});
    command_line_section(line, "How to measure");
    declare_templates_option(line, &options->planning.templates);
    declare_tolerance_option(line, &options->tolerance_pct);
    session_options_declare_limits(line, &options->session, NULL);
    command_line_section(line, "Results");
    answer_display_declare(line, json, "Print the answer as JSON.");
    command_line_option(line, (Option){"--output", 'o', "FILE",
                                       "Also write a results file, as 'sonde run' does.",
                                       .text = &options->session.output, .is_saved = true});
    declare_run_dir_option(line, &options->session.run_dir);
    planning_options_declare(line, &options->planning);
}

static ExitStatus ask_and_print(const AskOptions *options, const StringList *words, bool json,
                                bool quiet) {
    Text question = {0};
    for (size_t i = 0; i < words->count; i++)
        text_join(&question, " ", "%s", words->items[i]);
    RunDisplay display;
    RunWatchers watchers = run_display_open(&display, quiet, false);
    RunResult result;
    Error error = {0};
    ask_question(options, text_string(&question), watchers, &result, &error);
    ExitStatus status = answer_display_result(&display, &result, json, &error);
    run_result_free(&result);
    text_free(&question);
    return status;
}

ExitStatus ask_main(CommandLine *line) {
    AskOptions options;
    StringList words = {0};
    bool json = false;
    declare_options(line, &options, &words, &json);
    ExitStatus status;
    if (command_line_parse(line, &status))
        status = ask_and_print(&options, &words, json, line->quiet);
    command_line_free(line);
    return status;
}
