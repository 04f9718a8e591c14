/* Holds the table of units. A conversion goes through the base units, and replaces cycles with
 * nanoseconds at the given clock frequency. */
#include "agent/common/unit.h"

#include "runtime/base/memory.h"

/* Kernels report a fraction as a count of thousandths, which is why "ratio" has a scale of 1000. */
static const Unit UNITS[] = {
    {"count", DIMENSION_COUNT, 1, "count", COUNTS_OTHER},
    {"%", DIMENSION_COUNT, 10, "share", COUNTS_OTHER},
    {"ratio", DIMENSION_COUNT, 1000, "share", COUNTS_OTHER},
    {"C", DIMENSION_COUNT, 1, "temperature", COUNTS_OTHER},
    {"W", DIMENSION_COUNT, 1, "power", COUNTS_OTHER},
    {"bits", DIMENSION_BYTES, 0.125, "size", COUNTS_OTHER},
    {"bytes", DIMENSION_BYTES, 1, "size", COUNTS_OTHER},
    {"KiB", DIMENSION_BYTES, 1 << 10, "size", COUNTS_OTHER},
    {"MiB", DIMENSION_BYTES, 1 << 20, "size", COUNTS_OTHER},
    {"GiB", DIMENSION_BYTES, 1 << 30, "size", COUNTS_OTHER},
    {"cycles", DIMENSION_CYCLES, 1, "time", COUNTS_OTHER},
    {"ns", DIMENSION_TIME, 1, "time", COUNTS_OTHER},
    {"us", DIMENSION_TIME, 1e3, "time", COUNTS_OTHER},
    {"ms", DIMENSION_TIME, 1e6, "time", COUNTS_OTHER},
    {"Hz", DIMENSION_FREQUENCY, 1e-9, "frequency", COUNTS_OTHER},
    {"kHz", DIMENSION_FREQUENCY, 1e-6, "frequency", COUNTS_OTHER},
    {"MHz", DIMENSION_FREQUENCY, 1e-3, "frequency", COUNTS_OTHER},
    {"GHz", DIMENSION_FREQUENCY, 1, "frequency", COUNTS_OTHER},
    {"bytes/s", DIMENSION_RATE, 1e-9, "bandwidth", COUNTS_BYTES},
    {"MB/s", DIMENSION_RATE, 1e-3, "bandwidth", COUNTS_BYTES},
    {"GB/s", DIMENSION_RATE, 1, "bandwidth", COUNTS_BYTES},
    {"TB/s", DIMENSION_RATE, 1e3, "bandwidth", COUNTS_BYTES},
    {"MiB/s", DIMENSION_RATE, 0x1p20 / 1e9, "bandwidth", COUNTS_BYTES},
    {"GiB/s", DIMENSION_RATE, 0x1p30 / 1e9, "bandwidth", COUNTS_BYTES},
    {"TiB/s", DIMENSION_RATE, 0x1p40 / 1e9, "bandwidth", COUNTS_BYTES},
    {"bytes/cycle", DIMENSION_PER_CYCLE, 1, "bandwidth", COUNTS_BYTES},
    {"FLOP/s", DIMENSION_RATE, 1e-9, "flops", COUNTS_ARITHMETIC},
    {"GFLOP/s", DIMENSION_RATE, 1, "flops", COUNTS_ARITHMETIC},
    {"TFLOP/s", DIMENSION_RATE, 1e3, "flops", COUNTS_ARITHMETIC},
    {"FLOP/cycle", DIMENSION_PER_CYCLE, 1, "flops", COUNTS_ARITHMETIC},
    {"FLOP/byte", DIMENSION_COUNT, 1, "intensity", COUNTS_OTHER},
    {"Gop/s", DIMENSION_RATE, 1, "operations", COUNTS_OTHER},
    {"TOP/s", DIMENSION_RATE, 1e3, "operations", COUNTS_ARITHMETIC},
    {"op/cycle", DIMENSION_PER_CYCLE, 1, "operations", COUNTS_OTHER},
    {"pJ/byte", DIMENSION_ENERGY, 1e-3, "energy of a byte", COUNTS_BYTES},
    {"pJ/FLOP", DIMENSION_ENERGY, 1e-3, "energy of a FLOP", COUNTS_ARITHMETIC},
};

const Unit *unit_field(Fields fields, const char *key) {
    const char *names[COUNT_OF(UNITS) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        names[i] = UNITS[i].name;
    return &UNITS[field_choice(fields, key, names, -1)];
}

const Unit *unit_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (strings_equal(UNITS[i].name, name))
            return &UNITS[i];
    return NULL;
}

bool units_convert(const Unit *from, const Unit *to) {
    return strings_equal(from->family, to->family);
}

bool conversion_needs_clock(const Unit *from, const Unit *to) {
    return from->dimension != to->dimension;
}

/* Returns the unit's scale with any cycles in it converted to nanoseconds. */
static double scale_without_cycles(const Unit *unit, double ghz) {
    if (unit->dimension == DIMENSION_CYCLES)
        return unit->scale * (1 / ghz);
    if (unit->dimension == DIMENSION_PER_CYCLE)
        return unit->scale * ghz;
    return unit->scale;
}

double conversion_factor(const Unit *from, const Unit *to, double clock_mhz) {
    double ghz = conversion_needs_clock(from, to) ? clock_mhz / 1e3 : 1;
    return scale_without_cycles(from, ghz) / scale_without_cycles(to, ghz);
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
        [DIMENSION_ENERGY] = "energy per operation",
    };
    static_assert(COUNT_OF(names) == DIMENSION_ENERGY + 1, "every dimension needs a name");
    return names[dimension];
}
