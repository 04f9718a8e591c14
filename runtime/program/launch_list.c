/* ncu prints either a kernel's demangled name or its symbol, so a report is imported twice. */
#include "runtime/program/launch_list.h"

#include <math.h>

#include "runtime/base/dynlib.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/report.h"

/* Without the C++ library, the symbol stands for the name. */
static char *demangle(const char *symbol) {
    typedef char *Demangle(const char *symbol, char *buffer, size_t *length, int *status);
    Library *library = library_open("libstdc++.so.6", &(Error){0});
    Demangle *of_library =
        library ? (Demangle *)library_function(library, "__cxa_demangle", &(Error){0}) : NULL;
    char *name =
        of_library && starts_with(symbol, "_Z") ? of_library(symbol, NULL, NULL, &(int){0}) : NULL;
    return name ? name : copy_string(symbol);
}

size_t launch_list_kernel(LaunchList *list, const char *symbol, const char *name) {
    size_t index;
    if (!name_index_find(&list->symbols, symbol, &index)) {
        index = list->kernel_count;
        name_index_set(&list->symbols, symbol, index);
        *PUSH(list->kernels, list->kernel_count) =
            (KernelName){copy_string(symbol), name ? copy_string(name) : demangle(symbol)};
    }
    return index;
}

static void add_launches(LaunchList *list, const Report *names, const Report *symbols) {
    for (size_t i = 0; i < names->launch_count; i++) {
        const KernelLaunch *launch = &names->launches[i];
        size_t kernel = launch_list_kernel(list, symbols->launches[i].kernel, launch->kernel);
        *PUSH(list->launches, list->launch_count) =
            (TimedLaunch){.kernel = kernel,
                          .blocks = fmax(0, launch->grid),
                          .threads = fmax(0, launch->block),
                          .start_ns = NAN,
                          .ns = launch->metric_count ? fmax(0, launch->metrics->value) : 0};
    }
}

bool launch_list_import(const char *ncu, const char *report, LaunchList *list, Error *error) {
    *list = (LaunchList){0};
    Report names = {0}, symbols = {0};
    const Import imports[] = {{report, PAGE_RAW, EVERY_LAUNCH, &names.text},
                              {report, PAGE_SYMBOLS, EVERY_LAUNCH, &symbols.text}};
    WantedMetrics wanted = {.id_count = 1};
    wanted_metrics_add(&wanted, DURATION_METRIC, 0);
    bool ok = ncu_import(ncu, imports, COUNT_OF(imports), error) &&
              report_parse(&wanted, &names, error) && report_parse(&wanted, &symbols, error);
    if (ok && names.launch_count != symbols.launch_count)
        ok = FAIL(error, "ncu lists %zu launches by demangled name, but %zu by mangled name",
                  names.launch_count, symbols.launch_count);
    if (ok)
        add_launches(list, &names, &symbols);
    name_index_free(&wanted.ids);
    report_free(&names);
    report_free(&symbols);
    return ok;
}

bool launches_are_alike(const TimedLaunch *a, const TimedLaunch *b) {
    return a->kernel == b->kernel && a->blocks == b->blocks && a->threads == b->threads &&
           a->shared_bytes == b->shared_bytes;
}

void launch_list_free(LaunchList *list) {
    for (size_t i = 0; i < list->kernel_count; i++) {
        free(list->kernels[i].symbol);
        free(list->kernels[i].name);
    }
    free(list->kernels);
    free(list->launches);
    name_index_free(&list->symbols);
    *list = (LaunchList){0};
}
