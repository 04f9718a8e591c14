/* The host's monotonic clock, which sonde uses for deadlines and to report elapsed time. */
#ifndef SONDE_CLOCK_H
#define SONDE_CLOCK_H

/* Returns seconds since an arbitrary start. Setting the system's date does not affect it. Every
 * deadline in sonde is a value of this clock. */
double now_seconds(void);
/* Sleeps until the deadline, or until the user interrupts sonde. */
void sleep_until(double deadline);

#endif
