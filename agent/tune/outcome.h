/* How the try of one configuration ended. docs/tuning.md explains each outcome. */
#ifndef SONDE_TRY_OUTCOME_H
#define SONDE_TRY_OUTCOME_H

typedef enum {
    TRY_OK,
    TRY_COMPILE_ERROR,
    TRY_REFUSED,
    TRY_FAULT,
    TRY_TIMEOUT,
    TRY_WRONG,
    TRY_OUTCOME_COUNT
} TryOutcome;
extern const char *const TRY_OUTCOME_NAMES[];

/* Returns the word that a T4 file has for it under "invalidity". */
const char *try_outcome_in_t4(TryOutcome outcome);
/* Returns words that follow a count, as in "3 did not compile". */
const char *try_outcome_phrase(TryOutcome outcome);

#endif
