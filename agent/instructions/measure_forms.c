/* Several forms share a module, and the worker compiles all modules ahead while it times the first.
 * A short pilot launch shows how many trips of the loop fill a launch of about 0.2 ms, which is
 * long enough for the worker's timer and fits in another process's time slice. */
#include "agent/instructions/measure_forms.h"

#include <math.h>

#include "agent/instructions/form_kernels.h"
#include "agent/sass/reader.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

enum { FORMS_IN_A_UNIT = 6, PILOT_TRIPS = 4, PILOT_REPEATS = 2, REPEATS = 3, MOST_REPEATS = 27 };
static const double LAUNCH_CYCLES = 400000, MOST_TRIPS = 8192;

typedef struct {
    Worker *worker;
    int architecture;
    const RunDir *dir;
    InstructionTable *table;
    Error *error;
} Measurer;

/* Consecutive forms, and the module that holds their kernels. */
typedef struct {
    const Form *forms;
    size_t count;
    CompileUnit *unit;
    Text cubin; /* empty if it did not compile, or the GPU runs PTX */
} Batch;

static bool record(const Measurer *measurer, json_t *event) {
    bool ok = run_dir_append_event(measurer->dir, event, measurer->error) &&
              instruction_table_apply(measurer->table, event, measurer->error);
    json_decref(event);
    return ok;
}

/* A failure goes to the figure's "problem". */
static bool run_job(const Measurer *measurer, const Job *job, JobResult *result, json_t *figure) {
    *result = worker_run(measurer->worker, job, INFINITY);
    bool is_whole = result->outcome == OUTCOME_OK && result->run_count == job->repeats;
    for (size_t i = 0; is_whole && i < result->run_count; i++)
        is_whole =
            result->runs[i].record_count == 1 && (uint64_t)result->runs[i].records->proof ==
                                                     job->workload.seed + job->workload.operations;
    if (!is_whole)
        put_string(figure, "problem",
                   result->message ? result->message : "The kernel's record is missing or wrong.");
    if (result->mps_clients)
        put_number(figure, "mps_clients", (double)result->mps_clients);
    return is_whole;
}

static json_t *code_of(const Measurer *measurer, const Batch *batch, const Job *job) {
    CodeReader *reader =
        code_reader_open(&batch->cubin, job->steps[0].kernel, measurer->architecture, &(Error){0});
    if (!reader)
        return json_null();
    TimedCode code = code_reader_read(reader, job, (ReadingOptions){0});
    json_t *json = timed_code_to_json(&code, false);
    timed_code_free(&code);
    code_reader_close(reader);
    return json;
}

static bool time_loop(const Measurer *measurer, const Batch *batch, FormKernel kernel,
                      unsigned repeats, json_t *figure) {
    const Form *form = &batch->forms[kernel.index];
    unsigned trips = (unsigned)number_in(figure, "trips");
    Job job = form_job(batch->unit, form, kernel, trips);
    job.repeats = repeats;
    job.check = WORKER_CHECK_CYCLES;
    JobResult result;
    bool ran = run_job(measurer, &job, &result, figure);
    json_t *cycles = json_array(), *worker_cycles = json_array();
    for (size_t i = 0; ran && i < result.run_count; i++) {
        json_array_append_new(cycles, json_integer(result.runs[i].records->cycles));
        json_array_append_new(worker_cycles, json_integer(result.runs[i].worker_cycles));
    }
    ChainShape shape = chain_shape(form, kernel.figure, kernel.length);
    json_array_append_new(
        member(figure, "loops"),
        json_pack("{sI sI so so so}", "steps", (json_int_t)trips * shape.steps * shape.chains,
                  "operations", (json_int_t)job.workload.operations, "cycles", cycles,
                  "worker_cycles", worker_cycles, "code", code_of(measurer, batch, &job)));
    job_result_free(&result);
    return ran;
}

static json_t *time_figure(const Measurer *measurer, const Batch *batch, FormKernel kernel,
                           unsigned repeats) {
    json_t *figure = json_pack("{s[]}", "loops");
    kernel.length = LOOP_LONG;
    Job pilot = form_job(batch->unit, &batch->forms[kernel.index], kernel, PILOT_TRIPS);
    pilot.repeats = PILOT_REPEATS;
    JobResult result;
    bool ran = run_job(measurer, &pilot, &result, figure);
    if (ran) {
        double cycles = INFINITY;
        for (size_t i = 0; i < result.run_count; i++)
            cycles = fmin(cycles, (double)result.runs[i].records->cycles / PILOT_TRIPS);
        put_number(figure, "pilot_cycles_a_trip", cycles);
        put_number(figure, "trips",
                   fmin(MOST_TRIPS, fmax(PILOT_TRIPS, ceil(LAUNCH_CYCLES / cycles))));
    }
    job_result_free(&result);
    for (kernel.length = LOOP_SHORT; ran && kernel.length < LOOP_LENGTH_COUNT; kernel.length++)
        ran = time_loop(measurer, batch, kernel, repeats, figure);
    return figure;
}

static json_t *measure_figure(const Measurer *measurer, const Batch *batch, FormKernel kernel) {
    for (unsigned repeats = REPEATS;; repeats *= REPEATS) {
        json_t *figure = time_figure(measurer, batch, kernel, repeats);
        FigureResult result;
        figure_result_of(figure, kernel.figure, NULL, &result, &(Error){0});
        string_list_free(&result.code.names);
        if (form_reason_status(result.reason) != STATUS_DISPUTED || repeats == MOST_REPEATS)
            return figure;
        json_decref(figure);
    }
}

static bool may_go_on(const Measurer *measurer) {
    if (worker_loss(measurer->worker))
        error_set_kind(measurer->error, ERROR_UNAVAILABLE, "%s", worker_loss(measurer->worker));
    return !interrupted() && !error_is_set(measurer->error);
}

static void measure_form(const Measurer *measurer, const Batch *batch, size_t index) {
    const Form *form = &batch->forms[index];
    report_status(worker_reporter(measurer->worker), "[%zu/%.0f] %s", measurer->table->count + 1,
                  number_in(measurer->table->start, "forms"), form->ptx);
    json_t *event = json_pack("{ss ss ss ss ss*}", "event", "form", "ptx", form->ptx, "group",
                              form->group, "code", form->code, "mnemonics", form->mnemonics);
    if (form->shares_work)
        json_object_set_new(event, "shares_work", json_true());
    for (FormFigure figure = 0; figure < FIGURE_COUNT; figure++)
        if (form->has_figure[figure])
            json_object_set_new(event, FORM_FIGURE_NAMES[figure],
                                measure_figure(measurer, batch, (FormKernel){index, figure, 0}));
    if (may_go_on(measurer))
        record(measurer, event);
    else
        json_decref(event);
}

/* One form that this compiler rejects must not take the others of its module with it. */
static void measure_batch(const Measurer *measurer, Batch *batch) {
    worker_cubin(measurer->worker, batch->unit, &batch->cubin, &(Error){0});
    bool has_cubins =
        strings_equal(string_in(worker_description(measurer->worker), "code"), "cubin");
    bool is_split = has_cubins && !batch->cubin.length && batch->count > 1;
    if (!is_split && measurer->dir->path)
        run_dir_keep_kernel(measurer->dir, batch->forms->group, batch->unit, measurer->error);
    for (size_t i = 0; i < batch->count && may_go_on(measurer); i++) {
        if (is_split) {
            Batch alone = {&batch->forms[i], 1, form_unit(&batch->forms[i], 1), {0}};
            measure_batch(measurer, &alone);
            compile_unit_free(alone.unit);
        } else {
            measure_form(measurer, batch, i);
        }
    }
    text_free(&batch->cubin);
}

static json_t *opening_event(const json_t *device, size_t form_count) {
    json_t *event = transcript_opening(INSTRUCTIONS_EVENT, INSTRUCTIONS_FORMAT);
    put_string(event, "gpu", string_in(member(device, "claims"), "name"));
    put_number(event, "architecture", number_in(device, "architecture"));
    put_string(event, "nvrtc", string_in(device, "nvrtc"));
    put_number(event, "forms", (double)form_count);
    return event;
}

bool measure_forms(const Forms *forms, Worker *worker, const RunDir *dir, InstructionTable *table,
                   Error *error) {
    const json_t *device = worker_description(worker);
    Measurer measurer = {worker, (int)number_in(device, "architecture"), dir, table, error};
    Form *present = allocate(forms->count, sizeof *present);
    size_t count = 0;
    for (size_t i = 0; i < forms->count; i++)
        if (forms->items[i].least_architecture <= measurer.architecture)
            present[count++] = forms->items[i];
    Batch *batches = NULL;
    size_t batch_count = 0;
    CompileUnits units = {0};
    for (size_t first = 0; first < count; first += FORMS_IN_A_UNIT) {
        size_t size = count - first < FORMS_IN_A_UNIT ? count - first : FORMS_IN_A_UNIT;
        CompileUnit *unit = *PUSH(units.items, units.count) = form_unit(present + first, size);
        *PUSH(batches, batch_count) = (Batch){present + first, size, unit, {0}};
    }
    worker_prepare(worker, &units);
    record(&measurer, opening_event(device, count));
    for (size_t i = 0; i < batch_count && may_go_on(&measurer); i++)
        measure_batch(&measurer, &batches[i]);
    if (may_go_on(&measurer))
        record(&measurer, json_pack("{ss}", "event", "end"));
    report_status(worker_reporter(worker), "%s", "");
    compile_units_free(&units);
    free(batches);
    free(present);
    return !error_is_set(error);
}
