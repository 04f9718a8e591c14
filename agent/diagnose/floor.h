/* The floor of a launch: the least time that it could take on this GPU, given the bytes that it
 * must move through DRAM and the arithmetic that it does. */
#ifndef SONDE_FLOOR_H
#define SONDE_FLOOR_H

#include "agent/diagnose/roofline.h"

typedef struct {
    RooflineBound bound; /* BOUND_UNKNOWN if the report shows neither bytes nor operations */
    double ns;           /* NaN if the bound or the launch's duration is unknown */
    double share_pct;    /* of the launch's duration */
    bool counts_both;    /* if false, the amount that is unknown may set a higher floor */
} Floor;

Floor floor_of(const Facts *facts);
/* Uses a roofline that was made from the work that the user declared. */
Floor floor_of_roofline(const Roofline *roofline, double duration_ns);
/* Adds a sentence such as "It takes 300 us; DRAM allows 80 us.", if the floor is known. */
void floor_describe(Floor floor, double duration_ns, Text *text);
json_t *floor_to_json(Floor floor);

#endif
