/* Wraps the C library's allocators, and exits if one fails. A request for zero bytes is rounded up,
 * so that NULL always means that memory ran out. */
#include "runtime/base/memory.h"

#include <stdbool.h>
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

/* An array's capacity is not stored: it is always the smallest power of two that holds `count`
 * elements. The array is therefore full exactly when `count` is zero or a power of two. */
void *grow_array(void *items, size_t count, size_t size) {
    bool is_full = (count & (count - 1)) == 0;
    if (is_full)
        items = reallocate(items, (count ? 2 * count : 1) * size);
    memset((char *)items + count * size, 0, size);
    return items;
}

char *copy_string(const char *string) { return or_exit(strdup(string)); }
