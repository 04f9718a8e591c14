/* Prints diagnoses and diffs on a terminal. */
#ifndef SONDE_DIAGNOSIS_TEXT_H
#define SONDE_DIAGNOSIS_TEXT_H

#include "agent/diagnose/diff.h"

/* VERBOSE adds the figures, the charts and the results of ncu's own rules. */
typedef enum { BRIEF, VERBOSE } Verbosity;

/* Prints the table of kernels. A caller may add rows to it. */
void print_group_rows(FILE *stream, const KernelGroups *kernels);
/* Prints the costliest kernels in full. */
void print_group_findings(FILE *stream, const KernelGroups *kernels, Verbosity verbosity);
void print_diff(FILE *stream, const Diff *diff);

/* These print the parts of one diagnosis, for a caller that puts its own text between them. */
void print_kernel_name(FILE *stream, const char *name);
/* Prints the floor and the findings, or the summary if there are none. */
void print_findings(FILE *stream, const Diagnosis *diagnosis);
/* Prints only the source lines that each finding is about. */
void print_lines_of_findings(FILE *stream, const Diagnosis *diagnosis);
/* Prints all that supports the findings: hot lines, tables, charts, and the opinions of ncu's rules
 * and of a model. */
void print_diagnosis_details(FILE *stream, const Diagnosis *diagnosis, Verbosity verbosity);
void print_model_verdict(FILE *stream, const JudgeVerdict *verdict);

#endif
