/* Removes host code from a CUDA source text. NVRTC compiles only device code, but a user's file
 * usually has a main function and other host code too. */
#ifndef SONDE_HOST_CODE_H
#define SONDE_HOST_CODE_H

#include <stdbool.h>

typedef struct {
    int first, last;
} LineSpan;

/* Replaces with spaces each top-level declaration or member function that touches this line, unless
 * it is marked as device code. Newlines, comments and preprocessor directives are kept, so line
 * numbers do not change. Returns false if there was nothing to remove. */
bool blank_host_code(char *source, int line, LineSpan *blanked);

#endif
