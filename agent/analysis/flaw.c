/* Gives each kind of flaw its id, and records the first flaw that a check finds. The ids appear in
 * evidence.json and in transcripts, so they must not change. */
#include "agent/analysis/flaw.h"

#include <stdarg.h>

const char *flaw_id(FlawKind kind) {
    static const char *const ids[FLAW_KIND_COUNT] = {
        [FLAW_NOT_RUN] = "not_run",
        [FLAW_WRONG_CHECKSUM] = "wrong_checksum",
        [FLAW_IMPLAUSIBLE_TIMING] = "implausible_timing",
        [FLAW_PRECONDITION] = "precondition",
        [FLAW_MISSING_INPUT] = "missing_input",
        [FLAW_PHYSICAL_CHECK] = "physical_check",
        [FLAW_WRONG_PROBE_KIND] = "wrong_probe_kind",
        [FLAW_NO_CONTROL] = "no_control",
        [FLAW_WORK_NOT_TIMED] = "work_not_timed",
        [FLAW_TIMING_MISMATCH] = "timing_mismatch",
        [FLAW_FIXED_COST] = "fixed_cost",
        [FLAW_UNCHECKABLE_VALUE] = "uncheckable_value",
        [FLAW_TOO_FEW_RECORDS] = "too_few_records",
        [FLAW_LAUNCHES_DIFFER] = "launches_differ",
        [FLAW_WRONG_INSTRUCTION] = "wrong_instruction",
        [FLAW_FOLDED] = "folded",
        [FLAW_MISCOUNTED] = "miscounted",
        [FLAW_PADDED] = "padded",
        [FLAW_TIMER_INSIDE] = "timer_inside",
        [FLAW_NOT_DEPENDENT] = "not_dependent",
        [FLAW_WRONG_LAUNCH] = "wrong_launch",
        [FLAW_COUNTERS_DISAGREE] = "counters_disagree",
        [FLAW_WRONG_LEVEL] = "wrong_level",
        [FLAW_FALSE_SM_IDS] = "false_sm_ids",
        [FLAW_TOO_LITTLE_MEMORY] = "too_little_memory",
        [FLAW_ABSENT] = "absent",
    };
    return ids[kind];
}

void flaw_set(Flaw *flaw, FlawKind kind, const char *format, ...) {
    if (flaw->kind == FLAW_NONE)
        flaw->kind = kind;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&flaw->error, format, arguments);
    va_end(arguments);
}
