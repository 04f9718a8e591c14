/* Published facts about the SMs of each GPU architecture, read from templates/chips.json. */
#ifndef SONDE_CHIPS_H
#define SONDE_CHIPS_H

#include <stdbool.h>

typedef struct {
    int architecture;    /* 90 for sm_90 */
    int fp32_lanes;      /* the FP32 cores in one SM */
    int shared_optin_kb; /* the most shared memory that one block can opt in to */
    bool boosts;         /* these GPUs may run above the clock that the driver reports */
} Chip;

/* Returns the facts for an architecture, such as 90 for sm_90, or NULL if it is not listed. */
const Chip *chip_for(int architecture);

#endif
