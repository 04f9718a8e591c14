/* Simulates users' kernels. These declare no workload, so the profile's "kernels" object holds a
 * script for each. test/README.md lists a script's keys. It can save the launch's inputs for a test
 * to read, compute one buffer of floats from another in several right and wrong ways, or fault. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test/sim/sim.h"

json_t *script_for(const char *symbol) {
    const char *name;
    json_t *script;
    json_object_foreach(json_object_get(profile()->json, "kernels"), name, script) {
        if (strstr(symbol, name))
            return script;
    }
    return NULL;
}

/* All variables share one piece of memory, so a test can use only one. */
Block variable_named(const char *name) {
    static unsigned char memory[1 << 16];
    double bytes = json_number_or(json_object_get(profile()->json, "variables"), name, 0);
    return bytes > 0 ? (Block){memory, (size_t)fmin(bytes, sizeof memory)} : (Block){0};
}

static uint64_t parameter(const ScriptedLaunch *launch, size_t index) {
    uint64_t bits;
    memcpy(&bits, launch->parameters[index], sizeof bits);
    return bits;
}

static Block buffer_named(json_t *script, const char *key, const ScriptedLaunch *launch) {
    json_t *index = json_object_get(script, key);
    return index ? block_at(parameter(launch, (size_t)json_integer_value(index))) : (Block){0};
}

static void keep_block(const char *prefix, const char *suffix, Block block) {
    char path[4096];
    snprintf(path, sizeof path, "%s.%s", prefix, suffix);
    FILE *file = block.address ? fopen(path, "wb") : NULL;
    if (file) {
        fwrite(block.address, 1, block.bytes, file);
        fclose(file);
    }
}

/* Saves the inputs of the first launch. Buffer N goes to the file PREFIX.N, and the launch
 * configuration and the bits of each argument go to PREFIX.json. The first 128 bytes of argument N
 * go to PREFIX.bytesN, and a variable to PREFIX.variable. */
static void keep_inputs(const char *prefix, json_t *script, const ScriptedLaunch *launch) {
    size_t count = (size_t)json_number_or(script, "parameters", 0);
    char path[4096];
    snprintf(path, sizeof path, "%s.json", prefix);
    if (access(path, F_OK) == 0)
        return;
    json_t *bits = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(bits, json_integer((json_int_t)parameter(launch, i)));
    const unsigned *grid = launch->grid, *block = launch->block, *cluster = launch->cluster;
    json_t *seen =
        json_pack("{s[iii] s[iii] s[iii] sb si so}", "grid", grid[0], grid[1], grid[2], "block",
                  block[0], block[1], block[2], "cluster", cluster[0], cluster[1], cluster[2],
                  "cooperative", launch->is_cooperative, "shared", launch->shared, "bits", bits);
    json_dump_file(seen, path, 0);
    json_decref(seen);
    for (size_t i = 0; i < count; i++) {
        char suffix[32];
        snprintf(suffix, sizeof suffix, "%zu", i);
        keep_block(prefix, suffix, block_at(parameter(launch, i)));
        snprintf(suffix, sizeof suffix, "bytes%zu", i);
        keep_block(prefix, suffix, (Block){launch->parameters[i], TENSOR_MAP_BYTES});
    }
    const char *variable = json_string_value(json_object_get(script, "variable"));
    if (variable)
        keep_block(prefix, "variable", variable_named(variable));
}

/* What a script does to each float, in this order. */
typedef struct {
    double
        input_error; /* multiplies the input by 1 plus this, as another order of rounding would */
    double flush_below, cap;
    bool takes_logarithm;
    double frequency; /* if not 0, takes the sine of the value times this */
    double scale, noise;
    int fraction_bits;
} Arithmetic;

static Arithmetic arithmetic_of(json_t *script) {
    return (Arithmetic){json_number_or(script, "input_error", 0),
                        json_number_or(script, "flush_below", 0),
                        json_number_or(script, "cap", INFINITY),
                        json_is_true(json_object_get(script, "logarithm")),
                        json_number_or(script, "frequency", 0),
                        json_number_or(script, "scale", 2),
                        json_number_or(script, "noise", 0),
                        (int)json_number_or(script, "fraction_bits", 0)};
}

static float compute(const Arithmetic *steps, float input) {
    double value = (double)input * (1 + steps->input_error);
    if (fabs(value) < steps->flush_below)
        value = 0;
    if (value > steps->cap)
        value = steps->cap;
    if (steps->takes_logarithm)
        value = value < 0 ? (double)NAN : log(value);
    if (steps->frequency != 0)
        value = sin(steps->frequency * value);
    value *= steps->scale;
    if (steps->noise > 0)
        value *= 1 + steps->noise * uniform();
    if (steps->fraction_bits && isnormal(value)) {
        double last_place = ldexp(1, ilogb(value) - steps->fraction_bits);
        value = last_place * rint(value / last_place);
    }
    return (float)value;
}

/* The script's "whole_blocks" leaves out the elements after the last multiple of its value. */
static size_t count_to_write(json_t *script, Block to) {
    size_t count = (size_t)json_number_or(script, "count", (double)to.bytes / sizeof(float));
    return count - count % (size_t)json_number_or(script, "whole_blocks", 1);
}

static void compute_floats(json_t *script, Block from, Block to) {
    const float *in = from.address;
    float *out = to.address;
    Arithmetic steps = arithmetic_of(script);
    size_t count = count_to_write(script, to);
    size_t turn =
        json_is_true(json_object_get(script, "shuffles")) ? (size_t)(uniform() * (double)count) : 0;
    for (size_t i = 0; i < count; i++)
        out[(i + turn) % count] = compute(&steps, in[i]);
    if (json_object_get(script, "spoil"))
        out[(size_t)json_number_or(script, "spoil", 0)] += (float)json_number_or(script, "by", NAN);
}

/* The sum is kept in a float, so its last places depend on the order. */
static void sum_floats(json_t *script, Block from, Block to) {
    const float *in = from.address;
    size_t count = from.bytes / sizeof *in;
    bool is_backward = json_is_true(json_object_get(script, "backward"));
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += in[is_backward ? count - 1 - i : i];
    *(float *)to.address = sum + (float)json_number_or(script, "by", 0);
}

static void mask_bytes(json_t *script, Block from, Block to) {
    unsigned mask = (unsigned)json_number_or(script, "byte_mask", 0);
    for (size_t i = 0; i < to.bytes; i++)
        ((unsigned char *)to.address)[i] =
            (unsigned char)(((unsigned char *)from.address)[i] & mask);
}

/* Reads or writes the float at the script's index from the start of a buffer. False if that faults.
 */
static bool reach(json_t *script, const char *key, Block buffer, bool writes) {
    if (!json_object_get(script, key) || !buffer.address)
        return true;
    float *at = (float *)buffer.address + (ptrdiff_t)json_number_or(script, key, 0);
    if (address_faults((uintptr_t)at))
        return false;
    if (writes)
        *at = 1234;
    return true;
}

static bool do_work(json_t *script, const ScriptedLaunch *launch) {
    Block from = buffer_named(script, "from", launch), to = buffer_named(script, "to", launch);
    if (!from.address || !to.address ||
        launch->earlier_launches >= json_number_or(script, "working_launches", INFINITY))
        return true;
    if (json_is_true(json_object_get(script, "sums")))
        sum_floats(script, from, to);
    else if (json_object_get(script, "byte_mask"))
        mask_bytes(script, from, to);
    else
        compute_floats(script, from, to);
    return reach(script, "reads_at", from, false) && reach(script, "writes_at", from, true);
}

double script_ns(json_t *script, const ScriptedLaunch *launch) {
    double threads = launch->block[0] * launch->block[1];
    double ns = json_number_or(script, "ns", 1e5) +
                json_number_or(script, "ns_per_block", 0) * launch->grid[0];
    return ns * (1 + fabs(log2(threads / json_number_or(script, "best_block", threads))));
}

bool script_play(json_t *script, const ScriptedLaunch *launch) {
    const char *prefix = json_string_value(json_object_get(script, "keep"));
    const char *path = launch->profiled ? getenv("SIM_COUNTERS") : NULL;
    if (prefix)
        keep_inputs(prefix, script, launch);
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%s\n", launch->symbol);
        fclose(file);
    }
    usleep((useconds_t)(1e6 * json_number_or(script, "real_s", 0)));
    return do_work(script, launch) && !json_is_true(json_object_get(script, "faults"));
}
