/* Reads the text that describes a buffer, such as "out:f16[M,N]" or "[N]=0..9". docs/launching.md
 * lists its forms. */
#ifndef SONDE_BUFFER_SPEC_H
#define SONDE_BUFFER_SPEC_H

#include "agent/kernel/build.h"
#include "agent/kernel/launch_config.h"

/* `parameter` gives the type where the text names none. Free the buffer whether or not these
 * succeed. */
bool buffer_spec_read(const LaunchConfig *config, const char *text, KernelParameter parameter,
                      BenchmarkBuffer *buffer, Error *error);
/* The text must name an array file. */
bool buffer_spec_read_file(const char *text, BenchmarkBuffer *buffer, Error *error);

/* Returns the type that the first `length` characters name, or ELEMENT_UNKNOWN. */
Element element_named(const char *text, size_t length);
/* Does the same for a whole name, which may be that of a vector such as float4. */
Element vector_named(const char *name, size_t *lanes);
/* Returns the size of such a type, or 0 if it is unknown. */
size_t type_bytes(const char *name);
bool check_fits(Element type, double value, Error *error);
/* Fails if a kernel that takes this pointer would misread data of this type. */
bool check_holds(KernelParameter parameter, Element data, Error *error);

#endif
