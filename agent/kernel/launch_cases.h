/* The further sizes at which a kernel is checked. A case gives other values to some "let" names,
 * and a value may be a range, which is checked at its ends and at random sizes within. */
#ifndef SONDE_LAUNCH_CASES_H
#define SONDE_LAUNCH_CASES_H

#include "agent/kernel/launch_config.h"

enum { MAX_LAUNCH_CASES = 256 };

typedef struct {
    Values *items; /* each has the names of its case, with one value for each */
    size_t count;
} SizeList;

/* The values that a case gives one name. A single value is a range of one. */
typedef struct {
    char name[NAME_SIZE];
    double low, high, multiple; /* both ends are multiples */
} SizeRange;

/* Reads one of the parts of a case, which are separated by commas. */
bool size_range_read(const LaunchConfig *config, const char *text, SizeRange *range, Error *error);
/* Lists the sizes to check, without repeats and without those of `config` itself. The same seed
 * gives the same sizes. Free the list whether or not this succeeds. */
bool launch_cases_expand(const StringList *cases, const LaunchConfig *config, uint64_t seed,
                         SizeList *sizes, Error *error);
/* Does the same, but takes only the two ends of a range. */
bool launch_cases_ends(const StringList *cases, const LaunchConfig *config, SizeList *sizes,
                       Error *error);
void size_list_free(SizeList *sizes);

#endif
