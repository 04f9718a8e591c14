/* Reads each case as a list of ranges, in which a single value is a range of one, and draws sizes
 * from those. */
#include "agent/kernel/launch_cases.h"

#include <string.h>

#include "runtime/base/memory.h"
#include "templates/harness/contents.h"

/* The ranges of a case are checked all at their low ends, all at their high ends, at two mixtures
 * of ends, and at this many random sizes. */
enum { PLAIN_END_DRAWS = 2, END_DRAWS = 4, RANDOM_DRAWS = 4 };

/* A quotient below 1, such as 1/8, is no size, and so keeps its exact value. */
static double read_part(const LaunchConfig *config, const char *start, const char *end,
                        Error *error) {
    char *text = format_string("%.*s", (int)(end - start), start);
    double value = launch_config_size(config, text, error);
    if (value == 0)
        value = launch_config_number(config, text, error);
    free(text);
    return value;
}

/* Reads "VALUE", "LOW..HIGH" or "LOW..HIGH:MULTIPLE". */
static bool read_values(const LaunchConfig *config, const char *text, SizeRange *range,
                        Error *error) {
    const char *dots = strstr(text, ".."), *end = text + strlen(text);
    range->multiple = 1;
    range->low = range->high = read_part(config, text, dots ? dots : end, error);
    if (!dots)
        return !error_is_set(error);
    const char *colon = strchr(dots, ':');
    double low = range->low,
           high = read_part(config, dots + strlen(".."), colon ? colon : end, error);
    if (colon)
        range->multiple = read_part(config, colon + 1, end, error);
    if (error_is_set(error))
        return false;
    if (range->multiple < 1 || range->multiple != floor(range->multiple))
        return FAIL(error, "the multiple must be a whole number of 1 or more");
    if (!colon && (low != floor(low) || high != floor(high)))
        return FAIL(error, "a range has whole numbers; give each fraction a case of its own");
    range->low = ceil(low / range->multiple) * range->multiple;
    range->high = floor(high / range->multiple) * range->multiple;
    return range->low <= range->high ||
           FAIL(error, "no multiple of %.10g lies from %.10g to %.10g", range->multiple, low, high);
}

bool size_range_read(const LaunchConfig *config, const char *text, SizeRange *range, Error *error) {
    size_t length = identifier_length(text);
    const char *equals = text + length + strspn(text + length, " ");
    if (!length || *equals != '=')
        return FAIL(error, "each part is NAME=VALUE or NAME=LOW..HIGH:MULTIPLE; give each further "
                           "value a case of its own");
    snprintf(range->name, sizeof range->name, "%.*s", (int)length, text);
    if (!values_have(&config->lets, range->name))
        return FAIL(error, "%s is not a name from \"let\"%s", range->name,
                    values_have(&config->names, range->name)
                        ? "; a macro is compiled in, so a case cannot change it"
                        : "");
    return read_values(config, equals + 1, range, error);
}

/* Half of the random sizes are drawn evenly, and half so that small ones are as likely as large. */
static double draw_size(const SizeRange *range, size_t position, size_t draw, uint64_t seed) {
    if (draw < END_DRAWS) {
        bool is_high = draw < PLAIN_END_DRAWS ? draw == 1 : (draw + position) % 2 == 1;
        return is_high ? range->high : range->low;
    }
    double choices = (range->high - range->low) / range->multiple + 1;
    double fraction = fraction_of(random_bits(random_bits(seed, draw), position));
    double steps = draw % 2 ? floor(fraction * choices) : floor(pow(choices, fraction));
    return fmin(range->high, range->low + steps * range->multiple);
}

static bool is_listed(const SizeList *sizes, const LaunchConfig *config, const Values *drawn) {
    Values timed = values_named(&config->lets, drawn);
    bool listed = values_equal(&timed, drawn);
    values_free(&timed);
    for (size_t i = 0; !listed && i < sizes->count; i++)
        listed = values_equal(&sizes->items[i], drawn);
    return listed;
}

static bool expand_case(const char *text, const LaunchConfig *config, uint64_t seed, size_t draws,
                        SizeList *sizes, Error *error) {
    StringList parts = split_at_commas(text);
    SizeRange *ranges = allocate(parts.count, sizeof *ranges);
    bool ok = true;
    for (size_t i = 0; ok && i < parts.count; i++)
        ok = size_range_read(config, parts.items[i], &ranges[i], error);
    for (size_t draw = 0; ok && draw < draws; draw++) {
        Values drawn = {0};
        for (size_t i = 0; i < parts.count; i++)
            values_set(&drawn, ranges[i].name, draw_size(&ranges[i], i, draw, seed));
        if (is_listed(sizes, config, &drawn))
            values_free(&drawn);
        else
            *PUSH(sizes->items, sizes->count) = drawn;
    }
    free(ranges);
    string_list_free(&parts);
    return ok || FAIL_WITHIN(error, "the case \"%.200s\"", text);
}

static bool expand_all(const StringList *cases, const LaunchConfig *config, uint64_t seed,
                       size_t draws, SizeList *sizes, Error *error) {
    *sizes = (SizeList){0};
    if (cases->count > MAX_LAUNCH_CASES)
        return FAIL(error, "there may be at most %d cases; a range covers many sizes in one",
                    MAX_LAUNCH_CASES);
    for (size_t i = 0; i < cases->count; i++)
        if (*cases->items[i] &&
            !expand_case(cases->items[i], config, random_bits(seed, i), draws, sizes, error))
            return false;
    return true;
}

bool launch_cases_expand(const StringList *cases, const LaunchConfig *config, uint64_t seed,
                         SizeList *sizes, Error *error) {
    return expand_all(cases, config, seed, END_DRAWS + RANDOM_DRAWS, sizes, error);
}

bool launch_cases_ends(const StringList *cases, const LaunchConfig *config, SizeList *sizes,
                       Error *error) {
    return expand_all(cases, config, 0, PLAIN_END_DRAWS, sizes, error);
}

void size_list_free(SizeList *sizes) {
    for (size_t i = 0; i < sizes->count; i++)
        values_free(&sizes->items[i]);
    free(sizes->items);
    *sizes = (SizeList){0};
}
