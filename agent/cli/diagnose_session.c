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

bool desk_open(Desk *desk, const Options *options) {
    *desk = (Desk){.options = options, .ceilings = no_ceilings(), .judge.listener = {pass_on}};
    if (options->kernel)
        desk->filter = pattern_compile(options->kernel, &desk->error);
    return knowledge_load(&desk->knowledge, &desk->error) &&
           (!options->ceilings || ceilings_read(options->ceilings, &desk->ceilings, &desk->error));
}

static bool read_text(const char *path, Text *text, Error *error) {
    bool ok =
        file_read(strings_equal(path, "-") ? "/dev/stdin" : path, MAX_TEXT_BYTES, text, error);
    text_decode(text);
    return ok;
}

bool desk_open_judge(Desk *desk) {
    const Options *options = desk->options;
    Judge *judge = &desk->judge;
    Error *error = &desk->error;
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

void desk_adopt(Desk *desk, Study *study) {
    study->ceilings = desk->ceilings;
    const char *card = study->launches[0]->device;
    if (study->report.problem)
        say(stderr, "sonde: ", "The report may be incomplete, since ncu said: %.600s.",
            text_string(&study->report.complaints));
    if (card && *desk->ceilings.card && !strings_equal(card, desk->ceilings.card))
        say(stderr, "sonde: ", "The ceilings were measured on %s, and the report on %.200s.",
            desk->ceilings.card, card);
}

json_t *desk_consult(Desk *desk, const Study *study, char **request) {
    const Options *options = desk->options;
    Judge *judge = &desk->judge;
    JudgeOptions hearing = {&judge->endpoint,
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
    json_t *verdicts = judge->endpoint.model ? judge_study(study, hearing, request, &error) : NULL;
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

ExitStatus desk_close(Desk *desk, ExitStatus status) {
    for (size_t i = 0; i < COUNT_OF(desk->studies); i++) {
        if (error_is_set(&desk->error) && status != EXIT_NO_GPU && status != EXIT_IN_DOUBT)
            status = desk->studies[i].report.problem == NCU_MISSING ? EXIT_NO_GPU : EXIT_BAD_INPUT;
        study_free(&desk->studies[i]);
    }
    judge_close(&desk->judge);
    pattern_free(desk->filter);
    knowledge_free(&desk->knowledge);
    return error_is_set(&desk->error) ? complain(&desk->error, status) : status;
}
