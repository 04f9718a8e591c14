/* Checks the probe that a quantity's value rests on against the GPU's hardware counters. The
 * quantity's own rules are applied under --ncu and --explain, and the instruction count is checked
 * under --explain. */
#ifndef SONDE_COUNTER_CHECKS_H
#define SONDE_COUNTER_CHECKS_H

#include "agent/ledger/ledger.h"

typedef struct {
    const Rule *rule;
    char *reason; /* a clause */
} SkippedRule;

/* The outcome of a quantity's rules, which test whether its probe did what it declares. */
typedef struct {
    const NcuRun *ncu_run; /* NULL if no tool was asked */
    const NcuWorkload *counted;
    size_t metric_count;          /* how many of the rules' metrics the tool gave */
    CrossCheck checks[MAX_RULES]; /* the rules that could be evaluated */
    size_t check_count;
    SkippedRule skipped[MAX_RULES]; /* the others; runs before analysis 5 list none */
    size_t skipped_count;
} CounterChecks;

/* The result is empty unless the run has --ncu or --explain. The caller frees it. */
CounterChecks counter_checks_on(const Ledger *ledger, const Quantity *quantity);
void counter_checks_free(CounterChecks *counter_checks);
/* Whether the user should be told of each skipped rule. --explain reads counters only where it can,
 * so if it got none, the explanation says so once. */
bool skipped_rules_are_notable(const Ledger *ledger, const CounterChecks *counter_checks);

typedef enum {
    COUNT_NOT_WANTED,  /* the run has no --explain, or the value is not a kernel's time or rate */
    COUNT_UNACCOUNTED, /* the machine code does not show how many instructions to expect */
    COUNT_UNREAD,      /* the counter has no value yet */
    COUNT_HOLDS,
    COUNT_TOO_LOW,
} InstructionCheckState;

/* Compares the instructions that the GPU counted with those that the timed code accounts for. The
 * counter covers the whole kernel, so it may be higher, but not lower. */
typedef struct {
    InstructionCheckState state;
    const Estimate *lead;      /* the estimate whose probe is checked */
    const char *why_unchecked; /* a clause, for COUNT_UNACCOUNTED and COUNT_UNREAD */
    CounterTool tool;
    double counted, accounted; /* instructions of all warps together */
} InstructionCheck;

InstructionCheck instruction_check_on(const Ledger *ledger, const Quantity *quantity);
static inline bool instruction_check_was_made(InstructionCheck check) {
    return check.state == COUNT_HOLDS || check.state == COUNT_TOO_LOW;
}

#endif
