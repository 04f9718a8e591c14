/* Simulates the kernels that `sonde profile` launches. These declare no workload, so the profile's
 * "kernels" object holds a script for each: it can save the launch's inputs for a test to read,
 * scale one buffer into another, make one output wrong, or fault. */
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

static uint64_t parameter(const ScriptedLaunch *launch, size_t index) {
    uint64_t bits;
    memcpy(&bits, launch->parameters[index], sizeof bits);
    return bits;
}

static Block buffer_named(json_t *script, const char *key, const ScriptedLaunch *launch) {
    json_t *index = json_object_get(script, key);
    return index ? block_at(parameter(launch, (size_t)json_integer_value(index))) : (Block){0};
}

/* Saves the inputs of the first launch. Buffer N goes to the file PREFIX.N, and the launch
 * configuration and the bits of each argument go to PREFIX.json. */
static void keep_inputs(const char *prefix, size_t count, const ScriptedLaunch *launch) {
    char path[4096];
    snprintf(path, sizeof path, "%s.json", prefix);
    if (access(path, F_OK) == 0)
        return;
    json_t *bits = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(bits, json_integer((json_int_t)parameter(launch, i)));
    const unsigned *grid = launch->grid, *block = launch->block;
    json_t *seen = json_pack("{s[iii] s[iii] si so}", "grid", grid[0], grid[1], grid[2], "block",
                             block[0], block[1], block[2], "shared", launch->shared, "bits", bits);
    json_dump_file(seen, path, 0);
    json_decref(seen);
    for (size_t i = 0; i < count; i++) {
        Block buffer = block_at(parameter(launch, i));
        snprintf(path, sizeof path, "%s.%zu", prefix, i);
        FILE *file = buffer.address ? fopen(path, "wb") : NULL;
        if (file) {
            fwrite(buffer.address, 1, buffer.bytes, file);
            fclose(file);
        }
    }
}

static void scale_floats(json_t *script, Block from, Block to) {
    const float *in = from.address;
    float *out = to.address, scale = (float)json_number_or(script, "scale", 2);
    size_t count = (size_t)json_number_or(script, "count", (double)to.bytes / sizeof *out);
    for (size_t i = 0; in && out && i < count; i++)
        out[i] = scale * in[i];
    if (out && json_object_get(script, "spoil"))
        out[(size_t)json_number_or(script, "spoil", 0)] += (float)json_number_or(script, "by", NAN);
}

bool script_play(json_t *script, const ScriptedLaunch *launch) {
    const char *prefix = json_string_value(json_object_get(script, "keep"));
    const char *path = launch->profiled ? getenv("SIM_COUNTERS") : NULL;
    if (prefix)
        keep_inputs(prefix, (size_t)json_number_or(script, "parameters", 0), launch);
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%s\n", launch->symbol);
        fclose(file);
    }
    usleep((useconds_t)(1e6 * json_number_or(script, "real_s", 0)));
    scale_floats(script, buffer_named(script, "from", launch), buffer_named(script, "to", launch));
    return !json_is_true(json_object_get(script, "faults"));
}
