/* The user's kernel in one configuration, set against the reference. It is built and evaluated by
 * the same code as any kernel, and each way in which it can fail becomes its outcome. */
#ifndef SONDE_VARIANT_H
#define SONDE_VARIANT_H

#include "agent/check/evaluate.h"
#include "agent/kernel/prepared_file.h"
#include "agent/tune/outcome.h"
#include "agent/tune/tuning_problem.h"

/* What all the variants share. It does not change once the reference is built. */
typedef struct {
    const TuningProblem *problem;
    PreparedFile source;
    bool has_reference; /* false if only files say what the output must be */
    Candidate reference;
    LaunchSettings reference_settings;
} VariantBase;

typedef struct {
    const VariantBase *base; /* NULL for one that is not part of a search */
    Configuration configuration;
    LaunchSettings settings;
    KernelProblem problem; /* its reference is borrowed */
    TryOutcome outcome;    /* TRY_OK until something fails */
    const char *reason;    /* the check's id for the failure, or NULL */
    char *detail;
} Variant;

/* It is refused at once if its launch cannot be worked out. */
Variant *variant_create(const VariantBase *base, const Configuration *configuration);
void variant_fail(Variant *variant, TryOutcome outcome, const char *detail);
const CompileUnit *variant_unit(const Variant *variant);
/* These two do nothing to a variant that has failed. They return false only for a failure that is
 * not the variant's own, such as a lost worker or an interrupt. */
bool variant_build(Variant *variant, Worker *worker, Error *error);
/* Free the evaluation in either case. */
bool variant_evaluate(Variant *variant, Worker *worker, CheckOptions options,
                      Evaluation *evaluation, Error *error);
/* Returns a digest of its code and of its launch in each timed case. It must have been built. */
Digest variant_digest(const Variant *variant);
/* Returns an event with this name, its parameters and its outcome. */
json_t *variant_event(const Variant *variant, const char *name);
void variant_free(Variant *variant);

#endif
