/* Evaluates a formula while parsing it, by precedence climbing, so no syntax tree is built. The
 * grammar is:
 *   formula = operand (operator operand)*
 *   operand = NUMBER | NAME | NAME "(" formula ("," formula)? ")" | "(" formula ")" | "-" operand
 *           | "!" operand | QUOTED_WORD
 */
#include "agent/common/formula.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* Nesting is limited so that a formula from a user or a model cannot overflow the stack. */
enum { MAX_DEPTH = 32 };

typedef struct {
    const char *at;
    const Values *scope; /* NULL while only the syntax is checked */
    Values *names;       /* collects the names that the formula uses; may be NULL */
    int depth;
    bool divides_as_c; /* a quotient of two whole numbers is truncated */
    FormulaStatus status;
    Error error;
} Parser;

/* Operators are tried in this order, so "<<" and "<=" must come before "<", and "**" before "*". */
typedef enum {
    SHIFT_LEFT,
    SHIFT_RIGHT,
    POWER,
    FLOOR_OVER,
    OR,
    AND,
    C_OR,
    C_AND,
    EQUAL,
    UNEQUAL,
    AT_MOST,
    AT_LEAST,
    LESS,
    MORE,
    PLUS,
    MINUS,
    TIMES,
    OVER,
    MODULO,
    NO_OPERATOR
} Operator;

static const struct {
    const char *spelling;
    int precedence;
} OPERATORS[] = {
    [OR] = {"or", 1},          [AND] = {"and", 2},    [EQUAL] = {"==", 3},
    [UNEQUAL] = {"!=", 3},     [AT_MOST] = {"<=", 3}, [AT_LEAST] = {">=", 3},
    [LESS] = {"<", 3},         [MORE] = {">", 3},     [SHIFT_LEFT] = {"<<", 4},
    [SHIFT_RIGHT] = {">>", 4}, [PLUS] = {"+", 5},     [MINUS] = {"-", 5},
    [TIMES] = {"*", 6},        [OVER] = {"/", 6},     [MODULO] = {"%", 6},
    [FLOOR_OVER] = {"//", 6},  [POWER] = {"**", 7},   [C_OR] = {"||", 1},
    [C_AND] = {"&&", 2},
};
static_assert(COUNT_OF(OPERATORS) == NO_OPERATOR, "every operator needs a spelling");

static const Binding CONSTANTS[] = {{"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}};

static const struct {
    const char *name;
    double (*of_one)(double);
    double (*of_two)(double, double);
} FUNCTIONS[] = {
    {"floor", floor, NULL}, {"ceil", ceil, NULL}, {"min", NULL, fmin}, {"max", NULL, fmax}};

static double parse_formula(Parser *parser, int min_precedence);

/* Records a syntax error, which replaces an earlier error about an unknown name. The rest of the
 * text is skipped, so that the parser's functions all return. */
static double reject(Parser *parser, const char *wanted) {
    if (parser->status != FORMULA_INVALID)
        parser->error = (Error){0};
    parser->status = FORMULA_INVALID;
    error_set(&parser->error, "expected %s at \"%.20s\"", wanted, parser->at);
    parser->at = "";
    return NAN;
}

static void skip_spaces(Parser *parser) {
    while (*parser->at == ' ' || *parser->at == '\t')
        parser->at++;
}

static bool accept(Parser *parser, char symbol) {
    skip_spaces(parser);
    bool found = *parser->at == symbol;
    parser->at += found;
    return found;
}

static double parse_up_to(Parser *parser, const char *closer) {
    double value = parse_formula(parser, 1);
    return accept(parser, *closer) ? value : reject(parser, closer);
}

static double parse_call(Parser *parser, const char *name) {
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        if (!strings_equal(FUNCTIONS[i].name, name))
            continue;
        if (FUNCTIONS[i].of_one)
            return FUNCTIONS[i].of_one(parse_up_to(parser, ")"));
        double first = parse_up_to(parser, ",");
        return FUNCTIONS[i].of_two(first, parse_up_to(parser, ")"));
    }
    return reject(parser, "floor, ceil, min or max before the bracket");
}

static double look_up(Parser *parser, const char *name) {
    for (size_t i = 0; i < COUNT_OF(CONSTANTS); i++)
        if (strings_equal(CONSTANTS[i].name, name))
            return CONSTANTS[i].value;
    if (parser->names)
        values_set(parser->names, name, 0);
    if (!parser->scope)
        return 1; /* only the syntax is being checked, so any value will do */
    if (!values_have(parser->scope, name) && parser->status == FORMULA_OK) {
        parser->status = FORMULA_UNKNOWN_NAME;
        error_set(&parser->error, "%s is not known yet", name);
    }
    return values_get(parser->scope, name);
}

static double parse_name(Parser *parser) {
    size_t length = identifier_length(parser->at);
    if (length == 0 || length >= NAME_SIZE)
        return reject(parser, "a number or a name");
    char name[NAME_SIZE];
    memcpy(name, parser->at, length);
    name[length] = '\0';
    parser->at += length;
    return accept(parser, '(') ? parse_call(parser, name) : look_up(parser, name);
}

static double parse_number(Parser *parser) {
    char *end;
    double value = strtod(parser->at, &end);
    /* C's suffixes for integers, as in 1ull, are skipped. */
    size_t suffix = strspn(end, "uUlL");
    bool has_suffix = suffix <= 3 && suffix == identifier_length(end) && value == floor(value);
    parser->at = has_suffix ? end + suffix : end;
    /* So is that of a float, as in 1.0f. */
    parser->at += *parser->at == 'f' && identifier_length(parser->at) == 1;
    return value;
}

double formula_word(const char *word) { return 0x1p52 + string_hash(word); }

static double parse_quoted_word(Parser *parser) {
    const char *end = strchr(parser->at + 1, *parser->at);
    if (!end)
        return reject(parser, "a closing quote");
    char *word = format_string("%.*s", (int)(end - parser->at - 1), parser->at + 1);
    double value = formula_word(word);
    free(word);
    parser->at = end + 1;
    return value;
}

static double opposite(double truth) { return isnan(truth) ? truth : truth == 0; }

static double parse_operand(Parser *parser) {
    double value;
    if (++parser->depth > MAX_DEPTH)
        value = reject(parser, "a less deeply nested formula");
    else if (accept(parser, '('))
        value = parse_up_to(parser, ")");
    else if (accept(parser, '-'))
        value = -parse_operand(parser);
    else if (accept(parser, '!'))
        value = opposite(parse_operand(parser));
    else if (*parser->at == '"' || *parser->at == '\'')
        value = parse_quoted_word(parser);
    else if (isdigit((unsigned char)*parser->at))
        value = parse_number(parser);
    else
        value = parse_name(parser);
    parser->depth--;
    return value;
}

static Operator next_operator(Parser *parser) {
    skip_spaces(parser);
    size_t word = identifier_length(parser->at);
    for (Operator which = SHIFT_LEFT; which < NO_OPERATOR; which++) {
        const char *spelling = OPERATORS[which].spelling;
        /* The length test stops a name such as "order" from being read as the operator "or". */
        if (*parser->at == *spelling && starts_with(parser->at, spelling) &&
            (!word || word == strlen(spelling)))
            return which;
    }
    return NO_OPERATOR;
}

static bool are_whole(double a, double b) { return a == floor(a) && b == floor(b); }

/* Only a whole number can be shifted, and by at most 63 bits. */
static double shifted(double value, double bits, int direction) {
    if (!are_whole(value, bits) || bits < 0 || bits > 63)
        return NAN;
    return floor(ldexp(value, direction * (int)bits));
}

/* NaN means unknown, so an unknown operand makes even a comparison unknown rather than false. */
static double apply(Operator which, double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    switch (which) {
    case SHIFT_LEFT:
        return shifted(a, b, 1);
    case SHIFT_RIGHT:
        return shifted(a, b, -1);
    case POWER:
        return pow(a, b);
    case FLOOR_OVER:
        return b == 0 ? (double)NAN : floor(a / b);
    case OR:
    case C_OR:
        return a != 0 || b != 0;
    case AND:
    case C_AND:
        return a != 0 && b != 0;
    case EQUAL:
        return a == b;
    case UNEQUAL:
        return a != b;
    case AT_MOST:
        return a <= b;
    case AT_LEAST:
        return a >= b;
    case LESS:
        return a < b;
    case MORE:
        return a > b;
    case PLUS:
        return a + b;
    case MINUS:
        return a - b;
    case TIMES:
        return a * b;
    case OVER:
        return b == 0 ? (double)NAN : a / b;
    case MODULO:
        return b == 0 ? (double)NAN : fmod(a, b);
    case NO_OPERATOR:
        break;
    }
    return NAN;
}

/* "**" groups from the right, so a row of them nests. */
static double parse_right_side(Parser *parser, Operator which) {
    if (which != POWER)
        return parse_formula(parser, OPERATORS[which].precedence + 1);
    double value = ++parser->depth > MAX_DEPTH ? reject(parser, "a less deeply nested formula")
                                               : parse_formula(parser, OPERATORS[POWER].precedence);
    parser->depth--;
    return value;
}

static double parse_formula(Parser *parser, int min_precedence) {
    double value = parse_operand(parser);
    for (;;) {
        Operator which = next_operator(parser);
        if (which == NO_OPERATOR || OPERATORS[which].precedence < min_precedence)
            return value;
        parser->at += strlen(OPERATORS[which].spelling);
        double operand = parse_right_side(parser, which);
        bool truncates = which == OVER && parser->divides_as_c && are_whole(value, operand);
        value = apply(which, value, operand);
        if (truncates)
            value = trunc(value);
    }
}

static FormulaStatus run(Parser parser, double *value, Error *error) {
    const char *text = parser.at;
    *value = parse_formula(&parser, 1);
    if (*parser.at)
        reject(&parser, "an operator");
    if (parser.scope && parser.status == FORMULA_OK && !isfinite(*value)) {
        parser.status = FORMULA_INVALID;
        error_set(&parser.error,
                  "the formula divides by zero, overflows, or makes an impossible shift");
    }
    if (parser.status != FORMULA_OK)
        error_set(error, "in \"%.200s\": %s", text, parser.error.message);
    return parser.status;
}

Formula formula_read(json_t *json, Values *names, Error *error) {
    Formula formula = {true, json_string_value(json), json_number_value(json)};
    double ignored;
    if (formula.text)
        run((Parser){.at = formula.text, .names = names}, &ignored, error);
    else if (!json_is_number(json))
        error_set(error, "expected a number, or a formula in a string");
    return formula;
}

Formula formula_field(Fields fields, const char *key, Values *names) {
    if (!field(fields, key))
        return (Formula){0};
    Error problem = {0};
    Formula formula = formula_read(field(fields, key), names, &problem);
    if (error_is_set(&problem))
        error_set(fields.error, "\"%s\": %s", key, problem.message);
    return formula;
}

FormulaStatus formula_evaluate(Formula formula, const Values *scope, double *value, Error *error) {
    *value = formula.constant;
    if (!formula.text)
        return FORMULA_OK;
    return run((Parser){.at = formula.text, .scope = scope}, value, error);
}

double formula_value(Formula formula, const Values *scope, double fallback, Error *error) {
    double value;
    if (!formula.present)
        return fallback;
    if (formula_evaluate(formula, scope, &value, error) != FORMULA_OK)
        return NAN;
    return value;
}

double formula_value_as_in_c(Formula formula, const Values *scope, Error *error) {
    double value = formula.constant;
    Parser parser = {.at = formula.text, .scope = scope, .divides_as_c = true};
    return !formula.text || run(parser, &value, error) == FORMULA_OK ? value : (double)NAN;
}
