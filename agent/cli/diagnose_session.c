/* Declares the shared options. Everything that they name is read when the session opens, so that a
 * mistake in one is reported before any slow work begins. */
#include "agent/cli/diagnose_session.h"

#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/utf16.h"

enum { MAX_TEXT_BYTES = 16 << 20 };

void declare_kernel_option(CommandLine *line, const char **kernel) {
    command_line_option(line, (Option){"--kernel", 0, "REGEX",
                                       "Use only the kernels whose names match.", .text = kernel});
}

void declare_ceilings_option(CommandLine *line, DiagnosisOptions *options) {
    command_line_option(line, (Option){"--ceilings", 0, "RUN_DIR",
                                       "Take the roofline's ceilings from this run of sonde.",
                                       .text = &options->ceilings});
}

void declare_verbose_option(CommandLine *line, bool *verbose) {
    command_line_option(line, (Option){"--verbose", 0, NULL,
                                       "Also print the figures, the charts and ncu's own rules.",
                                       .flag = verbose});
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

static bool read_text(const char *path, Text *text, Error *error) {
    bool ok = file_read(input_path(path), MAX_TEXT_BYTES, text, error);
    text_from_utf16(text);
    return ok;
}

static bool read_replies(DiagnoseSession *session, Error *error) {
    const StringList *paths = &session->options->replies;
    if (paths->count && !strings_equal(session->endpoint.provider, "file"))
        return FAIL(error, "--reply needs --provider file");
    if (paths->count > MAX_JUDGE_TURNS)
        return FAIL(error, "--reply may be given at most %d times", MAX_JUDGE_TURNS);
    for (size_t i = 0; i < paths->count; i++)
        if (!read_text(paths->items[i], &session->replies[i], error))
            return false;
    return true;
}

bool diagnose_session_open(DiagnoseSession *session, const DiagnosisOptions *options,
                           Reporter *reporter, Error *error) {
    *session =
        (DiagnoseSession){.options = options, .reporter = reporter, .ceilings = no_ceilings()};
    if (options->kernel)
        session->filter = pattern_compile(options->kernel, error);
    return !error_is_set(error) &&
           (!options->ceilings || ceilings_read(options->ceilings, &session->ceilings, error)) &&
           model_options_read(&options->model, &session->endpoint, &session->client, error) &&
           (!options->source || read_text(options->source, &session->source, error)) &&
           read_replies(session, error);
}

char *diagnose_session_ask_model(const DiagnoseSession *session, KernelGroups *kernels,
                                 const char *source) {
    if (!session->endpoint.model)
        return NULL;
    const DiagnosisOptions *options = session->options;
    JudgeOptions judge = {.access = {.endpoint = &session->endpoint,
                                     .client = session->client,
                                     .saved_replies = session->replies,
                                     .saved_reply_count = options->replies.count},
                          .reporter = session->reporter,
                          .source = session->source.length ? session->source.data : source,
                          .max_bottlenecks = (size_t)options->bottlenecks,
                          .max_causes = (size_t)options->causes,
                          .max_fixes = (size_t)options->fixes};
    Error error = {0};
    char *request;
    bool has_verdicts = judge_kernels(kernels, judge, &request, &error);
    if (request || !error_is_set(&error))
        return request;
    if (has_verdicts)
        report_warning(session->reporter,
                       "The model could not be asked to correct its answer: %.600s.",
                       error.message);
    else
        report_warning(session->reporter,
                       "Only the rules' findings are shown, because the model failed: %.600s.",
                       error.message);
    return NULL;
}

void diagnose_session_close(DiagnoseSession *session) {
    pattern_free(session->filter);
    endpoint_free(&session->endpoint);
    json_decref(session->client.extra_body);
    text_free(&session->source);
    for (size_t i = 0; i < MAX_JUDGE_TURNS; i++)
        text_free(&session->replies[i]);
}
