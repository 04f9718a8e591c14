/* Fuzzes the parser of spec files, in all their encodings and forms. A spec that it accepts must
 * have a target. */
#include "agent/loop/spec.h"
#include "test/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_json(data, size, max_size, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text text = text_of(data, size);
    Spec spec = spec_empty();
    Error error = {0};
    if (checked(spec_parse("spec", &text, NULL, &spec, &error), &error))
        require(spec.targets.count > 0, "a target");
    spec_free(&spec);
    text_free(&text);
    return 0;
}
