/* Time as the agent feels it, and the request to stop early. */
#ifndef SONDE_CLOCK_H
#define SONDE_CLOCK_H

#include <stdbool.h>

/* Seconds on a clock that never steps. Deadlines are values of it. */
double now_seconds(void);
/* Ends early on an interrupt. */
void sleep_until(double deadline);

/* After this, SIGINT, SIGTERM and SIGHUP ask for an orderly end; a second one ends the process. */
void interrupts_catch(void);
bool interrupted(void);

#endif
