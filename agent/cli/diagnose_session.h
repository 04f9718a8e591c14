/* The options that 'sonde diagnose', 'diff' and 'profile' share, and what is opened from them: the
 * filter on kernel names, the ceilings, and the language model that gives a second opinion. */
#ifndef SONDE_DIAGNOSE_SESSION_H
#define SONDE_DIAGNOSE_SESSION_H

#include "agent/cli/model_options.h"
#include "agent/diagnose/judge.h"

typedef struct {
    const char *kernel;   /* a regular expression, or NULL */
    const char *ceilings; /* a run directory, or NULL */
    const char *source;   /* a file to show to the model, or NULL */
    int64_t bottlenecks, causes, fixes;
    StringList replies; /* for the provider "file", the files that hold the model's answers */
    ModelOptions model;
} DiagnosisOptions;

/* These three declare one option each, in the current section. */
void declare_kernel_option(CommandLine *line, const char **kernel);
void declare_ceilings_option(CommandLine *line, DiagnosisOptions *options);
void declare_verbose_option(CommandLine *line, bool *verbose);

void judge_options_declare(CommandLine *line, DiagnosisOptions *options);

typedef struct {
    const DiagnosisOptions *options;
    Reporter *reporter;
    Pattern *filter; /* NULL if there is no --kernel */
    Ceilings ceilings;
    Endpoint endpoint; /* its model is NULL if none was named */
    ClientOptions client;
    Text source, replies[MAX_JUDGE_TURNS];
} DiagnoseSession;

/* Checks the options, and reads the files that they name. Close the session whether or not this
 * succeeds. */
bool diagnose_session_open(DiagnoseSession *session, const DiagnosisOptions *options,
                           Reporter *reporter, Error *error);
/* Asks the model, if one was named, for its verdicts on the kernels. It is shown --source if that
 * was given, and otherwise `source`, which may be NULL. A failure is only a warning, since the
 * rules' findings still stand. With the provider "file" this may return the request that a person
 * must give to the model, which the caller frees. Otherwise it returns NULL. */
char *diagnose_session_ask_model(const DiagnoseSession *session, KernelGroups *kernels,
                                 const char *source);
void diagnose_session_close(DiagnoseSession *session);

#endif
