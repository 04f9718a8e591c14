/* sonde diagnose: explains why the kernels in an Nsight Compute report are slow. It needs no GPU.
 */
#ifndef SONDE_COMMAND_DIAGNOSE_H
#define SONDE_COMMAND_DIAGNOSE_H

#include "agent/cli/diagnose_session.h"

typedef struct {
    const char *report; /* a path, or "-" for standard input */
    DiagnosisOptions diagnosis;
} DiagnoseOptions;

typedef struct {
    KernelGroups kernels; /* kernel_groups_diagnose gives the diagnosis of each launch */
    char *request;        /* what a person must give to the model before it can answer, or NULL */
} DiagnoseResult;

/* Free the result whether or not this succeeds. */
bool diagnose_report(const DiagnoseOptions *options, Reporter *reporter, DiagnoseResult *result,
                     Error *error);
void diagnose_result_free(DiagnoseResult *result);

ExitStatus diagnose_main(CommandLine *line);

#endif
