/* Fuzzes the reader of transcripts. From each transcript that it accepts, the results, the evidence
 * and both reports are made, as in a replay. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/ledger/transcript.h"
#include "agent/report/run_report.h"
#include "agent/results/evidence.h"
#include "agent/results/results.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "test/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_json(data, size, max_size, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int file = memfd_create("transcript", MFD_CLOEXEC); /* the reader takes only a path */
    require(file >= 0 && file_write_all(file, (const char *)data, size), "a file in memory");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    Transcript transcript;
    Ledger ledger = {0};
    Error error = {0};
    if (checked(transcript_read(path, &transcript, &ledger, &error), &error)) {
        dump_and_drop(results_to_json(&ledger, true));
        dump_and_drop(evidence_to_json(&ledger));
        for (Markup markup = 0; REPORT_FILES[markup]; markup++)
            free(run_report(&ledger, markup));
    }
    ledger_free(&ledger);
    text_free(&transcript.text);
    close(file);
    return 0;
}
