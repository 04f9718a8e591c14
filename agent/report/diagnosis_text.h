/* Prints diagnoses and diffs on a terminal. */
#ifndef SONDE_DIAGNOSIS_TEXT_H
#define SONDE_DIAGNOSIS_TEXT_H

#include "agent/diagnose/diff.h"

/* Prints the costliest kernels in full, and a summary of some more. */
void print_kernel_groups(FILE *stream, const KernelGroups *kernels);
void print_diff(FILE *stream, const Diff *diff);

/* These print the parts of one diagnosis, for a caller that puts its own text between them. */
void print_kernel_name(FILE *stream, const char *name);
/* Prints the findings, or the summary if there are none. */
void print_findings(FILE *stream, const Diagnosis *diagnosis);
/* Prints all that supports the findings: hot lines, tables, charts, and the opinions of ncu's rules
 * and of a model. */
void print_diagnosis_details(FILE *stream, const Diagnosis *diagnosis);
void print_model_verdict(FILE *stream, const JudgeVerdict *verdict);

#endif
