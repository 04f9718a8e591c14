/* Opens the GPU just as a run would, and reports each part on the way. */
#include <math.h>

#include "agent/commands/commands.h"
#include "agent/common/terminal.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/ncu.h"
#include "runtime/worker/client.h"

static const char GET_DRIVER[] = "Install NVIDIA's driver (Ubuntu: sudo ubuntu-drivers install; "
                                 "Debian: sudo apt install nvidia-driver) and "
                                 "reboot. Start a container with --gpus all.";
static const char GET_GPU[] =
    "Check that nvidia-smi lists the card, that CUDA_VISIBLE_DEVICES does not hide it, and that no "
    "other process "
    "holds it in exclusive mode. On a cluster, ask the scheduler for a GPU.";
static const char GET_NVRTC[] = "Install the CUDA toolkit 12 or 13, no newer than the driver; or "
                                "run 'make setup' in sonde's source folder, and install again. "
                                "SONDE_NVRTC=/path/to/libnvrtc.so.12 names a copy that you have, "
                                "such as PyTorch's or the one from "
                                "'pip install nvidia-cuda-nvrtc-cu12'.";
static const char WITHOUT_A_GPU[] =
    "--worker 'ssh HOST sonde worker' measures another machine's GPU. plan, diagnose, diff and "
    "compare need none, and neither does replay: try it on examples/h100, which an installed copy "
    "has under share/doc/sonde.";

static void report(const char *part, const char *state, const char *detail, const char *cure) {
    char *label = format_string("%-7s %-8s ", part, state);
    print_wrapped(stdout, label, detail);
    if (cure)
        print_wrapped(stdout, "                 ", cure);
    free(label);
}

static void report_driver(Fields found, const char *missing, const Error *error) {
    if (strings_equal(missing, "driver")) {
        report("driver", "missing", error->message, GET_DRIVER);
        return;
    }
    int version = (int)field_integer_or(found, "driver_version", 0, INT32_MAX, 0);
    char *detail = format_string("CUDA %d.%d", version / 1000, version % 1000 / 10);
    report("driver", "ok", detail, NULL);
    free(detail);
}

static void report_gpu(Fields found, const char *missing, const Error *error) {
    const char *name = field_string_or((Fields){field(found, "claims"), found.error}, "name",
                                       "a GPU that gives no name");
    if (strings_equal(missing, "driver"))
        report("gpu", "unknown", "there is no driver to ask", NULL);
    else if (strings_equal(missing, "gpu"))
        report("gpu", "missing", error->message, GET_GPU);
    else
        report("gpu", "ok", field(found, "claims") ? name : "present", NULL);
}

static void report_nvrtc(Fields found, const char *missing, const Error *error) {
    if (strings_equal(missing, "nvrtc") || !field(found, "nvrtc")) {
        report("nvrtc", "missing", field_string_or(found, "nvrtc_error", error->message),
               GET_NVRTC);
        return;
    }
    Text detail = {0};
    text_add(&detail, "%s", field_string(found, "nvrtc"));
    if (!missing)
        text_add(&detail, "; the GPU takes its %s for sm_%.0f", field_string(found, "code"),
                 field_number(found, "architecture"));
    report("nvrtc", "ok", detail.data, NULL);
    text_free(&detail);
}

static void report_optional(Fields found, bool ready) {
    if (ready && field(found, "nvml"))
        report("nvml", "ok", "a second source of claims", NULL);
    else if (ready)
        report("nvml", "missing", "optional; libnvidia-ml.so.1 comes with the driver", NULL);
    bool has_ncu = field_flag(found, "ncu");
    report("ncu", has_ncu ? "ok" : "missing", has_ncu ? "for counters" : "optional; for counters",
           has_ncu ? NULL : ncu_cure(NCU_MISSING));
}

ExitStatus command_doctor(Options *options) {
    Worker *worker = worker_for(options);
    Error error = {0};
    bool ready = worker_start(worker, NULL, INFINITY, &error);
    Error ignored = {0};
    Fields found = {worker_description(worker), &ignored};
    const char *missing = field_string_or(found, "missing", NULL);
    if (ready || missing) {
        report_driver(found, missing, &error);
        report_gpu(found, missing, &error);
        report_nvrtc(found, missing, &error);
        report_optional(found, ready);
    } else {
        report("worker", "broken", error.message, NULL);
    }
    printf(ready ? "\nsonde can measure %s.\n" : "\nsonde cannot measure %s yet.\n",
           options->worker ? "through that worker" : "on this machine");
    if (!ready && !options->worker)
        print_wrapped(stdout, "", WITHOUT_A_GPU);
    worker_free(worker);
    return ready ? EXIT_ANSWERED : EXIT_NO_GPU;
}
