/* The entry points that libFuzzer calls, and the checks and the mutator that the fuzz targets
 * share. */
#ifndef SONDE_FUZZ_H
#define SONDE_FUZZ_H

#include "runtime/base/json.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Aborts unless the condition holds, so that libFuzzer saves the input. */
void require(bool holds, const char *what);
/* Requires that the error is set if, and only if, the call failed. Returns `ok`. */
bool checked(bool ok, const Error *error);
/* Copies the input into a buffer with no spare room, so that ASan sees a read past its end. The
 * caller frees it. */
Text text_of(const uint8_t *data, size_t size);
/* Requires that the value can be serialised, and releases it. */
void dump_and_drop(json_t *value);
/* Changed bytes mostly break JSON's syntax, which tests only Jansson. So half of these mutations
 * replace the value of an object's member with an extreme or ill-typed one instead. */
size_t mutate_json(uint8_t *data, size_t size, size_t max_size, unsigned seed);

#endif
