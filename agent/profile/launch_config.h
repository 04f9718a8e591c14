/* How one kernel is to be compiled and launched: the keys of a launch file, which the command
 * line's options set too. docs/profiling.md lists them. */
#ifndef SONDE_LAUNCH_CONFIG_H
#define SONDE_LAUNCH_CONFIG_H

#include "agent/common/values.h"

typedef struct {
    json_t *json; /* owns the rest */
    const char *kernel, *instance;
    json_t *folders, *options; /* the latter are NVRTC's, with each -D and -I */
    json_t *arguments;         /* as text */
    Values names;              /* each --let, and each -D that is a number */
    uint32_t grid[3], block[3], shared_bytes;
    double bytes, flops, rtol, atol; /* NaN where not given */
} Setup;

/* A launch file, with its paths made to hold from here; NULL with the error set. */
json_t *setup_read_file(const char *path, Error *error);
/* `over` replaces keys of `base`, but adds to its "let", "define", "include" and "options". */
void setup_merge(json_t *base, json_t *over);
/* Takes the object. Free the setup in any case. */
bool setup_read(json_t *json, Setup *setup, Error *error);
/* A number or a formula; NaN with the error set. */
double setup_number(const Setup *setup, const char *text, Error *error);
/* Whole numbers of 1 or more, parted by commas. Gives how many; 0 with the error set. */
size_t setup_sides(const Setup *setup, const char *text, double sides[], size_t most, Error *error);
/* Where the name of a .npy or .safetensors file ends in an argument; 0 if it has none. */
size_t array_path_length(const char *argument);
void setup_free(Setup *setup);

#endif
