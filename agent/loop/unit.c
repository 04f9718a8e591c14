#include "agent/loop/unit.h"

#include "runtime/base/memory.h"

static const Unit UNITS[] = {
    {"count", DIMENSION_COUNT, 1},
    {"bytes", DIMENSION_BYTES, 1},
    {"KiB", DIMENSION_BYTES, 1 << 10},
    {"MiB", DIMENSION_BYTES, 1 << 20},
    {"cycles", DIMENSION_CYCLES, 1},
    {"ns", DIMENSION_TIME, 1},
    {"us", DIMENSION_TIME, 1e3},
    {"MHz", DIMENSION_FREQUENCY, 1e-3},
    {"GB/s", DIMENSION_RATE, 1},
    {"TB/s", DIMENSION_RATE, 1e3},
    {"TFLOP/s", DIMENSION_RATE, 1e3},
    {"Gop/s", DIMENSION_RATE, 1},
    {"op/cycle", DIMENSION_PER_CYCLE, 1},
    {"%", DIMENSION_COUNT, 10}, /* kernels count in thousandths */
};

const Unit *unit_field(Fields fields, const char *key) {
    const char *names[COUNT_OF(UNITS) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        names[i] = UNITS[i].name;
    return &UNITS[field_choice(fields, key, names, -1)];
}

const char *dimension_name(Dimension dimension) {
    static const char *const names[] = {
        [DIMENSION_NONE] = "nothing",
        [DIMENSION_COUNT] = "a count",
        [DIMENSION_BYTES] = "a size",
        [DIMENSION_CYCLES] = "cycles per operation",
        [DIMENSION_TIME] = "time per operation",
        [DIMENSION_FREQUENCY] = "cycles per time",
        [DIMENSION_RATE] = "operations per time",
        [DIMENSION_PER_CYCLE] = "operations per cycle",
    };
    return names[dimension];
}
