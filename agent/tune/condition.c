/* Parses a condition by precedence climbing, with Python's precedence, into a list of nodes in
 * which each comes after its operands. Comparisons, "in" and negative signs are written in terms of
 * fewer kinds of node. condition_value.c evaluates the list. */
#include "agent/tune/condition.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/common/formula.h"
#include "agent/kernel/buffer_spec.h"
#include "agent/tune/condition_value.h"
#include "runtime/base/memory.h"

enum { MAX_DEPTH = 64 };
enum { OR_LEVEL = 1, COMPARISON_LEVEL = 3, POWER_LEVEL = 10 };

typedef struct {
    const char *at;
    const TunedParameters *parameters;
    Condition *condition;
    int depth;
    Error *error;
} Parser;

typedef struct {
    const char *spelling;
    int level;
    NodeKind kind;
    bool swaps, negates; /* "a <= b" is "not b < a" */
} Operator;

/* They are tried in this order, so that a longer spelling comes before its start. */
static const Operator OPERATORS[] = {
    {"or", 1, NODE_OR, false, false},         {"||", 1, NODE_OR, false, false},
    {"and", 2, NODE_AND, false, false},       {"&&", 2, NODE_AND, false, false},
    {"<<", 7, NODE_SHIFT_LEFT, false, false}, {">>", 7, NODE_SHIFT_RIGHT, false, false},
    {"==", 3, NODE_EQUAL, false, false},      {"!=", 3, NODE_EQUAL, false, true},
    {"<=", 3, NODE_LESS, true, true},         {">=", 3, NODE_LESS, false, true},
    {"<", 3, NODE_LESS, false, false},        {">", 3, NODE_LESS, true, false},
    {"|", 4, NODE_BIT_OR, false, false},      {"^", 5, NODE_BIT_XOR, false, false},
    {"&", 6, NODE_BIT_AND, false, false},     {"+", 8, NODE_PLUS, false, false},
    {"-", 8, NODE_MINUS, false, false},       {"**", 10, NODE_POWER, false, false},
    {"*", 9, NODE_TIMES, false, false},       {"//", 9, NODE_FLOOR_OVER, false, false},
    {"/", 9, NODE_OVER, false, false},        {"%", 9, NODE_MODULO, false, false},
};

static size_t parse_expression(Parser *parser);
static size_t parse_level(Parser *parser, int lowest_level);

/* The rest of the text is skipped, so that the parser's functions all return. */
static size_t reject(Parser *parser, const char *wanted) {
    error_set(parser->error, "expected %s at \"%.20s\"", wanted, parser->at);
    parser->at = "";
    return 0;
}

static size_t add(Parser *parser, ConditionNode node) {
    Condition *condition = parser->condition;
    if (condition->node_count == MAX_CONDITION_NODES)
        return reject(parser, "the end of so long a condition");
    *PUSH(condition->nodes, condition->node_count) = node;
    return condition->node_count - 1;
}

static size_t add_number(Parser *parser, double number) {
    return add(parser, (ConditionNode){.kind = NODE_NUMBER, .number = number});
}

static size_t join(Parser *parser, NodeKind kind, size_t left, size_t right) {
    return add(parser, (ConditionNode){.kind = kind, .left = left, .right = right});
}

static size_t negate(Parser *parser, size_t node) { return join(parser, NODE_NOT, node, node); }

/* A word must not be only the start of a name. */
static bool is_next(Parser *parser, const char *token) {
    parser->at += strspn(parser->at, " \t\r\n");
    return starts_with(parser->at, token) &&
           (!identifier_length(token) || identifier_length(parser->at) == strlen(token));
}

static bool accept(Parser *parser, const char *token) {
    bool found = is_next(parser, token);
    if (found)
        parser->at += strlen(token);
    return found;
}

static size_t closed_by(Parser *parser, const char *closer, size_t node) {
    return accept(parser, closer) ? node : reject(parser, closer);
}

/* Returns a name or a quoted word, which the caller frees. */
static char *parse_word(Parser *parser) {
    bool is_quoted = is_next(parser, "'") || is_next(parser, "\"");
    const char *start = parser->at + is_quoted;
    const char *end = is_quoted ? strchr(start, *parser->at) : start + identifier_length(start);
    if (!end || end == parser->at) {
        reject(parser, is_quoted ? "a closing quote" : "a number or a name");
        return copy_string("");
    }
    parser->at = end + is_quoted;
    return format_string("%.*s", (int)(end - start), start);
}

/* Returns the number of parameters if there is no such one. */
static size_t use_parameter(Parser *parser, const char *name) {
    size_t index = 0;
    while (index < parser->parameters->count &&
           !strings_equal(parser->parameters->items[index].name, name))
        index++;
    if (index < parser->parameters->count)
        parser->condition->uses[index] = true;
    return index;
}

static size_t parse_size(Parser *parser) {
    char *name = parse_word(parser);
    size_t index = use_parameter(parser, name);
    const TunedParameter *parameter =
        index < parser->parameters->count ? &parser->parameters->items[index] : NULL;
    for (size_t i = 0; i < (parameter ? parameter->value_count : 1); i++) {
        const char *type = parameter ? parameter->values[i].text : name;
        if (!type_bytes(type))
            error_set(parser->error, "the size of %.80s is not known", type);
    }
    size_t node =
        parameter
            ? add(parser, (ConditionNode){.kind = NODE_SIZE, .left = index, .parameter = parameter})
            : add_number(parser, (double)type_bytes(name));
    free(name);
    return node;
}

static size_t parse_call(Parser *parser, const char *name) {
    static const struct {
        const char *name;
        NodeKind kind;
    } functions[] = {{"min", NODE_MIN},   {"max", NODE_MAX},      {"floor", NODE_FLOOR},
                     {"ceil", NODE_CEIL}, {"int", NODE_TRUNCATE}, {"abs", NODE_ABS}};
    if (strings_equal(name, "sizeof"))
        return closed_by(parser, ")", parse_size(parser));
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!strings_equal(functions[i].name, name))
            continue;
        size_t node = parse_expression(parser);
        if (functions[i].kind >= NODE_NOT)
            node = join(parser, functions[i].kind, node, node);
        while (functions[i].kind < NODE_NOT && accept(parser, ","))
            node = join(parser, functions[i].kind, node, parse_expression(parser));
        return closed_by(parser, ")", node);
    }
    return reject(parser, "min, max, floor, ceil, int, abs or sizeof before the bracket");
}

/* A name that is one of the values of a parameter is that word. */
static size_t add_name(Parser *parser, const char *name) {
    static const Binding constants[] = {{"true", 1},     {"True", 1},      {"false", 0},
                                        {"False", 0},    {"KiB", 1 << 10}, {"MiB", 1 << 20},
                                        {"GiB", 1 << 30}};
    size_t index = use_parameter(parser, name);
    if (index < parser->parameters->count)
        return add(parser, (ConditionNode){.kind = NODE_PARAMETER, .left = index});
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (strings_equal(constants[i].name, name))
            return add_number(parser, constants[i].value);
    for (size_t i = 0; i < parser->parameters->count; i++)
        if (name_index_find(&parser->parameters->items[i].positions, name, &(size_t){0}))
            return add_number(parser, formula_word(name));
    error_set(parser->error, "%.80s is not a name from \"tune\", \"let\" or \"define\"", name);
    return reject(parser, "a name");
}

static size_t parse_number(Parser *parser) {
    char *end;
    double number = strtod(parser->at, &end);
    /* C's suffixes, as in 1ull and 1.0f, are skipped. */
    parser->at =
        end + (strspn(end, "uUlLf") == identifier_length(end) ? identifier_length(end) : 0);
    return add_number(parser, number);
}

static size_t parse_operand(Parser *parser) {
    if (accept(parser, "("))
        return closed_by(parser, ")", parse_expression(parser));
    if (accept(parser, "not"))
        return negate(parser, parse_level(parser, COMPARISON_LEVEL));
    if (accept(parser, "!"))
        return negate(parser, parse_level(parser, POWER_LEVEL));
    if (accept(parser, "-")) {
        size_t zero = add_number(parser, 0);
        return join(parser, NODE_MINUS, zero, parse_level(parser, POWER_LEVEL));
    }
    if (isdigit((unsigned char)*parser->at) ||
        (*parser->at == '.' && isdigit((unsigned char)parser->at[1])))
        return parse_number(parser);
    bool is_name = identifier_length(parser->at) > 0;
    char *word = parse_word(parser);
    size_t node;
    if (!is_name)
        node = add_number(parser, formula_word(word));
    else
        node = accept(parser, "(") ? parse_call(parser, word) : add_name(parser, word);
    free(word);
    return node;
}

/* A member of range(START, STOP, STEP) is from START up to STOP, and a multiple of STEP from START.
 */
static size_t parse_range(Parser *parser, size_t member) {
    size_t start = add_number(parser, 0), step = add_number(parser, 1),
           stop = parse_expression(parser);
    if (accept(parser, ",")) {
        start = stop;
        stop = parse_expression(parser);
    }
    if (accept(parser, ","))
        step = parse_expression(parser);
    size_t offset = join(parser, NODE_MINUS, member, start);
    size_t steps = join(parser, NODE_OVER, offset, step);
    size_t all_steps = join(parser, NODE_OVER, join(parser, NODE_MINUS, stop, start), step);
    size_t is_after_start = negate(parser, join(parser, NODE_LESS, steps, add_number(parser, 0)));
    size_t is_within =
        join(parser, NODE_AND, is_after_start, join(parser, NODE_LESS, steps, all_steps));
    size_t is_on_step = negate(parser, join(parser, NODE_MODULO, offset, step));
    return closed_by(parser, ")", join(parser, NODE_AND, is_within, is_on_step));
}

static size_t parse_members(Parser *parser, size_t member) {
    if (accept(parser, "range"))
        return accept(parser, "(") ? parse_range(parser, member) : reject(parser, "(");
    const char *closer = accept(parser, "[") ? "]" : ")";
    if (*closer == ')' && !accept(parser, "("))
        return reject(parser, "a list in brackets");
    size_t any = add_number(parser, 0);
    while (!is_next(parser, closer) && *parser->at) {
        any =
            join(parser, NODE_OR, any, join(parser, NODE_EQUAL, member, parse_expression(parser)));
        if (!accept(parser, ","))
            break;
    }
    return closed_by(parser, closer, any);
}

/* Reads "in LIST" or "not in LIST", if one follows, and makes the node that test. */
static bool parse_membership(Parser *parser, size_t *node) {
    const char *start = parser->at;
    bool is_negated = accept(parser, "not");
    if (!accept(parser, "in")) {
        parser->at = start;
        return false;
    }
    *node = parse_members(parser, *node);
    if (is_negated)
        *node = negate(parser, *node);
    return true;
}

static const Operator *next_operator(Parser *parser) {
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++)
        if (is_next(parser, OPERATORS[i].spelling))
            return &OPERATORS[i];
    return NULL;
}

static size_t apply(Parser *parser, const Operator *which, size_t left, size_t right) {
    size_t node = which->swaps ? join(parser, which->kind, right, left)
                               : join(parser, which->kind, left, right);
    return which->negates ? negate(parser, node) : node;
}

/* "a < b < c" is "a < b and b < c", and "**" groups from the right. */
static size_t parse_level(Parser *parser, int lowest_level) {
    size_t node = ++parser->depth > MAX_DEPTH ? reject(parser, "a less deeply nested condition")
                                              : parse_operand(parser);
    size_t last_operand = 0;
    for (bool follows_comparison = false;;) {
        if (lowest_level <= COMPARISON_LEVEL && parse_membership(parser, &node))
            continue;
        const Operator *which = next_operator(parser);
        if (!which || which->level < lowest_level)
            break;
        parser->at += strlen(which->spelling);
        size_t operand = parse_level(parser, which->level + (which->level != POWER_LEVEL));
        bool is_comparison = which->level == COMPARISON_LEVEL;
        if (is_comparison && follows_comparison)
            node = join(parser, NODE_AND, node, apply(parser, which, last_operand, operand));
        else
            node = apply(parser, which, node, operand);
        follows_comparison = is_comparison;
        last_operand = operand;
    }
    parser->depth--;
    return node;
}

/* A choice is written "A if TEST else B" or "TEST ? A : B". */
static size_t parse_expression(Parser *parser) {
    size_t first = parse_level(parser, OR_LEVEL);
    bool is_python = accept(parser, "if");
    if (!is_python && !accept(parser, "?"))
        return first;
    parser->depth++;
    size_t second = closed_by(parser, is_python ? "else" : ":", parse_expression(parser));
    size_t otherwise = parse_expression(parser);
    parser->depth--;
    return add(parser, (ConditionNode){.kind = NODE_CHOICE,
                                       .left = is_python ? first : second,
                                       .right = otherwise,
                                       .third = is_python ? second : first});
}

bool condition_compile(const char *text, const TunedParameters *parameters, Condition *condition,
                       Error *error) {
    *condition = (Condition){0};
    Error problem = {0};
    Parser parser = {
        .at = text, .parameters = parameters, .condition = condition, .error = &problem};
    parse_expression(&parser);
    if (*parser.at)
        reject(&parser, "an operator");
    return !error_is_set(&problem) || FAIL(error, "in \"%.200s\": %s", text, problem.message);
}

void condition_free(Condition *condition) {
    free(condition->nodes);
    *condition = (Condition){0};
}

double condition_number(const TunedValue *value) {
    return isnan(value->number) ? formula_word(value->text) : value->number;
}
