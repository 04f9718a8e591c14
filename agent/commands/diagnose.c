/* sonde diagnose and sonde diff. Neither needs a GPU. */
#include "agent/cli/diagnose_session.h"
#include "agent/commands/commands.h"
#include "agent/diagnose/diff.h"
#include "agent/report/diagnosis_report.h"
#include "agent/report/diagnosis_text.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

static bool read_report(DiagnoseSession *session, size_t index, const char *path) {
    if (!study_open(&session->studies[index], &session->ruleset, path, session->filter,
                    &session->error))
        return false;
    diagnose_session_adopt(session, &session->studies[index]);
    return true;
}

/* A launch at a time, since a report may hold very many. */
static void print_json(const KernelGroups *study, json_t *verdicts) {
    fputs("{\"launches\": [\n", stdout);
    for (size_t i = 0; i < study->launch_count; i++) {
        json_t *diagnosis = study_diagnose_with(study, study->launches[i], verdicts);
        char *line = dump_line(diagnosis);
        printf("%s%s", i ? "," : "", line);
        free(line);
        json_decref(diagnosis);
    }
    fputs("]}\n", stdout);
}

static ExitStatus pause_for_reply(const Options *options, char *request) {
    json_t *json = json_pack("{so}", "request", make_string(request));
    char *line = dump_line(json);
    print_plain(stdout, "%s", options->json ? line : request);
    fputs("sonde: give this request to the model, save its answer, and add --reply FILE to this "
          "command.\n",
          stderr);
    json_decref(json);
    free(line);
    free(request);
    return EXIT_PAUSED;
}

static ExitStatus present(DiagnoseSession *session, KernelGroups *study) {
    const Options *options = session->options;
    study_look_closely(study, options->operand);
    char *request;
    json_t *verdicts = diagnose_session_consult(session, study, &request);
    if (request)
        return pause_for_reply(options, request);
    char *page =
        options->html
            ? diagnosis_report(&(Diagnosed){file_name(options->operand), study, verdicts, NULL},
                               MARKUP_HTML)
            : NULL;
    if (strings_equal(options->html, "-"))
        fputs(page ? page : "", stdout);
    else if (options->json)
        print_json(study, verdicts);
    else
        study_print(stdout, study, verdicts);
    bool written = !page || strings_equal(options->html, "-") ||
                   file_replace(options->html, page, &session->error);
    free(page);
    json_decref(verdicts);
    return written ? EXIT_ANSWERED : EXIT_PROBLEM;
}

static bool check_page(const Options *options, Error *error) {
    if (strings_equal(options->html, "-"))
        return !options->json ||
               FAIL(error, "with --json, --html needs a file, as in --html page.html");
    if (options->html && files_are_same(options->html, options->operand))
        return FAIL(error, "%s: the page would overwrite the report", options->html);
    return !options->html || file_can_replace(options->html, error);
}

ExitStatus command_diagnose(Options *options) {
    DiagnoseSession session;
    bool ready = diagnose_session_open(&session, options) && check_page(options, &session.error) &&
                 diagnose_session_open_judge(&session) &&
                 read_report(&session, 0, options->operand);
    return diagnose_session_close(&session,
                                  ready ? present(&session, &session.studies[0]) : EXIT_BAD_INPUT);
}

ExitStatus command_diff(Options *options) {
    DiagnoseSession session;
    if (!diagnose_session_open(&session, options) || !read_report(&session, 0, options->operand) ||
        !read_report(&session, 1, options->second_operand))
        return diagnose_session_close(&session, EXIT_BAD_INPUT);
    json_t *diff = diff_studies(&session.studies[0], &session.studies[1], options->slower_pct);
    char *text = dump_pretty(diff);
    if (options->json)
        fputs(text, stdout);
    else
        diff_print(stdout, diff);
    bool failed = json_is_false(json_object_get(json_object_get(diff, "gate"), "passed"));
    free(text);
    json_decref(diff);
    return diagnose_session_close(&session, failed ? EXIT_PROBLEM : EXIT_ANSWERED);
}
