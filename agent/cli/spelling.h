/* Finds the command or option that a mistyped word was probably meant to be. */
#ifndef SONDE_SPELLING_H
#define SONDE_SPELLING_H

#include <stddef.h>

typedef struct {
    const char *typed;
    const char *nearest; /* the closest name offered so far; NULL while none is close */
    size_t distance;
} Suggestion;

/* Makes the name the suggestion if it is close to what was typed, and closer than earlier ones. */
void suggestion_offer(Suggestion *suggestion, const char *name);

#endif
