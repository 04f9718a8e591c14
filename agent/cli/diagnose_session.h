/* What the commands that diagnose have in common: the rules, the roofs, the reports and the judge.
 */
#ifndef SONDE_DIAGNOSE_SESSION_H
#define SONDE_DIAGNOSE_SESSION_H

#include "agent/cli/model_options.h"
#include "agent/diagnose/judge.h"
#include "agent/report/console.h"

enum { MAX_REPLIES = 2 };

typedef struct {
    const char *kernel, *ceilings, *source;
    int64_t bottlenecks, causes, fixes;
    StringList replies;
    ModelOptions model;
} DiagnosisOptions;

/* These two declare one option each, in the current section. */
void declare_kernel_option(CommandLine *line, DiagnosisOptions *options);
void declare_ceilings_option(CommandLine *line, DiagnosisOptions *options);
void judge_options_declare(CommandLine *line, DiagnosisOptions *options);

typedef struct {
    Endpoint endpoint;
    ClientOptions client;
    Text source, replies[MAX_REPLIES];
} Judge;

typedef struct {
    const DiagnosisOptions *options;
    Console console;
    Ruleset ruleset;
    Pattern *filter;
    Ceilings ceilings;
    Judge judge;
    KernelGroups studies[2];
    Error error;
} DiagnoseSession;

/* Close the desk whether or not these succeed. */
bool diagnose_session_open(DiagnoseSession *session, const DiagnosisOptions *options, bool quiet);
bool diagnose_session_open_judge(DiagnoseSession *session);
/* Gives a study that was just read the ceilings, and warns of what is amiss with it. */
void diagnose_session_adopt(DiagnoseSession *session, KernelGroups *study);
/* The model's verdicts, or NULL. With the provider "file", `request` may be set instead. */
json_t *diagnose_session_consult(DiagnoseSession *session, const KernelGroups *study,
                                 char **request);
/* Prints the error, if there is one, and then gives a status that fits it. */
ExitStatus diagnose_session_close(DiagnoseSession *session, ExitStatus status);

#endif
