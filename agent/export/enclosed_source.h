/* Puts a kernel's source into a namespace of a C++ header, so that two versions with the same names
 * and macros can stand side by side. */
#ifndef SONDE_ENCLOSED_SOURCE_H
#define SONDE_ENCLOSED_SOURCE_H

#include "agent/kernel/launch_config.h"
#include "runtime/worker/compile_unit.h"

/* The namespace names the kernel of each step by this prefix and the step's number, from 1. */
#define STEP_PREFIX "sonde_step_"

typedef struct {
    const char *space; /* the name of the namespace */
    const char *source;
    const CompileUnit *unit; /* has the user's headers that the source includes; may be NULL */
    const LaunchConfig *config;
    const json_t *kernels;                 /* as in an Attempt */
    const StringList *template_parameters; /* macros of the launch that the source must not get */
} EnclosedSource;

/* Adds the namespace to `text`. A header of the system's cannot be included inside a namespace, so
 * each such name is added to `includes` instead, with its brackets or quotes. */
void add_enclosed_source(EnclosedSource enclosed, StringList *includes, Text *text);
/* Returns the name with the namespaces in which the source first has it, as in "best::lib::w". The
 * caller frees it. */
char *qualified_name_in(const char *source, const char *name);

#endif
