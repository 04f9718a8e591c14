/* Compiles in another process. NVRTC's front end holds one lock for the whole process, so threads
 * cannot use many cores. A compile that crashes or never ends also costs only its own helper. */
#ifndef SONDE_COMPILE_HELPER_H
#define SONDE_COMPILE_HELPER_H

#include <stdatomic.h>

#include "runtime/base/child.h"
#include "runtime/compile/compiler.h"

/* The helper's process ends with the thread that started it. */
typedef struct {
    Child *child;       /* NULL until it is needed, and again after a failure */
    int driver_version; /* with which the helper chooses the same NVRTC */
    double timeout_s;
    const atomic_bool *stopping; /* once it is set, a compile is given up */
} CompileHelper;

/* If the helper fails, the code has no image, and its log says why. */
Code compile_helper_compile(CompileHelper *helper, const CompileUnit *unit, CodeTarget target);
void compile_helper_stop(CompileHelper *helper);

/* Answers a "compile_for" request in the helper's process, or returns NULL with the error set. The
 * first request opens the compiler, which the caller closes. */
json_t *compile_helper_answer(Compiler **compiler, Fields request);

#endif
