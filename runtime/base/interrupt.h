/* Turns Ctrl-C and similar signals into a flag. Long-running code polls the flag, so that it can
 * stop at a safe point and save what it has. */
#ifndef SONDE_INTERRUPT_H
#define SONDE_INTERRUPT_H

#include <stdbool.h>

/* After this call, SIGINT, SIGTERM and SIGHUP set the flag instead of ending the process. If the
 * same signal arrives a second time, it does end the process. */
void interrupts_catch(void);
/* Whether one of those signals has arrived. The flag is never cleared. */
bool interrupted(void);

#endif
