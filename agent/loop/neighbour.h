/* Noticing another process on the GPU. Its time slices stretch both methods alike and empty the
 * caches, so their agreement would prove nothing. */
#ifndef SONDE_NEIGHBOUR_H
#define SONDE_NEIGHBOUR_H

#include "agent/loop/loop.h"

/* Looks for a neighbour, if the quantity is one that a neighbour would spoil. */
void neighbour_watch(Loop *loop, const Quantity *quantity);
/* Concludes the share from all the looks that were taken. */
void neighbour_conclude(Loop *loop);

#endif
