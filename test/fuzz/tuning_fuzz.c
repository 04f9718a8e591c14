/* Reads the input as each kind of file that 'sonde tune' takes: a launch file, a T1 file, a
 * recorded space and a transcript. Whatever is accepted is then searched, or made into a result and
 * reports. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/kernel_report/tuning_json.h"
#include "agent/kernel_report/tuning_report.h"
#include "agent/kernel_report/tuning_text.h"
#include "agent/tune/ranking.h"
#include "agent/tune/recorded_search.h"
#include "agent/tune/t1.h"
#include "agent/tune/tuning_problem.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "test/fuzz/fuzz.h"

enum { TRIES = 12 };

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_json(data, size, max_size, seed);
}

static void show(const Tuning *tuning) {
    dump_and_drop(tuning_to_json(tuning, NULL));
    dump_and_drop(tuning_to_t4(tuning));
    free(tuning_progress(tuning));
    for (Markup markup = 0; REPORT_FILES[markup]; markup++)
        free(tuning_report(tuning, markup));
    if (tuning_best(tuning, ALL_CASES))
        free(tuning_header(tuning));
}

static void read_problem(json_t *json) {
    Error error = {0};
    T1Problem t1 = {0};
    TuningProblem problem = {0};
    bool is_read =
        (!is_t1_problem(json) || t1_read(json, &t1, &error)) &&
        tuning_problem_read(&problem, t1.launch ? t1.launch : json, "", NULL, TRIES, &error);
    if (checked(is_read, &error)) {
        Configuration drawn = space_draw(&problem.space, &(Random){0});
        require(space_holds(&problem.space, &drawn), "a draw is outside the space");
    }
    tuning_problem_free(&problem);
    json_decref(t1.launch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int file = memfd_create("input", MFD_CLOEXEC); /* the readers take only a path */
    require(file >= 0 && file_write_all(file, (const char *)data, size), "a file in memory");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    json_t *json = launch_file_read(path, &(Error){0});
    if (json)
        read_problem(json);
    json_decref(json);

    TuneResult result;
    Error error = {0};
    RecordedRequest request = {.file = path, .budget = {TRIES, 1e9}};
    if (checked(tune_recorded(request, &result, &error), &error))
        show(&result.tuning);
    tune_result_free(&result);

    Transcript transcript;
    Tuning tuning = {0};
    error = (Error){0};
    if (checked(tuning_read(path, &transcript, &tuning, &error), &error))
        show(&tuning);
    tuning_free(&tuning);
    text_free(&transcript.text);
    close(file);
    return 0;
}
