/* Allocation. Running out of host memory ends the process, so none of these returns NULL; the
 * transcript is flushed per event, so nothing is lost by that. */
#ifndef SONDE_MEMORY_H
#define SONDE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define NEW(type) ((type *)allocate(1, sizeof(type)))
/* Appends a zeroed element to an array that started as NULL, and gives its address. */
#define PUSH(items, count)                                                                         \
    ((items) = grow_array((items), (count), sizeof *(items)), &(items)[(count)++])

void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *block, size_t size) __attribute__((returns_nonnull));
void *grow_array(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((returns_nonnull));

#endif
