/* Decides the winner among the fastest tries. */
#ifndef SONDE_TUNING_FINALS_H
#define SONDE_TUNING_FINALS_H

#include "agent/tune/screening.h"

/* The options of a whole check. It times few launches, because the rematch gives the times. */
CheckOptions finals_check_options(const Tuner *tuner, size_t try_index);
/* Returns the event of a whole check that the variant has passed. */
json_t *finals_pass_event(const Variant *variant, const Evaluation *evaluation);
/* Gives the whole check to one likely finalist that has not had it, if there is one. */
bool finals_check_a_leader(TuningGpu *gpu, Error *error);
/* Records the checks, the rematch and the end of the tuning. */
bool finals_run(Tuner *tuner, Error *error);

#endif
