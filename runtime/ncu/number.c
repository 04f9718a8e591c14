/* Parses a number by copying its digits and its decimal mark into a plain C form for strtod, and
 * dropping every mark that only groups digits. */
#include "runtime/ncu/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"

/* Returns the length in bytes of the digit-grouping mark at `at`, or 0 if there is none. The point
 * and the comma are not listed, because either may be a decimal mark. */
static size_t grouping_length(const char *at) {
    /* These are spaces and apostrophes, in UTF-8 and in Windows code pages. */
    static const char *const marks[] = {
        " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99", "\xA0", "\xFF"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (starts_with(at, marks[i]))
            return strlen(marks[i]);
    return 0;
}

/* ncu puts "(!) " before a value that it thinks is suspect. */
static const char *skip_lead(const char *cell) {
    cell += strspn(cell, " ");
    return cell + (starts_with(cell, "(!) ") ? 4 : 0);
}

/* Returns the end of a run of digits, which may have marks between them. */
static const char *end_of_digits(const char *at) {
    for (;;) {
        while (isdigit((unsigned char)*at))
            at++;
        if (!*at)
            return at;
        size_t mark = *at == '.' || *at == ',' ? 1 : grouping_length(at);
        if (!mark || !isdigit((unsigned char)at[mark]))
            return at;
        at += mark;
    }
}

void locale_count_vote(Locale *locale, const char *cell) {
    const char *first = skip_lead(cell), *last = NULL;
    first += *first == '-';
    const char *end = isdigit((unsigned char)*first) ? end_of_digits(first) : first;
    size_t repeats = 0;
    for (const char *at = first; at < end; at++) {
        if (*at == '.' || *at == ',') {
            repeats = last && *last == *at ? repeats + 1 : 0;
            last = at;
        }
    }
    if (!last)
        return;
    /* ncu prints two decimals or six, so three digits after a mark suggest that the mark groups
     * digits. A mark that is repeated always does. */
    bool could_group = end - last == 4 && *first != '0' && last - first <= 3;
    bool point_is_decimal = (*last == '.') != (repeats || could_group);
    bool is_ambiguous = could_group && !repeats;
    if (is_ambiguous && point_is_decimal)
        locale->weak_point++;
    else if (is_ambiguous)
        locale->weak_comma++;
    else if (point_is_decimal)
        locale->point++;
    else
        locale->comma++;
}

char locale_decimal_mark(const Locale *locale) {
    if (locale->point != locale->comma)
        return locale->point > locale->comma ? '.' : ',';
    return locale->weak_comma > locale->weak_point ? ',' : '.';
}

/* A group has three digits. So a last mark with any other number of digits after it is a decimal
 * mark, even if the rest of the file uses the other one. */
static char decimal_mark_in(const char *first, const char *end, char usual) {
    const char *last = end;
    while (last > first && isdigit((unsigned char)last[-1]))
        last--;
    bool is_decimal = last > first && (last[-1] == '.' || last[-1] == ',') && end - last != 3;
    return (char)(is_decimal ? last[-1] : usual);
}

double number_read(const char *cell, char decimal_mark) {
    char plain[64];
    size_t length = 0;
    const char *at = skip_lead(cell);
    if (*at == '-')
        plain[length++] = *at++;
    const char *end = end_of_digits(at);
    if (!isdigit((unsigned char)*at) || end - at > 50)
        return NAN;
    decimal_mark = decimal_mark_in(at, end, decimal_mark);
    for (; at < end; at++)
        if (isdigit((unsigned char)*at) || *at == decimal_mark)
            plain[length++] = (char)(*at == decimal_mark ? '.' : *at);
    size_t exponent = *at == 'e' || *at == 'E' ? 1 + strspn(at + 1, "+-0123456789") : 0;
    if (exponent > 5)
        return NAN;
    memcpy(plain + length, at, exponent);
    plain[length + exponent] = '\0';
    at += exponent + strspn(at + exponent, " ");
    char *rest;
    double value = strtod(plain, &rest);
    /* The number may be followed by a count of instances in braces, a list of them in parentheses,
     * or a percent sign. strchr also accepts the end of the cell. */
    return !*rest && strchr("{(%", *at) && isfinite(value) ? value : (double)NAN;
}

/* Returns the seconds in one unit of time, or 0 if the word is not a unit of time. */
static double seconds_in(const char *word) {
    static const struct {
        const char *brief, *full;
        double seconds;
    } times[] = {{"ns", "nsecond", 1e-9},
                 {"us", "usecond", 1e-6},
                 {"\xC2\xB5s", "\xC2\xB5second", 1e-6},
                 {"\xCE\xBCs", "\xCE\xBCsecond", 1e-6},
                 {"ms", "msecond", 1e-3},
                 {"s", "second", 1}};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (!strcasecmp(word, times[i].brief) || !strcasecmp(word, times[i].full))
            return times[i].seconds;
    return 0;
}

double unit_to_base(const char *unit, char base[UNIT_SIZE]) {
    static const char prefixes[] = "KMGTP";
    if (seconds_in(unit) > 0) {
        snprintf(base, UNIT_SIZE, "ns");
        return round(1e9 * seconds_in(unit));
    }
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL, *slash = strchr(unit, '/');
    bool scaled = prefix && (starts_with(unit + 1, "byte") || starts_with(unit + 1, "hz") ||
                             starts_with(unit + 1, "Hz"));
    double factor = scaled ? pow(1e3, (double)(prefix - prefixes + 1)) : 1;
    double per = slash ? seconds_in(slash + 1) : 0;
    unit += scaled;
    if (per > 0)
        snprintf(base, UNIT_SIZE, "%.*s/s", (int)(slash - unit), unit);
    else
        snprintf(base, UNIT_SIZE, "%s", unit);
    return per > 0 ? factor * round(1 / per) : factor;
}
