#include "agent/cli/diagnose_session.h"

#include "agent/common/terminal.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/utf16.h"

enum { MAX_TEXT_BYTES = 16 << 20 };

void declare_kernel_option(CommandLine *line, DiagnosisOptions *options) {
    command_line_option(line,
                        (Option){"--kernel", 0, "REGEX", "Only the kernels whose names match.",
                                 .text = &options->kernel});
}

void declare_ceilings_option(CommandLine *line, DiagnosisOptions *options) {
    command_line_option(line, (Option){"--ceilings", 0, "RUN_DIR",
                                       "Take the roofline's ceilings from this run of sonde.",
                                       .text = &options->ceilings});
}

void judge_options_declare(CommandLine *line, DiagnosisOptions *options) {
    options->bottlenecks = options->causes = 2;
    options->fixes = 1;
    model_options_declare(line, &options->model);
    command_line_section(line, "The model's second opinion");
    command_line_option(line, (Option){"--source", 0, "FILE",
                                       "The kernel's source, to show to the model.",
                                       .text = &options->source});
    command_line_option(line,
                        (Option){"--bottlenecks", 0, "N",
                                 "The most bottlenecks that the model may report for each kernel.",
                                 .integer = &options->bottlenecks, .min = 1, .max = 20});
    command_line_option(line, (Option){"--causes", 0, "N", "The most causes for each bottleneck.",
                                       .integer = &options->causes, .min = 1, .max = 20});
    command_line_option(line, (Option){"--fixes", 0, "N", "The most fixes for each cause.",
                                       .integer = &options->fixes, .max = 20});
    command_line_option(
        line,
        (Option){"--reply", 0, "FILE",
                 "With --provider file: the model's answer. Repeat it for each answer so far.",
                 .list = &options->replies});
}

bool diagnose_session_open(DiagnoseSession *session, const DiagnosisOptions *options, bool quiet) {
    *session = (DiagnoseSession){
        .options = options, .ceilings = no_ceilings(), .console = console_open(quiet)};
    if (options->kernel)
        session->filter = pattern_compile(options->kernel, &session->error);
    return ruleset_load(&session->ruleset, &session->error) &&
           (!options->ceilings ||
            ceilings_read(options->ceilings, &session->ceilings, &session->error));
}

static bool read_text(const char *path, Text *text, Error *error) {
    bool ok = file_read(input_path(path), MAX_TEXT_BYTES, text, error);
    text_from_utf16(text);
    return ok;
}

bool diagnose_session_open_judge(DiagnoseSession *session) {
    const DiagnosisOptions *options = session->options;
    Judge *judge = &session->judge;
    Error *error = &session->error;
    if (!model_options_read(&options->model, &judge->endpoint, &judge->client, error) ||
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
    const DiagnosisOptions *options = session->options;
    Judge *judge = &session->judge;
    JudgeOptions state = {
        .access = {&judge->endpoint, judge->client, judge->replies, options->replies.count},
        .reporter = &session->console.reporter,
        .source = judge->source.data,
        .bottlenecks = (size_t)options->bottlenecks,
        .causes = (size_t)options->causes,
        .fixes = (size_t)options->fixes};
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
    if (error_is_set(&session->error))
        print_failure(&session->error);
    return status;
}
