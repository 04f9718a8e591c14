/* Declares the options of the commands that drive the measuring loop. */
#include "agent/cli/run_options.h"

void declare_tolerance_option(CommandLine *line, double *tolerance_pct) {
    command_line_option(
        line,
        (Option){"--tolerance", 0, "PCT",
                 "How closely two methods must agree, in percent. Default: each quantity's own.",
                 .number = tolerance_pct, .min = 0.001, .max = 50, .is_percent = true});
}

void session_options_declare_limits(CommandLine *line, SessionOptions *options, GpuSweep *sweep) {
    options->time_limit_s = 1200;
    options->saved = line->saved;
    gpu_options_declare(line, &options->gpu, sweep ? &sweep->every_device : NULL);
    gpu_options_declare_peer(line, &options->gpu, sweep ? &sweep->every_peer : NULL);
    command_line_section(line, "Time limits");
    command_line_option(line, (Option){"--time-limit", 0, "SECONDS",
                                       "Stop after this long, and write the results so far.",
                                       .number = &options->time_limit_s, .min = 0.001, .max = 1e7,
                                       .is_saved = true});
    gpu_options_declare_timeouts(line, &options->gpu);
}

void session_options_declare(CommandLine *line, SessionOptions *options, GpuSweep *sweep) {
    session_options_declare_limits(line, options, sweep);
    command_line_section(line, "Results");
    command_line_option(
        line, (Option){"--output", 'o', "FILE",
                       "Where the results go, or - for standard output. Default: results.json.",
                       .text = &options->output, .is_saved = true});
    command_line_option(line,
                        (Option){"--explain", 0, NULL,
                                 "Add a summary of the evidence to the results, as \"_evidence\".",
                                 .flag = &options->explain, .is_saved = true});
    command_line_option(
        line,
        (Option){
            "--checkpoint", 0, NULL,
            "Rewrite the results file after each conclusion, so that it is valid at any moment.",
            .flag = &options->checkpoint, .is_saved = true});
}

void planning_options_declare(CommandLine *line, PlanningOptions *options) {
    options->max_turns = 60;
    options->max_tokens = 1000000;
    model_options_declare(line, &options->model);
    command_line_option(line,
                        (Option){"--max-steps", 0, "N", "The most turns that the model may take.",
                                 .integer = &options->max_turns, .max = 100000, .is_saved = true});
    command_line_option(
        line, (Option){"--max-tokens", 0, "N",
                       "The most input and output tokens that the whole run may use.",
                       .integer = &options->max_tokens, .min = 1, .max = 1e12, .is_saved = true});
    command_line_option(
        line, (Option){"--no-fallback", 0, NULL,
                       "Do not let the built-in planner finish what the model leaves open.",
                       .flag = &options->no_fallback, .is_saved = true});
}

void recording_options_declare(CommandLine *line, SessionOptions *options, bool *step) {
    command_line_section(line, "The recording");
    command_line_option(line,
                        (Option){"--step", 0, NULL, "Stop before each experiment.", .flag = step});
    command_line_option(line,
                        (Option){"--run-program", 0, NULL,
                                 "Allow sonde to start the program that the recorded spec names.",
                                 .flag = &options->may_start_program});
}
