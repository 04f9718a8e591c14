/* Finds where an array's data lies in a .npy or .safetensors file. Only the header is read. */
#ifndef SONDE_ARRAY_FILE_H
#define SONDE_ARRAY_FILE_H

#include "runtime/worker/benchmark_job.h"

/* Sets the buffer's type, count, shape and offset. `tensor` names one array of a .safetensors file,
 * and may be NULL if the file holds only one. */
bool array_file_open(const char *path, const char *tensor, BenchmarkBuffer *buffer, Error *error);
/* Returns the name that a .safetensors file has for the type. */
const char *safetensors_type(Element type);

#endif
