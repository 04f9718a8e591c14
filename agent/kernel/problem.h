/* A user's kernel and, perhaps, the reference that it is checked against: read from their files,
 * built on a worker, and made into jobs. Every command that runs a user's kernel starts from one.
 */
#ifndef SONDE_PROBLEM_H
#define SONDE_PROBLEM_H

#include "agent/kernel/candidate.h"
#include "agent/loop/run_dir.h"

typedef struct {
    const char *file;
    const char *reference_file; /* the older version, or NULL */
    const LaunchSettings *settings;
} KernelFiles;

typedef struct {
    /* Both are borrowed. They differ only for a tuner, whose reference keeps the untuned macros. */
    const LaunchSettings *settings, *reference_settings;
    Candidate candidate, reference;
    bool has_reference;
} KernelProblem;

/* Reads the files, and checks the settings. Free the problem whether or not this succeeds. */
bool problem_read(KernelProblem *problem, KernelFiles files, Error *error);
/* Starts the worker, unless it is running, and has it begin on the problem's compiles. */
bool problem_start_worker(const KernelProblem *problem, Worker *worker, Error *error);
bool problem_compile(KernelProblem *problem, Worker *worker, Error *error);
/* Does those three. Free the problem whether or not this succeeds.
 */
bool problem_build(KernelProblem *problem, KernelFiles files, Worker *worker, Error *error);
/* Returns the compiler's errors after a build that failed, or "". */
const char *problem_compiler_log(const KernelProblem *problem);
/* `sizes` may be NULL, or hold other values for some of the "let" names. Free the job whether or
 * not this succeeds. */
bool problem_job(const KernelProblem *problem, const Values *sizes, BenchmarkJob *job,
                 Error *error);
/* Writes the sources, the launch settings and the list of any host code that was left out. */
bool problem_save(const KernelProblem *problem, const RunDir *dir, Reporter *reporter,
                  Error *error);
/* Warns if a file has __constant__ variables and the settings fill none. */
void problem_warn(const KernelProblem *problem, Reporter *reporter);
/* A zeroed problem may be freed too. */
void problem_free(KernelProblem *problem);

#endif
