/* Shows a profile, on a terminal or as a written report. */
#ifndef SONDE_PROFILE_OUTPUT_H
#define SONDE_PROFILE_OUTPUT_H

#include "agent/display/document.h"
#include "agent/kernel_report/diagnosis_text.h"
#include "agent/profile/profile.h"

/* Prints nothing for a program of which no kernel was profiled. */
void print_profile(FILE *stream, const Profile *profile, Verbosity verbosity);
/* Returns the ids of each kernel's first finding, as one text. The caller frees it. */
char *first_findings_of(const Profile *profile);
/* For a kernel whose profile was printed before ncu had run, this prints the hot lines and any
 * model's verdict. If the first findings are no longer those `shown`, it prints all findings again.
 */
void print_what_ncu_adds(FILE *stream, const Profile *profile, const char *shown,
                         Verbosity verbosity);
/* The caller frees the text. */
char *profile_report(const Profile *profile, Markup markup);
/* Prints whether a checked kernel is right, how fast it is, and what that holds for. */
void print_verdict(FILE *stream, const Evaluation *evaluation);

#endif
