/* The nodes that condition.c makes of a condition's text, and that condition_value.c evaluates. */
#ifndef SONDE_CONDITION_VALUE_H
#define SONDE_CONDITION_VALUE_H

#include "agent/tune/condition.h"

typedef enum {
    NODE_NUMBER,
    NODE_PARAMETER,
    NODE_SIZE, /* of the type that a parameter names */
    NODE_OR,
    NODE_AND,
    NODE_CHOICE, /* the left side if the third is true, and else the right */
    NODE_EQUAL,
    NODE_LESS,
    NODE_BIT_OR,
    NODE_BIT_XOR,
    NODE_BIT_AND,
    NODE_SHIFT_LEFT,
    NODE_SHIFT_RIGHT,
    NODE_PLUS,
    NODE_MINUS,
    NODE_TIMES,
    NODE_OVER,
    NODE_FLOOR_OVER,
    NODE_MODULO,
    NODE_POWER,
    NODE_MIN,
    NODE_MAX,
    /* The rest have only a left side. */
    NODE_NOT,
    NODE_FLOOR,
    NODE_CEIL,
    NODE_TRUNCATE,
    NODE_ABS
} NodeKind;

/* Its operands are earlier nodes, and several nodes may share one. */
struct ConditionNode {
    NodeKind kind;
    size_t left, right, third; /* for a parameter or a size, `left` is the parameter's index */
    double number;
    const TunedParameter *parameter; /* for a size */
};

enum { MAX_CONDITION_NODES = 2048 };

#endif
