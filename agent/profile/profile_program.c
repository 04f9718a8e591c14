/* First asks the worker whether it has the program and ncu, so that a mistyped command leaves no
 * run directory behind. Then has the worker capture the program into that directory. */
#include "agent/profile/profile_program.h"

#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/program.h"
#include "runtime/base/shell_words.h"

static void add_advice(Capture *capture, ProgramSelection program) {
    if ((program.choice.range || program.choice.skip) && capture->kernel_count &&
        capture->timer == TIMED_BY_UNKNOWN)
        text_join(&capture->message, "\n",
                  "The worker is an older sonde, which ignored --range and --skip.");
    if (capture->problem == CAPTURE_HUNG)
        text_add(&capture->message, " --time-limit allows more time.");
    if (capture->problem == CAPTURE_HUNG && !program.stop_early)
        text_add(&capture->message, " For a program that never ends, use --stop-early.");
    if (capture->problem == CAPTURE_NO_NCU || capture->problem == CAPTURE_NO_PERMISSION)
        text_add(&capture->message,
                 " 'sonde profile KERNEL.cu' can time a kernel without counters.");
}

static bool capture_program(ProfileContext context, ProgramSelection program, Profile *profile,
                            Error *error) {
    if (!worker_find_program(context.worker, program.command, &profile->capture, error))
        return FAIL_WITHIN(error, "cannot profile");
    if (profile->capture.problem)
        return true;
    if (!run_dir_create_bare(&profile->dir, context.run_dir, error))
        return false;
    interrupts_catch();
    CaptureOptions options = {.directory = profile->dir.path, .timeout_s = context.ncu_timeout_s};
    return worker_capture_program(context.worker, program, options, &profile->capture, error);
}

bool profile_program(ProfileContext context, ProgramSelection program, Profile *profile,
                     Error *error) {
    Text command = {0};
    command_quote(program.command, &command);
    *profile = (Profile){.kind = PROFILE_OF_PROGRAM, .subject = text_take(&command)};
    if (!capture_program(context, program, profile, error))
        return false;
    add_advice(&profile->capture, program);
    if (!profile_has_counters(profile))
        return true;
    if (!kernel_groups_of_capture(&profile->kernels, &profile->capture, error))
        return false;
    if (context.ceilings)
        profile->kernels.ceilings = *context.ceilings;
    return true;
}
