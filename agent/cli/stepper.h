/* The overseer of step mode: a person, at the standard streams. */
#ifndef SONDE_STEPPER_H
#define SONDE_STEPPER_H

#include "agent/report/progress.h"

typedef struct {
    LoopHooks hooks;
    ProgressLine *unattended; /* takes over when the person goes on */
    bool gone_on;
} Stepper;

Stepper stepper_new(ProgressLine *unattended);
/* Prompts and reads a line, trimmed. NULL at the end of input or on an interrupt. */
char *prompt_line(const char *prompt);

#endif
