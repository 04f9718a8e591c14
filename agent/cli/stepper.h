/* The hooks of step mode. They stop before each experiment, show it, and let the user run, change
 * or skip it by commands on standard input. */
#ifndef SONDE_STEPPER_H
#define SONDE_STEPPER_H

#include "agent/report/progress.h"

typedef struct {
    LoopHooks hooks;
    ProgressLine *unattended; /* takes over once the user gives the command "continue" */
    bool is_unattended;
} Stepper;

Stepper stepper_new(ProgressLine *unattended);
/* Prompts for a line, and gives it without surrounding blanks; the caller frees it. NULL at the end
 * of input or on an interrupt. */
char *prompt_line(const char *prompt);

#endif
