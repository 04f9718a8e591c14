/* Saves the input on which a kernel failed, as a .safetensors file. */
#ifndef SONDE_FAILING_INPUT_H
#define SONDE_FAILING_INPUT_H

#include "agent/check/kernel_check.h"

/* Writes failing-input.safetensors in the directory, and sets `failing_file`. It does nothing if
 * the check has no failing launch, and only warns if the input is too large to be worth saving. */
bool failing_input_save(KernelCheck *check, const char *directory, Reporter *reporter,
                        Error *error);
/* Does so for a check against a module, with the expected outputs too, if the worker is local. */
void failing_input_save_from_module(KernelCheck *check, Worker *worker, const char *directory);

#endif
