#include "runtime/base/clock.h"

#include <math.h>
#include <signal.h>
#include <time.h>

#include "runtime/base/memory.h"

static volatile sig_atomic_t interrupt_seen;

double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_until(double deadline) {
    double left;
    while (!interrupted() && (left = deadline - now_seconds()) > 0) {
        struct timespec pause = {.tv_nsec = (long)(fmin(left, 0.1) * 1e9)};
        nanosleep(&pause, NULL);
    }
}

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
        if (before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(signals[i], &action, NULL);
    }
}

bool interrupted(void) { return interrupt_seen; }
