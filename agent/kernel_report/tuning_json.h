/* A tuning as JSON: sonde's own result, and a T4 file for other tuners. docs/tuning.md lists the
 * fields. */
#ifndef SONDE_TUNING_JSON_H
#define SONDE_TUNING_JSON_H

#include "agent/tune/tuning.h"

/* `directory` may be NULL. */
json_t *tuning_to_json(const Tuning *tuning, const char *directory);
json_t *tuning_to_t4(const Tuning *tuning);
/* Returns the launch file with this configuration in "define", or NULL if the tuning has no launch.
 */
json_t *tuning_launch_with(const Tuning *tuning, const Configuration *configuration);

#endif
