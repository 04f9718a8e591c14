/* Installs a signal handler that only sets a flag. SA_RESETHAND restores the default action after
 * the first signal, which is how a second Ctrl-C ends a process that is slow to stop. */
#include "runtime/base/interrupt.h"

#include <signal.h>

#include "runtime/base/memory.h"

static volatile sig_atomic_t interrupt_seen;

static void note_interrupt(int signal_number) {
    (void)signal_number;
    interrupt_seen = 1;
}

void interrupts_catch(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        /* A signal that is being ignored, as SIGHUP is under nohup, stays ignored. */
        if (before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

bool interrupted(void) { return interrupt_seen; }
