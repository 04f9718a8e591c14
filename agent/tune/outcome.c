/* The names of the outcomes: in sonde's JSON, in T4 and in sentences. */
#include "agent/tune/outcome.h"

#include "runtime/base/memory.h"

const char *const TRY_OUTCOME_NAMES[] = {"ok",      "compile_error", "refused", "fault",
                                         "timeout", "wrong",         NULL};
ASSERT_NAMES_END_AT(TRY_OUTCOME_NAMES, TRY_OUTCOME_COUNT - 1);

const char *try_outcome_in_t4(TryOutcome outcome) {
    static const char *const names[] = {"correct", "compile", "runtime",
                                        "runtime", "timeout", "correctness"};
    static_assert(COUNT_OF(names) == TRY_OUTCOME_COUNT, "each outcome needs a name");
    return names[outcome];
}

const char *try_outcome_phrase(TryOutcome outcome) {
    static const char *const phrases[] = {"ran",     "did not compile", "could not be launched",
                                          "faulted", "timed out",       "failed the check"};
    static_assert(COUNT_OF(phrases) == TRY_OUTCOME_COUNT, "each outcome needs a phrase");
    return phrases[outcome];
}
