/* The input is made again on the host from its seed, since the worker may have died of the failure.
 * A tensor is named as its buffer is, or else "argument_N". Poisoned buffers are left out. */
#include "agent/check/failing_input.h"

#include <errno.h>
#include <string.h>

#include "agent/kernel/array_file.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/worker/input_kinds.h"

static const double MOST_SAVED_BYTES = 0x1p30;

static json_t *describe_tensor(const BenchmarkBuffer *buffer, size_t offset) {
    json_t *shape = json_array();
    for (size_t i = 0; i < buffer->shape.rank; i++)
        json_array_append_new(shape, json_integer((json_int_t)buffer->shape.dimensions[i]));
    return json_pack("{ss so s[II]}", "dtype", safetensors_type(buffer->type), "shape", shape,
                     "data_offsets", (json_int_t)offset,
                     (json_int_t)offset + (json_int_t)buffer_bytes(buffer));
}

/* The header is padded with spaces, so that the data after it is aligned. */
static Text make_header(const KernelCheck *check, size_t *data_bytes) {
    const BenchmarkJob *job = &check->failing_job;
    const Contender *new = &job->contenders[job->contender_count - 1];
    Text sizes = {0}, header = {0};
    values_describe(&check->failing_sizes, &sizes);
    json_t *json = json_pack("{s{ss ss}}", "__metadata__", "kind",
                             INPUT_KIND_NAMES[job->inputs.kind], "sizes", text_string(&sizes));
    for (size_t i = 0; i < job->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &job->buffers[i];
        if (buffer_is_poisoned(buffer))
            continue;
        size_t argument = new->step_count == 1 ? argument_holding(new, i) : 0;
        char *name =
            *buffer->name ? copy_string(buffer->name) : format_string("argument_%zu", argument);
        if (json_object_get(json, name) || (!*buffer->name && !argument)) {
            free(name);
            name = format_string("unnamed_%zu", i + 1);
        }
        json_object_set_new(json, name, describe_tensor(buffer, *data_bytes));
        *data_bytes += buffer_bytes(buffer);
        free(name);
    }
    text_add_json(&header, json);
    text_add(&header, "%*s", (int)(-header.length % sizeof(uint64_t)), "");
    json_decref(json);
    text_free(&sizes);
    return header;
}

static bool write_tensors(const BenchmarkJob *job, const Text *header, FILE *file, Error *error) {
    uint64_t length = header->length;
    bool ok =
        fwrite(&length, sizeof length, 1, file) == 1 && fwrite(header->data, length, 1, file) == 1;
    for (size_t i = 0; ok && i < job->buffer_count; i++) {
        if (buffer_is_poisoned(&job->buffers[i]))
            continue;
        size_t bytes = buffer_bytes(&job->buffers[i]);
        unsigned char *data = allocate(bytes, 1);
        ok = contents_make(job, i, job->inputs, data, error) && fwrite(data, bytes, 1, file) == 1;
        free(data);
    }
    return ok;
}

static bool write_file(const BenchmarkJob *job, const Text *header, const char *path,
                       Error *error) {
    FILE *file = fopen(path, "wbe");
    bool ok = file && write_tensors(job, header, file, error);
    if (file && fclose(file) != 0)
        ok = false;
    if (!ok) {
        error_set_kind(error, ERROR_FAILED, "%s: %s", path, strerror(errno));
        remove(path);
    }
    return ok;
}

void failing_input_save_from_module(KernelCheck *check, Worker *worker, const char *directory) {
    const BenchmarkJob *job = &check->failing_job;
    char *folder = realpath(directory, NULL);
    if (job->module && folder && !worker_is_remote(worker)) {
        char *path = format_string("%s/failing-input.safetensors", folder);
        json_t *request =
            json_pack("{ss sO so sI ss sb}", "action", "run", "module", job->module, "file",
                      make_string(path), "seed", (json_int_t)job->inputs.seed, "kind",
                      INPUT_KIND_NAMES[job->inputs.kind], "with_inputs", true);
        json_t *reply = worker_ask_python(worker, request, &(Error){0});
        if (reply)
            check->failing_file = format_string("%s/%s", directory, file_name(path));
        json_decref(reply);
        free(path);
    }
    free(folder);
}

bool failing_input_save(KernelCheck *check, const char *directory, Reporter *reporter,
                        Error *error) {
    if (!check->failing_job.contender_count || check->failing_job.module)
        return true;
    size_t data_bytes = 0;
    Text header = make_header(check, &data_bytes);
    char *path = format_string("%s/failing-input.safetensors", directory);
    if ((double)data_bytes > MOST_SAVED_BYTES)
        report_warning(reporter, "The failing input is over 1 GiB, so it was not saved.");
    else if (write_file(&check->failing_job, &header, path, error))
        check->failing_file = copy_string(path);
    free(path);
    text_free(&header);
    return !error_is_set(error);
}
