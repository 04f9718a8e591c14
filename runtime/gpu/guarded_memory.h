/* GPU memory with a long stretch of unmapped addresses on each side, so that a kernel which reaches
 * far outside a buffer faults, instead of landing in another one. */
#ifndef SONDE_GUARDED_MEMORY_H
#define SONDE_GUARDED_MEMORY_H

#include "runtime/gpu/device.h"

/* A zeroed GuardedMemory holds nothing. */
typedef struct {
    CUdeviceptr start;
    size_t bytes;
    CUdeviceptr reserved; /* the start of the addresses around it; 0 for a plain allocation */
    size_t reserved_bytes;
} GuardedMemory;

/* Gives at least `bytes`. If the driver cannot map memory at chosen addresses, this is a plain
 * allocation. Free the memory whether or not this succeeds. */
CUresult guarded_memory_create(const Device *device, size_t bytes, GuardedMemory *memory);
/* Gives exactly `bytes` from the driver's allocator, whose bounds compute-sanitizer knows. */
CUresult guarded_memory_create_plain(const Device *device, size_t bytes, GuardedMemory *memory);
void guarded_memory_free(const Device *device, GuardedMemory *memory);

#endif
