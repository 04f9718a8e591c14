/* Fuzzes the reader of machine code, which takes its cubins from a worker that may be remote. The
 * seed is templates/probes/host/host_chase.cu, compiled for sm_90 with offsets set to 1. */
#include "agent/sass/reader.h"
#include "test/fuzz/fuzz.h"

/* The file's size stays, so that most mutations keep its sections and change its instructions. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    enum { CHANGED_BYTES = 12 };
    if (size == 0 || seed % 8 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    for (int i = 0; i < CHANGED_BYTES; i++) {
        seed = seed * 1664525 + 1013904223;
        data[(seed >> 8) % size] ^= (uint8_t)(1 << (seed >> 29));
    }
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text cubin = text_of(data, size);
    Error error = {0};
    CodeReader *reader = code_reader_open(&cubin, "chase", 90, &error);
    if (checked(reader != NULL, &error)) {
        Job job = {.workload = {.record_count = 1, .operations = 256, .seed = 7},
                   .buffer_count = 1,
                   .buffer_bytes = {1 << 20},
                   .step_count = 1,
                   .steps = {{.timer = TIMER_KERNEL,
                              .kernel = "chase",
                              .grid = 1,
                              .block = 1,
                              .times = 1,
                              .argument_count = 1}}};
        TimedCode code = code_reader_read(reader, &job, (ReadingOptions){.is_thorough = true});
        dump_and_drop(timed_code_to_json(&code, true));
        timed_code_free(&code);
        code_reader_close(reader);
    }
    text_free(&cubin);
    return 0;
}
