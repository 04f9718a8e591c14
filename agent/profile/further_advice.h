/* Advice on the kernels of a program that were not profiled. It follows from their names alone. */
#ifndef SONDE_FURTHER_ADVICE_H
#define SONDE_FURTHER_ADVICE_H

#include "agent/diagnose/library.h"
#include "agent/profile/profile.h"

typedef struct {
    CallerAdvice advice;
    double share_pct;      /* of the program's time, for all the kernels that it is about */
    const char *costliest; /* the name of the costliest of them, which belongs to the profile */
} GroupAdvice;

typedef struct {
    GroupAdvice *items; /* the largest share first; the caller frees the array */
    size_t count;
} FurtherAdvice;

/* Advice whose kernels together take little of the time is left out. */
FurtherAdvice further_advice_of(const Profile *profile);
json_t *further_advice_to_json(const Profile *profile);

#endif
