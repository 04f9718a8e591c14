/* Converts the runs and the results of jobs to and from JSON. To keep transcripts small, records
 * are stored as one array for each field, and a field that is zero in every record is left out. */
#include "runtime/base/memory.h"
#include "runtime/worker/job.h"

const char *const OUTCOME_NAMES[] = {
    [OUTCOME_OK] = "ok",
    [OUTCOME_COMPILE_ERROR] = "compile_error",
    [OUTCOME_REFUSED] = "refused",
    [OUTCOME_OUT_OF_MEMORY] = "out_of_memory",
    [OUTCOME_FAULT] = "fault",
    [OUTCOME_TIMEOUT] = "timeout",
    [OUTCOME_WORKER_DIED] = "worker_died",
    [OUTCOME_CUT_SHORT] = "cut_short",
    [OUTCOME_SKIPPED] = "skipped",
    NULL,
};
ASSERT_NAMES_END_AT(OUTCOME_NAMES, OUTCOME_SKIPPED);

static const char *const COLUMN_NAMES[] = {"sm", "cycles", "begin_ns", "end_ns", "value", "proof"};
static_assert(COUNT_OF(COLUMN_NAMES) * sizeof(int64_t) == sizeof(Record),
              "every field of Record needs a column name");

/* There is no default case, so that the compiler asks where a new outcome belongs. */
bool outcome_is_aborted(Outcome outcome) {
    switch (outcome) {
    case OUTCOME_OK:
    case OUTCOME_COMPILE_ERROR:
    case OUTCOME_REFUSED:
    case OUTCOME_OUT_OF_MEMORY:
        return false;
    case OUTCOME_FAULT:
    case OUTCOME_TIMEOUT:
    case OUTCOME_WORKER_DIED:
    case OUTCOME_CUT_SHORT:
    case OUTCOME_SKIPPED:
        break;
    }
    return true;
}

/* Returns the field of the record that COLUMN_NAMES[column] names. */
static int64_t *cell(Record *record, size_t column) {
    int64_t *cells[] = {&record->sm,     &record->cycles, &record->begin_ns,
                        &record->end_ns, &record->value,  &record->proof};
    return cells[column];
}

static void put_column(json_t *json, const Run *run, size_t column) {
    bool used = false;
    for (size_t i = 0; i < run->record_count; i++)
        used = used || *cell(&run->records[i], column);
    if (!used)
        return;
    json_t *cells = json_array();
    for (size_t i = 0; i < run->record_count; i++)
        json_array_append_new(cells, json_integer(*cell(&run->records[i], column)));
    json_object_set_new(json, COLUMN_NAMES[column], cells);
}

json_t *run_to_json(const Run *run) {
    json_t *json = json_pack("{sI sI}", "event_ns", (json_int_t)run->event_ns, "records",
                             (json_int_t)run->record_count);
    if (run->host_ns)
        put_number(json, "host_ns", (double)run->host_ns);
    if (run->lead_ns)
        put_number(json, "lead_ns", (double)run->lead_ns);
    if (run->worker_cycles)
        put_number(json, "worker_cycles", (double)run->worker_cycles);
    if (run->worker_sms)
        put_number(json, "worker_sms", (double)run->worker_sms);
    if (run->unknown_sm_records)
        put_number(json, "unknown_sm_records", (double)run->unknown_sm_records);
    size_t count = run->record_count;
    /* Indices rise, so if the last is count - 1 they are 0, 1, 2... and need not be stored. */
    bool has_gaps = count && run->indices[count - 1] != (int64_t)count - 1;
    if (has_gaps) {
        json_t *indices = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(indices, json_integer(run->indices[i]));
        json_object_set_new(json, "index", indices);
    }
    for (size_t column = 0; column < COUNT_OF(COLUMN_NAMES); column++)
        put_column(json, run, column);
    return json;
}

static json_t *read_column(Fields fields, const char *name, size_t count) {
    json_t *cells = field_array(fields, name, MAX_RECORDS);
    bool is_valid = json_array_size(cells) == count;
    for (size_t i = 0; is_valid && i < count; i++)
        is_valid = json_is_integer(json_array_get(cells, i));
    if (cells && !is_valid)
        error_set(fields.error, "\"%s\" must hold %zu whole numbers", name, count);
    return cells;
}

bool run_from_json(json_t *json, Run *run, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    size_t count = (size_t)field_integer(fields, "records", 0, MAX_RECORDS);
    *run = (Run){
        .event_ns = field_integer(fields, "event_ns", 0, (int64_t)MAX_EXACT_INTEGER),
        .host_ns = field_integer_or(fields, "host_ns", 0, (int64_t)MAX_EXACT_INTEGER, 0),
        .lead_ns = field_integer_or(fields, "lead_ns", 0, (int64_t)MAX_EXACT_INTEGER, 0),
        .worker_cycles =
            field_integer_or(fields, "worker_cycles", 0, (int64_t)MAX_EXACT_INTEGER, 0),
        .worker_sms = field_integer_or(fields, "worker_sms", 0, STAMP_SLOTS, 0),
        .unknown_sm_records = field_integer_or(fields, "unknown_sm_records", 0, MAX_RECORDS, 0),
        .records = allocate(count, sizeof(Record)),
        .indices = allocate(count, sizeof(int64_t)),
        .record_count = count,
    };
    json_t *indices = read_column(fields, "index", count);
    for (size_t i = 0; i < count; i++)
        run->indices[i] = indices ? json_integer_value(json_array_get(indices, i)) : (int64_t)i;
    for (size_t column = 0; column < COUNT_OF(COLUMN_NAMES); column++) {
        json_t *cells = read_column(fields, COLUMN_NAMES[column], count);
        for (size_t i = 0; i < count; i++)
            *cell(&run->records[i], column) = json_integer_value(json_array_get(cells, i));
    }
    return !error_is_set(error);
}

void run_free(Run *run) {
    free(run->records);
    free(run->indices);
    *run = (Run){0};
}

void job_result_put(json_t *object, const JobResult *result) {
    put_string(object, "outcome", OUTCOME_NAMES[result->outcome]);
    if (result->message)
        put_string(object, "message", result->message);
    if (result->printed)
        put_string(object, "printed", result->printed);
    if (result->static_shared)
        put_number(object, "static_shared", (double)result->static_shared);
    if (result->registers)
        put_number(object, "registers", (double)result->registers);
    if (result->mps_clients)
        put_number(object, "mps_clients", (double)result->mps_clients);
    if (result->sensors)
        json_object_set(object, "sensors", result->sensors);
    json_t *runs = json_array();
    for (size_t i = 0; i < result->run_count; i++)
        json_array_append_new(runs, run_to_json(&result->runs[i]));
    json_object_set_new(object, "runs", runs);
}

bool job_result_read(json_t *json, JobResult *result, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    result->outcome = (Outcome)field_choice(fields, "outcome", OUTCOME_NAMES, -1);
    if (result->outcome != OUTCOME_OK)
        job_result_fail(result, result->outcome, field_string_or(fields, "message", ""));
    const char *printed = field_string_or(fields, "printed", NULL);
    result->printed = printed ? copy_string(printed) : NULL;
    result->static_shared = field_integer_or(fields, "static_shared", 0, INT32_MAX, 0);
    result->registers = field_integer_or(fields, "registers", 0, INT32_MAX, 0);
    result->mps_clients = field_integer_or(fields, "mps_clients", 0, INT32_MAX, 0);
    result->sensors = json_incref(field_object(fields, "sensors"));
    json_t *runs = field_array(fields, "runs", MAX_REPEATS);
    for (size_t i = 0; i < json_array_size(runs); i++)
        run_from_json(json_array_get(runs, i), PUSH(result->runs, result->run_count), error);
    return !error_is_set(error);
}

void job_result_fail(JobResult *result, Outcome outcome, const char *message) {
    free(result->message);
    result->outcome = outcome;
    result->message = copy_string(message);
}

void job_result_free(JobResult *result) {
    for (size_t i = 0; i < result->run_count; i++)
        run_free(&result->runs[i]);
    free(result->runs);
    free(result->message);
    free(result->printed);
    json_decref(result->sensors);
    *result = (JobResult){0};
}
