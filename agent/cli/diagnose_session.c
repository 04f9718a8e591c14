#include "agent/cli/diagnose_session.h"

#include "agent/cli/model_options.h"
#include "agent/commands/commands.h"
#include "agent/common/terminal.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/utf16.h"

enum { MAX_TEXT_BYTES = 16 << 20 };

static void pass_on(Listener *self, const char *news) {
    (void)self;
    print_wrapped(stderr, "sonde: ", news);
}

bool diagnose_session_open(DiagnoseSession *session, const Options *options) {
    *session = (DiagnoseSession){
        .options = options, .ceilings = no_ceilings(), .judge.listener = {pass_on}};
    if (options->kernel)
        session->filter = pattern_compile(options->kernel, &session->error);
    return ruleset_load(&session->ruleset, &session->error) &&
           (!options->ceilings ||
            ceilings_read(options->ceilings, &session->ceilings, &session->error));
}

static bool read_text(const char *path, Text *text, Error *error) {
    bool ok =
        file_read(strings_equal(path, "-") ? "/dev/stdin" : path, MAX_TEXT_BYTES, text, error);
    text_from_utf16(text);
    return ok;
}

bool diagnose_session_open_judge(DiagnoseSession *session) {
    const Options *options = session->options;
    Judge *judge = &session->judge;
    Error *error = &session->error;
    if (!model_options_read(options, &judge->endpoint, &judge->client, error) ||
        (options->source && !read_text(options->source, &judge->source, error)))
        return false;
    if (options->replies.count >
        (strings_equal(judge->endpoint.provider, "file") ? MAX_REPLIES : 0))
        return FAIL(error, "--reply goes with --provider file, and at most %d times", MAX_REPLIES);
    for (size_t i = 0; i < options->replies.count && !error_is_set(error); i++)
        read_text(options->replies.items[i], &judge->replies[i], error);
    return !error_is_set(error);
}

void diagnose_session_adopt(DiagnoseSession *session, KernelGroups *study) {
    study->ceilings = session->ceilings;
    const char *card = study->launches[0]->device;
    if (study->report.problem)
        say(stderr, "sonde: ", "The report may be incomplete, since ncu said: %.600s.",
            text_string(&study->report.complaints));
    if (card && *session->ceilings.card && !strings_equal(card, session->ceilings.card))
        say(stderr, "sonde: ", "The ceilings were measured on %s, and the report on %.200s.",
            session->ceilings.card, card);
}

json_t *diagnose_session_consult(DiagnoseSession *session, const KernelGroups *study,
                                 char **request) {
    const Options *options = session->options;
    Judge *judge = &session->judge;
    JudgeOptions state = {&judge->endpoint,
                          judge->client,
                          &judge->listener,
                          judge->source.data,
                          (size_t)options->bottlenecks,
                          (size_t)options->causes,
                          (size_t)options->fixes,
                          judge->replies,
                          options->replies.count};
    Error error = {0};
    *request = NULL;
    json_t *verdicts = judge->endpoint.model ? judge_study(study, state, request, &error) : NULL;
    if (!*request && error_is_set(&error))
        say(stderr, "sonde: ", "%s %.600s.",
            verdicts ? "The model could not be asked again:"
                     : "The rules stand alone, since the model failed:",
            error.message);
    return verdicts;
}

static void judge_close(Judge *judge) {
    endpoint_free(&judge->endpoint);
    json_decref(judge->client.extra_body);
    text_free(&judge->source);
    for (size_t i = 0; i < MAX_REPLIES; i++)
        text_free(&judge->replies[i]);
}

ExitStatus diagnose_session_close(DiagnoseSession *session, ExitStatus status) {
    for (size_t i = 0; i < COUNT_OF(session->studies); i++) {
        if (error_is_set(&session->error) && status != EXIT_NO_GPU && status != EXIT_PROBLEM)
            status =
                session->studies[i].report.problem == NCU_MISSING ? EXIT_NO_GPU : EXIT_BAD_INPUT;
        study_free(&session->studies[i]);
    }
    judge_close(&session->judge);
    pattern_free(session->filter);
    ruleset_free(&session->ruleset);
    return error_is_set(&session->error) ? complain(&session->error, status) : status;
}
