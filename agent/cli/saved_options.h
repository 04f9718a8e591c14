/* settings.json in a run directory: the options that `sonde resume` carries on with. They are kept
 * out of the transcript, which is for sharing. */
#ifndef SONDE_SAVED_OPTIONS_H
#define SONDE_SAVED_OPTIONS_H

#include "agent/cli/options.h"
#include "agent/loop/run_dir.h"

bool settings_save(const RunDir *dir, const Options *options, Error *error);
/* Fills in the options that were not given this time. A missing file is no error. */
bool settings_restore(const RunDir *dir, Options *options, Error *error);

#endif
