/* Tests waiting for and killing child processes, with real children that the tests start. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/process.h"
#include "runtime/base/program.h"
#include "test/unit/check.h"

TEST(a_wait_that_times_out_leaves_the_child_running_until_it_is_killed) {
    pid_t pid = process_fork(SIGKILL);
    if (pid == 0)
        for (;;)
            pause();
    int status = 0;
    assert_int_equal(getpgid(pid), pid);
    assert_int_equal(process_wait(pid, now_seconds() + 0.02, &status), WAIT_TIMED_OUT);
    assert_int_equal(kill(pid, 0), 0);
    process_kill(pid, &status);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/* Runs a shell script as a program. `printed` gets what the script printed. */
static ProgramEnd run_script(const char *script, double timeout_s, int *status, Text *printed) {
    Error error = {0};
    char *folder = directory_for_scratch(&error);
    assert_non_null(folder);
    char *output = format_string("%s/output", folder);
    StringList words = {0};
    STRING_LIST_ADD(&words, "sh", "-c", script);
    Program program = {&words, output, now_seconds() + timeout_s};
    ProgramEnd end = program_run(program, status, &error);
    assert_true(file_read(output, 4096, printed, &error));
    directory_remove(folder);
    string_list_free(&words);
    free(output);
    free(folder);
    return end;
}

TEST(descendants_that_left_the_process_group_do_not_outlive_the_program) {
    /* Each descendant prints its pid once it is in a new session. cat waits for all three. */
    static const char script[] =
        "for i in 1 2 3; do setsid sh -c 'echo $$; exec sleep 60 >&-' & done | cat; exit 7";
    int status;
    Text pids = {0};
    assert_int_equal(run_script(script, 30, &status, &pids), PROGRAM_ENDED);
    assert_int_equal(status, 7);
    char *next = pids.data;
    for (int i = 0; i < 3; i++) {
        long pid = strtol(next, &next, 10);
        assert_true(pid > 0);
        assert_int_equal(kill((pid_t)pid, 0), -1);
    }
    text_free(&pids);
}

TEST(a_late_program_is_stopped_and_reported_as_killed) {
    int status;
    Text printed = {0};
    assert_int_equal(run_script("exec sleep 60", 0.05, &status, &printed), PROGRAM_LATE);
    assert_int_equal(status, 128 + SIGKILL);
    text_free(&printed);
}

RUN_TESTS(CASE(a_wait_that_times_out_leaves_the_child_running_until_it_is_killed),
          CASE(descendants_that_left_the_process_group_do_not_outlive_the_program),
          CASE(a_late_program_is_stopped_and_reported_as_killed))
