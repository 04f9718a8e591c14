/* Starts, waits for and kills child processes. Each child leads a process group of its own, so that
 * Ctrl-C on the terminal reaches only sonde, and so that one signal can stop the child together
 * with whatever it started. child.h, program.h and the runs on several GPUs are built on this. */
#ifndef SONDE_PROCESS_H
#define SONDE_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

/* The exit status of a child that could not start its program. Shells use the same number. */
enum { PROCESS_START_FAILED = 127 };

/* Forks a child into a new process group. Like fork, it returns 0 in the child, the child's pid in
 * the parent, and -1 with errno set on failure. The kernel sends `parent_death_signal` to the child
 * when the parent dies; 0 asks for no signal. */
pid_t process_fork(int parent_death_signal);

/* The descriptors that become a program's standard input, output and error. */
typedef struct {
    int input, output, errors;
} ProcessStreams;

/* Replaces the calling child with the program argv[0], which is looked for on PATH. If that fails,
 * it writes the cause to `streams.errors` and exits with PROCESS_START_FAILED. */
_Noreturn void process_exec(char *const argv[], char *const environment[], ProcessStreams streams);

/* Returns the environment without the variables that look like credentials: those whose names end
 * in API_KEY, _TOKEN, _SECRET or _ACCESS_KEY. The caller frees the array, but not its strings. */
char **process_environment_without_keys(void);

typedef enum { WAIT_ENDED, WAIT_TIMED_OUT, WAIT_INTERRUPTED } WaitResult;

/* Waits until the child ends, the deadline passes or the user interrupts sonde. It never kills the
 * child. The deadline is a value of now_seconds(), or INFINITY. If the child ended, `status` gets
 * its wait status, as from waitpid. */
WaitResult process_wait(pid_t pid, double deadline, int *status);
/* Waits like process_wait, but goes on waiting after an interrupt. Returns whether the child
 * ended. */
bool process_wait_ignoring_interrupts(pid_t pid, double deadline, int *status);
/* Sends SIGKILL to the child's process group and collects the child's wait status. It gives up
 * after 15 seconds, and then leaves `status` unchanged. */
void process_kill(pid_t pid, int *status);

/* Makes the calling process a subreaper: when one of its descendants loses its parent, that
 * descendant becomes a child of the calling process instead of a child of init. */
void process_adopt_orphans(void);
/* Waits up to `grace_s` seconds for the process group to become empty. It reaps every child of
 * the calling process that ends meanwhile, even one outside the group, so call it only after
 * process_adopt_orphans. */
void process_wait_for_group(pid_t group, double grace_s);
/* Kills the process group, and then every other descendant of the calling process, which must be a
 * subreaper. It gives up after 15 seconds. */
void process_kill_descendants(pid_t group);

/* Cancels the parent-death signal of the calling process, so that it can outlive its parent. */
void outlast_parent(void);
/* Makes the calling process exit, whatever it is doing, as soon as the reader of `descriptor` goes
 * away. This replaces the parent-death signal for a worker whose agent is on another machine. Only
 * the first call has an effect. */
void leave_when_unheard(int descriptor);

#endif
