/* Splits the text outside brackets, and leaves the arithmetic to the evaluators of formulas and of
 * conditions. Python's lists may be joined by "+", and are read in these forms:
 *
 *     [A, B, ...] or (A, B, ...)
 *     range(...) or list(range(...))
 *     [FORMULA for NAME in LIST if CONDITION]
 */
#include "agent/tune/value_list.h"

#include <math.h>
#include <string.h>

#include "agent/common/formula.h"
#include "agent/tune/condition.h"
#include "runtime/base/memory.h"

enum { MAX_TEXT_BYTES = 1 << 16, MAX_NESTING = 8 };

/* Angle brackets count only if they pair up, as in a type. In "1<<4" they do not. */
static bool has_paired_angles(const char *text) {
    int depth = 0;
    for (const char *at = text; *at && depth >= 0; at++)
        depth += (*at == '<') - (*at == '>');
    return depth == 0;
}

/* Splits the text at each separator that is outside brackets and quotes, and trims the parts. */
static StringList split_outside(const char *text, const char *separator) {
    bool counts_angles = has_paired_angles(text);
    const char *openers = counts_angles ? "([{<" : "([{", *closers = counts_angles ? ")]}>" : ")]}";
    StringList parts = {0};
    const char *start = text;
    char quote = 0;
    int depth = 0;
    for (const char *at = text;; at++) {
        if (!*at || (!quote && !depth && at >= start && starts_with(at, separator))) {
            const char *first = start + strspn(start, " \t\r\n"), *end = at;
            while (end > first && strchr(" \t\r\n", end[-1]))
                end--;
            string_list_add_format(&parts, "%.*s", end > first ? (int)(end - first) : 0, first);
            if (!*at)
                return parts;
            start = at + strlen(separator);
        } else if (*at == quote) {
            quote = 0;
        } else if (!quote && strchr("'\"", *at)) {
            quote = *at;
        } else if (!quote) {
            depth += (strchr(openers, *at) != NULL) - (strchr(closers, *at) != NULL);
        }
    }
}

/* If the text is `opening`, something, and `closing`, returns that something. */
static char *inside(const char *text, const char *opening, const char *closing) {
    size_t around = strlen(opening) + strlen(closing);
    if (strlen(text) < around || !starts_with(text, opening) || !ends_with(text, closing))
        return NULL;
    return format_string("%.*s", (int)(strlen(text) - around), text + strlen(opening));
}

static double value_of(const char *text, const Values *scope, Error *error) {
    return formula_value((Formula){.present = true, .text = text}, scope, NAN, error);
}

/* An item that is neither quoted nor arithmetic is taken as it stands, as a word or a literal. */
static json_t *python_item(const char *text) {
    char *word = inside(text, "'", "'");
    if (!word)
        word = inside(text, "\"", "\"");
    double number = strchr(text, '.') ? (double)NAN : value_of(text, &(Values){0}, &(Error){0});
    json_t *item = NULL;
    if (strings_equal(text, "True") || strings_equal(text, "False"))
        item = json_boolean(*text == 'T');
    else if (!word && !isnan(number))
        item = make_number(number);
    else
        item = make_string(word ? word : text);
    free(word);
    return item;
}

static void add_range(const char *arguments, json_t *list, Error *error) {
    StringList parts = split_outside(arguments, ",");
    double bounds[3] = {0, 0, 1}; /* start, stop and step */
    for (size_t i = 0; i < parts.count && i < 3; i++)
        bounds[parts.count == 1 ? 1 : i] = value_of(parts.items[i], &(Values){0}, error);
    double count = ceil((bounds[1] - bounds[0]) / bounds[2]);
    if (parts.count > 3 || bounds[2] == 0)
        error_set(error, "range takes a start, a stop and a step that is not 0");
    if (count + (double)json_array_size(list) > MAX_TUNED_VALUES)
        error_set(error, "it may have at most %d values", MAX_TUNED_VALUES);
    for (int i = 0; !error_is_set(error) && i < count; i++)
        json_array_append_new(list, make_number(bounds[0] + i * bounds[2]));
    string_list_free(&parts);
}

static void add_python_lists(const char *text, int depth, json_t *list, Error *error);

/* The formula and the filter are compiled as conditions on one parameter, the loop's name. */
static void add_results(const char *formula, const char *filter, const char *name,
                        const json_t *source, json_t *list, Error *error) {
    TunedParameter variable = {0};
    snprintf(variable.name, sizeof variable.name, "%s", name);
    TunedParameters parameters = {&variable, 1};
    Condition result = {0}, test = {0};
    bool ok = condition_compile(formula, &parameters, &result, error) &&
              condition_compile(filter, &parameters, &test, error);
    for (size_t i = 0; ok && i < json_array_size(source); i++) {
        const json_t *item = json_array_get(source, i);
        double number = json_is_string(item)
                            ? value_of(json_string_value(item), &(Values){0}, &(Error){0})
                            : json_number_value(item);
        Interval value = {number, number};
        ok = !isnan(number) || FAIL(error, "\"for\" can only go over numbers");
        if (ok && condition_may_hold(&test, &value))
            json_array_append_new(list, make_number(condition_value(&result, &value).low));
    }
    condition_free(&result);
    condition_free(&test);
}

/* `loop` is what follows "for". */
static void add_comprehension(const char *formula, const char *loop, int depth, json_t *list,
                              Error *error) {
    StringList filtered = split_outside(loop, " if ");
    StringList sides = split_outside(filtered.items[0], " in ");
    json_t *source = json_array();
    if (sides.count != 2 || filtered.count > 2 || !is_identifier(sides.items[0]))
        error_set(error, "expected [FORMULA for NAME in LIST]");
    else
        add_python_lists(sides.items[1], depth + 1, source, error);
    if (!error_is_set(error))
        add_results(formula, filtered.count > 1 ? filtered.items[1] : "1", sides.items[0], source,
                    list, error);
    json_decref(source);
    string_list_free(&sides);
    string_list_free(&filtered);
}

static void add_bracketed(const char *contents, int depth, json_t *list, Error *error) {
    StringList sides = split_outside(contents, " for "), items = split_outside(contents, ",");
    if (sides.count > 2)
        error_set(error, "a list may have only one \"for\"");
    if (sides.count == 2)
        add_comprehension(sides.items[0], sides.items[1], depth, list, error);
    for (size_t i = 0; sides.count == 1 && i < items.count; i++)
        if (*items.items[i])
            json_array_append_new(list, python_item(items.items[i]));
    string_list_free(&sides);
    string_list_free(&items);
}

static void add_python_lists(const char *text, int depth, json_t *list, Error *error) {
    StringList terms = split_outside(text, "+");
    if (depth > MAX_NESTING)
        error_set(error, "its lists are nested too deeply");
    for (size_t i = 0; i < terms.count && !error_is_set(error); i++) {
        char *items = inside(terms.items[i], "[", "]"),
             *range = inside(terms.items[i], "range(", ")");
        if (!items)
            items = inside(terms.items[i], "(", ")");
        char *converted = inside(terms.items[i], "list(", ")");
        if (items)
            add_bracketed(items, depth, list, error);
        else if (range)
            add_range(range, list, error);
        else if (converted)
            add_python_lists(converted, depth + 1, list, error);
        else
            error_set(error, "expected a list in brackets or a range(...) at \"%.80s\"",
                      terms.items[i]);
        if (json_array_size(list) > MAX_TUNED_VALUES)
            error_set(error, "it may have at most %d values", MAX_TUNED_VALUES);
        free(items);
        free(range);
        free(converted);
    }
    string_list_free(&terms);
}

static bool is_python(const char *text) {
    const char *start = text + strspn(text, " ");
    StringList parts = split_outside(start + (*start == '('), ",");
    bool is_tuple = *start == '(' && parts.count > 1 &&
                    ends_with(parts.items[parts.count - 1], ")") && !strchr(parts.items[0], ')');
    string_list_free(&parts);
    return is_tuple || *start == '[' || starts_with(start, "range(") || starts_with(start, "list(");
}

bool is_value_list(const char *text) {
    StringList parts = split_outside(text, ",");
    bool has_several = parts.count > 1;
    string_list_free(&parts);
    return has_several || is_python(text);
}

json_t *value_list_read(const char *text, Error *error) {
    json_t *list = json_array();
    if (strlen(text) > MAX_TEXT_BYTES) {
        error_set(error, "its list may have at most %d bytes", MAX_TEXT_BYTES);
    } else if (is_python(text)) {
        add_python_lists(text, 0, list, error);
    } else {
        StringList parts = split_outside(text, ",");
        for (size_t i = 0; i < parts.count; i++)
            if (*parts.items[i])
                json_array_append_new(list, make_string(parts.items[i]));
        string_list_free(&parts);
    }
    if (!error_is_set(error))
        return list;
    json_decref(list);
    return NULL;
}
