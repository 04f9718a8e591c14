/* The table that opens a diagnosis on a terminal: a row for each kernel, with its time, its share
 * of all kernels' time, its floor and its first finding. */
#ifndef SONDE_KERNEL_TABLE_H
#define SONDE_KERNEL_TABLE_H

#include "agent/diagnose/diagnosis.h"

typedef struct {
    const char *kernel;
    double launches, share_pct;
    double launch_ns;           /* of a typical launch */
    const Diagnosis *diagnosis; /* NULL for a kernel that was only timed */
} KernelRow;

void print_kernel_table_heading(FILE *stream);
void print_kernel_row(FILE *stream, KernelRow row);

#endif
