/* What the SMs of each architecture are built with, from templates/chips.json. */
#ifndef SONDE_CHIPS_H
#define SONDE_CHIPS_H

#include <stdbool.h>

typedef struct {
    int architecture;
    int fp32_lanes;      /* in one SM */
    int shared_optin_kb; /* for one block */
    bool boosts;         /* it may run above the clock that the driver gives */
} Chip;

/* NULL for an architecture that is not listed. `architecture` is 90 for sm_90. */
const Chip *chip_for(int architecture);

#endif
