/* Evaluates a condition's nodes in order, by interval arithmetic. Where an operation has no simple
 * bounds, such as a remainder, an interval that is not one number gives every number. A result that
 * does not exist spreads to whatever uses it, unless "or", "and" or a choice is decided without it.
 */
#include "agent/tune/condition_value.h"

#include <math.h>

#include "agent/kernel/buffer_spec.h"

static const Interval ANY = {-(double)INFINITY, (double)INFINITY},
                      MISSING = {(double)NAN, (double)NAN};

static Interval exactly(double number) {
    return isfinite(number) ? (Interval){number, number} : MISSING;
}
static bool is_one_number(Interval x) { return x.low == x.high; }
static bool is_missing(Interval x) { return isnan(x.low); }
static bool may_be_zero(Interval x) { return x.low <= 0 && x.high >= 0; }
static bool is_zero(Interval x) { return x.low == 0 && x.high == 0; }
static Interval truth(bool is_certain, bool is_possible) {
    return (Interval){is_certain, is_possible};
}

/* fmin and fmax ignore a missing side. */
static Interval either(Interval a, Interval b) {
    return (Interval){fmin(a.low, b.low), fmax(a.high, b.high)};
}

/* The result takes the sign of the divisor, as in Python. */
static double modulo(double a, double b) { return b == 0 ? (double)NAN : a - b * floor(a / b); }

static double bitwise(NodeKind kind, double a, double b) {
    if (a != floor(a) || b != floor(b) || fmax(fabs(a), fabs(b)) > MAX_EXACT_INTEGER)
        return NAN;
    int64_t first = (int64_t)a, second = (int64_t)b;
    if (kind == NODE_SHIFT_LEFT || kind == NODE_SHIFT_RIGHT)
        return b < 0 || b > 63 ? (double)NAN
                               : floor(ldexp(a, (int)(kind == NODE_SHIFT_LEFT ? b : -b)));
    if (kind == NODE_BIT_AND)
        return (double)(first & second);
    return (double)(kind == NODE_BIT_OR ? first | second : first ^ second);
}

/* A product or a quotient has its extremes at the corners. */
static Interval scaled(NodeKind kind, Interval a, Interval b) {
    if (kind != NODE_TIMES && may_be_zero(b))
        return is_zero(b) ? MISSING : ANY;
    Interval result = {INFINITY, -(double)INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low;
        double value = kind == NODE_TIMES ? x * y : x / y;
        if (isnan(value))
            return ANY;
        if (value < result.low)
            result.low = value;
        if (value > result.high)
            result.high = value;
    }
    return kind == NODE_FLOOR_OVER ? (Interval){floor(result.low), floor(result.high)} : result;
}

static Interval unbounded_operation(NodeKind kind, Interval a, Interval b) {
    if (!is_one_number(a) || !is_one_number(b))
        return ANY;
    if (kind == NODE_MODULO)
        return exactly(modulo(a.low, b.low));
    return exactly(kind == NODE_POWER ? pow(a.low, b.low) : bitwise(kind, a.low, b.low));
}

static Interval arithmetic(NodeKind kind, Interval a, Interval b) {
    switch (kind) {
    case NODE_EQUAL:
        return truth(is_one_number(a) && is_one_number(b) && a.low == b.low,
                     a.low <= b.high && b.low <= a.high);
    case NODE_LESS:
        return truth(a.high < b.low, a.low < b.high);
    case NODE_PLUS:
        return (Interval){a.low + b.low, a.high + b.high};
    case NODE_MINUS:
        return (Interval){a.low - b.high, a.high - b.low};
    case NODE_TIMES:
    case NODE_OVER:
    case NODE_FLOOR_OVER:
        return scaled(kind, a, b);
    case NODE_MIN:
        return (Interval){fmin(a.low, b.low), fmin(a.high, b.high)};
    case NODE_MAX:
        return (Interval){fmax(a.low, b.low), fmax(a.high, b.high)};
    case NODE_NOT:
        return truth(is_zero(a), may_be_zero(a));
    case NODE_FLOOR:
        return (Interval){floor(a.low), floor(a.high)};
    case NODE_CEIL:
        return (Interval){ceil(a.low), ceil(a.high)};
    case NODE_TRUNCATE:
        return (Interval){trunc(a.low), trunc(a.high)};
    case NODE_ABS:
        return (Interval){fmax(0, fmax(a.low, -a.high)), fmax(-a.low, a.high)};
    default:
        return unbounded_operation(kind, a, b);
    }
}

static Interval choice(Interval test, Interval if_true, Interval if_false) {
    if (is_missing(test))
        return MISSING;
    if (is_zero(test))
        return if_false;
    return may_be_zero(test) ? either(if_true, if_false) : if_true;
}

static Interval size_of(const TunedParameter *parameter, Interval words) {
    Interval sizes = MISSING;
    for (size_t i = 0; i < parameter->value_count; i++) {
        double word = condition_number(&parameter->values[i]);
        if (word >= words.low && word <= words.high)
            sizes = either(sizes, exactly((double)type_bytes(parameter->values[i].text)));
    }
    return sizes;
}

/* As in Python, "a or b" is a if that is true, and "a and b" is a if that is false. */
static Interval value_of(const ConditionNode *node, const Interval earlier[],
                         const Interval parameters[]) {
    if (node->kind == NODE_NUMBER)
        return exactly(node->number);
    if (node->kind == NODE_PARAMETER)
        return parameters[node->left];
    if (node->kind == NODE_SIZE)
        return size_of(node->parameter, parameters[node->left]);
    Interval a = earlier[node->left], b = earlier[node->right];
    if (node->kind == NODE_CHOICE)
        return choice(earlier[node->third], a, b);
    if (node->kind == NODE_OR)
        return choice(a, a, b);
    if (node->kind == NODE_AND)
        return choice(a, b, exactly(0));
    return is_missing(a) || is_missing(b) ? MISSING : arithmetic(node->kind, a, b);
}

Interval condition_value(const Condition *condition, const Interval parameters[]) {
    Interval values[MAX_CONDITION_NODES], last = MISSING;
    for (size_t i = 0; i < condition->node_count; i++)
        last = values[i] = value_of(&condition->nodes[i], values, parameters);
    return last;
}

bool condition_may_hold(const Condition *condition, const Interval parameters[]) {
    Interval value = condition_value(condition, parameters);
    return !is_missing(value) && !is_zero(value);
}
