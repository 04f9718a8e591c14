/* Holds the table of units. A conversion goes through the base units, and replaces cycles with
 * nanoseconds at the given clock frequency. */
#include "agent/common/unit.h"

#include "runtime/base/memory.h"

/* Kernels report a fraction as a count of thousandths, which is why "ratio" has a scale of 1000. */
static const Unit UNITS[] = {
    {"count", DIMENSION_COUNT, COUNTS_OTHER, 1, "count"},
    {"%", DIMENSION_COUNT, COUNTS_OTHER, 10, "share"},
    {"ratio", DIMENSION_COUNT, COUNTS_OTHER, 1000, "share"},
    {"C", DIMENSION_COUNT, COUNTS_OTHER, 1, "temperature"},
    {"mW", DIMENSION_COUNT, COUNTS_OTHER, 1e-3, "power"},
    {"W", DIMENSION_COUNT, COUNTS_OTHER, 1, "power"},
    {"kW", DIMENSION_COUNT, COUNTS_OTHER, 1e3, "power"},
    {"bits", DIMENSION_BYTES, COUNTS_OTHER, 0.125, "size"},
    {"bytes", DIMENSION_BYTES, COUNTS_OTHER, 1, "size"},
    {"KiB", DIMENSION_BYTES, COUNTS_OTHER, 1 << 10, "size"},
    {"MiB", DIMENSION_BYTES, COUNTS_OTHER, 1 << 20, "size"},
    {"GiB", DIMENSION_BYTES, COUNTS_OTHER, 1 << 30, "size"},
    {"cycles", DIMENSION_CYCLES, COUNTS_OTHER, 1, "time"},
    {"ns", DIMENSION_TIME, COUNTS_OTHER, 1, "time"},
    {"us", DIMENSION_TIME, COUNTS_OTHER, 1e3, "time"},
    {"ms", DIMENSION_TIME, COUNTS_OTHER, 1e6, "time"},
    {"Hz", DIMENSION_FREQUENCY, COUNTS_OTHER, 1e-9, "frequency"},
    {"kHz", DIMENSION_FREQUENCY, COUNTS_OTHER, 1e-6, "frequency"},
    {"MHz", DIMENSION_FREQUENCY, COUNTS_OTHER, 1e-3, "frequency"},
    {"GHz", DIMENSION_FREQUENCY, COUNTS_OTHER, 1, "frequency"},
    {"bytes/s", DIMENSION_RATE, COUNTS_BYTES, 1e-9, "bandwidth"},
    {"MB/s", DIMENSION_RATE, COUNTS_BYTES, 1e-3, "bandwidth"},
    {"GB/s", DIMENSION_RATE, COUNTS_BYTES, 1, "bandwidth"},
    {"TB/s", DIMENSION_RATE, COUNTS_BYTES, 1e3, "bandwidth"},
    {"MiB/s", DIMENSION_RATE, COUNTS_BYTES, 0x1p20 / 1e9, "bandwidth"},
    {"GiB/s", DIMENSION_RATE, COUNTS_BYTES, 0x1p30 / 1e9, "bandwidth"},
    {"TiB/s", DIMENSION_RATE, COUNTS_BYTES, 0x1p40 / 1e9, "bandwidth"},
    {"bytes/cycle", DIMENSION_PER_CYCLE, COUNTS_BYTES, 1, "bandwidth"},
    {"FLOP/s", DIMENSION_RATE, COUNTS_ARITHMETIC, 1e-9, "flops"},
    {"GFLOP/s", DIMENSION_RATE, COUNTS_ARITHMETIC, 1, "flops"},
    {"TFLOP/s", DIMENSION_RATE, COUNTS_ARITHMETIC, 1e3, "flops"},
    {"FLOP/cycle", DIMENSION_PER_CYCLE, COUNTS_ARITHMETIC, 1, "flops"},
    {"FLOP/byte", DIMENSION_COUNT, COUNTS_OTHER, 1, "intensity"},
    {"Gop/s", DIMENSION_RATE, COUNTS_OTHER, 1, "operations"},
    {"TOP/s", DIMENSION_RATE, COUNTS_ARITHMETIC, 1e3, "operations"},
    {"op/cycle", DIMENSION_PER_CYCLE, COUNTS_OTHER, 1, "operations"},
    {"pJ/byte", DIMENSION_ENERGY, COUNTS_BYTES, 1e-3, "energy of a byte"},
    {"pJ/FLOP", DIMENSION_ENERGY, COUNTS_ARITHMETIC, 1e-3, "energy of a FLOP"},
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
