/* Wraps PCRE2. Each Pattern owns one block of match data that all its searches reuse, so two
 * threads must not use one Pattern at the same time. */
#include "runtime/base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <math.h>
#include <pcre2.h>
#include <string.h>

#include "runtime/base/memory.h"

enum { MAX_MATCHES = 16, WORKSPACE = 1024 };

struct Pattern {
    pcre2_code *code;
    pcre2_match_data *matches;
};

Pattern *pattern_compile(const char *source, Error *error) {
    int problem;
    PCRE2_SIZE offset;
    /* PCRE2 would otherwise make some repeats possessive, which hides the shorter matches from
     * pattern_prefixes. */
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                     PCRE2_NO_AUTO_POSSESS, &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR meaning[256];
        pcre2_get_error_message(problem, meaning, sizeof meaning);
        error_set(error, "in the pattern \"%.200s\", at offset %zu: %s", source, offset,
                  (const char *)meaning);
        return NULL;
    }
    Pattern *pattern = NEW(Pattern);
    *pattern = (Pattern){code, pcre2_match_data_create(MAX_MATCHES, NULL)};
    return pattern;
}

bool pattern_finds(const Pattern *pattern, const char *subject) {
    return pcre2_match(pattern->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0,
                       pattern->matches, NULL) >= 0;
}

double pattern_number(const Pattern *pattern, const char *subject) {
    if (!pattern_finds(pattern, subject))
        return NAN;
    /* The vector holds a start and an end for the whole match, and then for each group. */
    PCRE2_SIZE group_start = pcre2_get_ovector_pointer(pattern->matches)[2];
    return group_start == PCRE2_UNSET ? (double)NAN : strtod(subject + group_start, NULL);
}

/* PCRE2's DFA matcher reports every match that starts at one position, longest first. */
size_t pattern_prefixes(const Pattern *pattern, const char *subject, size_t lengths[],
                        size_t room) {
    int workspace[WORKSPACE];
    int found = pcre2_dfa_match(pattern->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0,
                                PCRE2_ANCHORED, pattern->matches, NULL, workspace, WORKSPACE);
    if (found < 0)
        return 0;
    /* A result of 0 means that there were more matches than the match data can hold. */
    size_t count = found == 0 ? MAX_MATCHES : (size_t)found;
    const PCRE2_SIZE *spans = pcre2_get_ovector_pointer(pattern->matches);
    for (size_t i = 0; i < count && i < room; i++)
        lengths[i] = spans[2 * i + 1];
    return count < room ? count : room;
}

char *pattern_replace(const Pattern *pattern, const char *subject, const char *replacement) {
    PCRE2_SIZE size = (strlen(subject) + 1) * (strlen(replacement) + 1);
    PCRE2_UCHAR *result = allocate(size, 1);
    if (pcre2_substitute(pattern->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0,
                         PCRE2_SUBSTITUTE_UNSET_EMPTY, pattern->matches, NULL,
                         (PCRE2_SPTR)replacement, PCRE2_ZERO_TERMINATED, result, &size) > 0)
        return (char *)result;
    free(result);
    return NULL;
}

void pattern_free(Pattern *pattern) {
    if (!pattern)
        return;
    pcre2_match_data_free(pattern->matches);
    pcre2_code_free(pattern->code);
    free(pattern);
}
