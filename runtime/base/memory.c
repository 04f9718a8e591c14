#include "runtime/base/memory.h"

#include <stdio.h>
#include <string.h>

static void *or_exit(void *block) {
    if (!block) {
        fputs("sonde: out of memory\n", stderr);
        _Exit(1);
    }
    return block;
}

void *allocate(size_t count, size_t size) { return or_exit(calloc(count ? count : 1, size)); }

void *reallocate(void *block, size_t size) { return or_exit(realloc(block, size ? size : 1)); }

/* Capacity is implied: the next power of two at or above the count. */
void *grow_array(void *items, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        items = reallocate(items, (count ? 2 * count : 1) * size);
    memset((char *)items + count * size, 0, size);
    return items;
}

char *copy_string(const char *string) { return or_exit(strdup(string)); }
