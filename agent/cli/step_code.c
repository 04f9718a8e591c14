/* Renders the action's first job and reads its code, just as the loop will after the launch. That
 * reading says where the timed loop lies in the kernel, and nvdisasm adds the operands. */
#include "agent/cli/step_code.h"

#include <string.h>

#include "agent/catalogue/render.h"
#include "agent/cli/disassembly.h"
#include "agent/common/terminal.h"
#include "agent/loop/experiment.h"
#include "agent/report/step_text.h"
#include "runtime/base/memory.h"

/* Free the job whether or not this succeeds. */
static bool render_first_job(const Loop *loop, const Action *action, Job *job, Error *error) {
    const Values *known = &loop->ledger.known;
    Values parameters = {0}, scope = probe_inputs(action->probe, known);
    json_t *headers = loop_headers(loop);
    bool ok = experiment_parameters(action, known, 0, &parameters, error);
    values_merge(&scope, &parameters);
    if (ok && render_job(action->probe, &scope, job, error))
        job->unit = render_unit(action->probe, &parameters, headers, error);
    json_decref(headers);
    values_free(&scope);
    values_free(&parameters);
    return job->unit != NULL;
}

/* nvdisasm may know an architecture that sonde does not. The loop's place is not known then, so the
 * whole kernel is shown. */
static void describe_extent(const TimedCode *code, DisassemblyOptions *options, Text *heading) {
    if (code->listing) {
        options->first_byte = code->loop_first_byte;
        options->last_byte = code->loop_last_byte;
        text_add(heading, "%.*s\n", (int)strcspn(code->listing, "\n"), code->listing);
    } else {
        options->last_byte = SIZE_MAX;
        text_add(heading, "the whole kernel, since sonde cannot find its timed loop:\n");
    }
}

/* Returns false if there is no nvdisasm, or if it fails, which it then says. */
static bool print_disassembly(FILE *stream, Worker *worker, const Job *job, const TimedCode *code,
                              bool is_unfolded) {
    char *nvdisasm = nvdisasm_find();
    DisassemblyOptions options = {
        .nvdisasm = nvdisasm, .kernel = job_timed_step(job)->kernel, .is_unfolded = is_unfolded};
    Text cubin = {0}, text = {0};
    Error error = {0};
    describe_extent(code, &options, &text);
    bool ok = nvdisasm && worker_cubin(worker, job->unit, &cubin, &error) && cubin.length &&
              disassemble(&cubin, options, &text, &error);
    if (ok)
        print_listing(stream, text.data);
    else if (error_is_set(&error))
        say(stream, "", "There is no disassembly: %s.", error.message);
    text_free(&text);
    text_free(&cubin);
    free(nvdisasm);
    return ok;
}

static bool print_code_of_job(FILE *stream, Loop *loop, const Probe *probe, const Job *job,
                              bool is_unfolded, Error *error) {
    const Step *step = job_timed_step(job);
    if (step->kind != STEP_LAUNCH)
        return FAIL(error, "%s times the driver's own %s, and not a kernel", probe->name,
                    STEP_KIND_NAMES[step->kind]);
    TimedCode code = inspector_read_code(&loop->inspector, loop->worker, probe, job,
                                         loop->ledger.device.architecture);
    if (code.state == CODE_ABSENT) {
        error_set(error, "the worker sent no machine code");
    } else if (!print_disassembly(stream, loop->worker, job, &code, is_unfolded)) {
        if (code.listing)
            print_listing(stream, code.listing);
        else
            error_set(error, "sonde cannot read the machine code: %s", code.problem);
    }
    timed_code_free(&code);
    return !error_is_set(error);
}

bool print_machine_code(FILE *stream, Loop *loop, const Action *action, bool is_unfolded,
                        Error *error) {
    Job job = {0};
    bool ok = render_first_job(loop, action, &job, error) &&
              print_code_of_job(stream, loop, action->probe, &job, is_unfolded, error);
    job_free(&job);
    return ok;
}
