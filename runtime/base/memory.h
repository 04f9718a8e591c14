/* Allocates memory, and has small macros for arrays. Running out of host memory ends the process,
 * so none of these functions returns NULL. No measurement is lost by that, because the transcript
 * is flushed after every event. */
#ifndef SONDE_MEMORY_H
#define SONDE_MEMORY_H

#include <assert.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
/* Checks at compile time that an array holds a name for each value of an enum up to `last`, and one
 * more entry for the NULL that ends it. */
#define ASSERT_NAMES_END_AT(names, last)                                                           \
    static_assert(COUNT_OF(names) == (last) + 2, #names " must have one name for each enum value")
#define NEW(type) ((type *)allocate(1, sizeof(type)))
/* Appends a zeroed element to an array, increments `count`, and gives the element's address. The
 * array must have started as NULL and have grown only through PUSH. */
#define PUSH(items, count)                                                                         \
    ((items) = grow_array((items), (count), sizeof *(items)), &(items)[(count)++])

/* Returns zeroed memory for `count` elements. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *block, size_t size) __attribute__((returns_nonnull));
/* Makes room for one zeroed element after the first `count`. Use it through PUSH. */
void *grow_array(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((returns_nonnull));

#endif
