/* Writes a diagnosis as a Markdown or HTML document. A profile's report is made of the same
 * sections, with more between them. */
#ifndef SONDE_DIAGNOSIS_REPORT_H
#define SONDE_DIAGNOSIS_REPORT_H

#include "agent/diagnose/kernel_groups.h"
#include "agent/display/document.h"

/* `subject` names the ncu report. The caller frees the text. */
char *diagnosis_report(const char *subject, const KernelGroups *kernels, Markup markup);

enum { MOST_REPORTED_KERNELS = 8, REPORTED_NAME_BYTES = 100 };

/* The diagnoses of the costliest kernels, in the order of their groups. */
typedef struct {
    const KernelGroups *kernels;
    Diagnosis diagnoses[MOST_REPORTED_KERNELS];
    size_t count;
} ReportedKernels;

void reported_kernels_free(ReportedKernels *reported);
/* Begins a document whose title is "KIND of SUBJECT". */
Document begin_kernel_document(Markup markup, const char *kind, const char *subject);
/* Adds a list with each kernel's summary. */
void write_kernel_summaries(Document *document, const ReportedKernels *reported);
/* Adds a section that ranks the fixes of all the kernels, unless there are none. */
void write_fix_ranking(Document *document, const ReportedKernels *reported);
/* Adds a section for each kernel. */
void write_kernel_sections(Document *document, const ReportedKernels *reported);

#endif
