/* The formula is translated token by token. Its operators have the precedence of C++'s, and the two
 * that C++ lacks become operators that bind in the same way. Only tokens that are known are copied,
 * so no text of a user's or a model's reaches the C++ as it is. */
#include "agent/export/cpp_formula.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

bool formula_mentions(const char *formula, const Values *names) {
    for (size_t i = 0; i < names->count; i++)
        if (has_identifier(formula, names->items[i].name))
            return true;
    return false;
}

static void add_constant(const LaunchConfig *config, const char *formula, Text *text) {
    double exact = strings_equal(formula, "true"), as_in_c = exact;
    if (!is_listed_word("true false none", formula)) {
        exact = launch_config_number(config, formula, &(Error){0});
        as_in_c = values_have(&config->names_as_in_c, formula)
                      ? values_get(&config->names_as_in_c, formula)
                      : launch_config_size(config, formula, &(Error){0});
    }
    if (!isfinite(exact) || !isfinite(as_in_c))
        text_add(text, "Number(NAN)");
    else if (exact == as_in_c)
        text_add(text, "Number(%.17g)", exact);
    else
        text_add(text, "Number(%.17g, %.17g)", exact, as_in_c);
}

/* Returns the length of the number, the name or the sizeof(TYPE) at `at`, or 0. */
static size_t operand_length(const char *at) {
    if (starts_with(at, "sizeof(") && strchr(at, ')'))
        return strcspn(at, ")") + 1;
    if (!isdigit((unsigned char)*at))
        return identifier_length(at);
    char *end;
    (void)strtod(at, &end);
    return (size_t)(end - at) + identifier_length(end);
}

static void add_operand(const LaunchConfig *config, const char *token, Text *text) {
    if (values_have(&config->lets, token))
        text_add(text, LET_PREFIX "%s", token);
    else if (is_listed_word("floor ceil min max", token))
        text_add(text, "%s", token);
    else if (is_listed_word("and or", token))
        text_add(text, *token == 'a' ? "&&" : "||");
    else
        add_constant(config, token, text);
}

void add_cpp_number(const LaunchConfig *config, const char *formula, Text *text) {
    formula += strspn(formula, " ");
    if (!formula_mentions(formula, &config->lets)) {
        add_constant(config, formula, text);
        return;
    }
    for (const char *at = formula; *at;) {
        size_t length = operand_length(at);
        if (length) {
            char *token = format_string("%.*s", (int)length, at);
            add_operand(config, token, text);
            free(token);
        } else if (starts_with(at, "//") || starts_with(at, "**")) {
            text_add(text, *at == '/' ? "/ Floored() /" : "->*");
            length = 2;
        } else {
            text_add(text, "%c", strchr(" +-*/%<>=!&|(),", *at) ? *at : '?');
            length = 1;
        }
        at += length;
    }
}

void add_cpp_numbers(const LaunchConfig *config, const StringList *formulas, Text *text) {
    for (size_t i = 0; i < formulas->count; i++) {
        text_add(text, i ? ", " : "");
        add_cpp_number(config, formulas->items[i], text);
    }
}
