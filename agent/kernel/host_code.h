/* Removes host code from a CUDA source text. NVRTC compiles only device code, but a user's file
 * usually has a main function and other host code too. */
#ifndef SONDE_HOST_CODE_H
#define SONDE_HOST_CODE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int first, last;
} LineSpan;

/* Replaces with spaces each top-level declaration or member function that touches this line, unless
 * it is marked as device code. Newlines, comments and preprocessor directives are kept, so line
 * numbers do not change. Returns false if there was nothing to remove. */
bool blank_host_code(char *source, int line, LineSpan *blanked);

typedef struct {
    LineSpan *items; /* the caller frees this */
    size_t count;
} LineSpans;

/* `source` is `original` after blank_host_code. This also removes each plain host function that
 * calls a function which is now gone, since the next compile would fail on it. */
LineSpans blank_callers(const char *original, char *source);

#endif
