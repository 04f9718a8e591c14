/* Reads the input as what a model submits to 'sonde optimize', and as that command's transcript. A
 * transcript that is accepted is made into a request, a result, reports and a header. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/export/launcher.h"
#include "agent/kernel_report/optimization_output.h"
#include "agent/optimize/briefing.h"
#include "agent/optimize/proposal.h"
#include "agent/optimize/standing.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "test/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_json(data, size, max_size, seed);
}

static void read_proposal(json_t *proposal) {
    json_t *original =
        json_pack("{s[s] s[s] sf}", "let", "N=1024", "buffers", "x=[N,N]", "rtol", 0.5);
    Error error = {0};
    json_t *launch = proposed_launch(proposal, original, &error);
    if (checked(launch, &error)) {
        require(json_equal(member(launch, "let"), member(original, "let")) &&
                    json_equal(member(launch, "rtol"), member(original, "rtol")) &&
                    strings_equal(string_at(member(launch, "buffers"), 0), "x=[N,N]"),
                "a proposal has changed what judges it");
    }
    json_decref(launch);
    json_decref(original);
}

static void show(const Optimization *run) {
    dump_and_drop(optimization_to_json(run, NULL));
    dump_and_drop(exported_launch(run, best_attempt(run)));
    free(launcher_header(run, best_attempt(run), &(Error){0}));
    for (Markup markup = 0; REPORT_FILES[markup]; markup++)
        free(optimization_report(run, markup));
    if (run->attempt_count > TUNED_ATTEMPT)
        free(briefing_task(run));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *json = json_loadb((const char *)data, size, 0, NULL);
    if (json_is_object(json))
        read_proposal(json);
    json_decref(json);

    int file = memfd_create("input", MFD_CLOEXEC); /* the reader takes only a path */
    require(file >= 0 && file_write_all(file, (const char *)data, size), "a file in memory");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    Transcript transcript;
    Optimization run = {0};
    Error error = {0};
    if (checked(optimization_read(path, &transcript, &run, &error), &error) && run.attempt_count)
        show(&run);
    optimization_free(&run);
    text_free(&transcript.text);
    close(file);
    return 0;
}
