/* Keeps the first reason for withholding assurance, and the weakest assurance among launches. */
#include "agent/analysis/assurance.h"

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

const char *const ASSURANCE_NAMES[] = {[ASSURED_BY_SOURCE] = "source",
                                       [ASSURED_BY_NOTHING] = "nothing",
                                       [ASSURED_BY_CODE] = "code",
                                       [ASSURED_BY_CODE_AND_TIMER] = "code_and_timer",
                                       NULL};
ASSERT_NAMES_END_AT(ASSURANCE_NAMES, ASSURED_BY_CODE_AND_TIMER);

bool assurance_withhold(Assurance *assurance, const char *format, ...) {
    if (assurance->level == ASSURED_BY_SOURCE || assurance->level == ASSURED_BY_NOTHING)
        return true;
    Error reason = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&reason, format, arguments);
    va_end(arguments);
    assurance->level = ASSURED_BY_NOTHING;
    text_free(&assurance->caveat);
    text_add(&assurance->caveat, "%s", reason.message);
    return true;
}

void assurance_merge(Assurance *estimate, Assurance *launch, bool is_first) {
    bool is_bare = launch->is_bare && (is_first || estimate->is_bare);
    bool is_weaker = launch->level == ASSURED_BY_NOTHING && estimate->level != ASSURED_BY_NOTHING;
    if (is_first || is_weaker) {
        assurance_free(estimate);
        *estimate = *launch;
    } else {
        assurance_free(launch);
    }
    estimate->is_bare = is_bare;
    *launch = (Assurance){0};
}

void assurance_free(Assurance *assurance) {
    text_free(&assurance->signature);
    text_free(&assurance->timed);
    text_free(&assurance->caveat);
}
