/* Sorts the runs that had a peer by their host, and lays each host's runs out in a square. If two
 * runs have the same pair, the one that was named later is shown. */
#include "agent/report/peer_matrix.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "runtime/base/memory.h"

typedef struct {
    const char *host;
    const PastRun *cells[MAX_PAIRED_GPUS][MAX_PAIRED_GPUS]; /* by --device, and then by --peer */
    size_t size;
} PeerMatrix;

static const char *host_of(const PastRun *run) { return run->host ? run->host : "an unnamed host"; }

static bool fits_matrix(double index) { return index >= 0 && index < MAX_PAIRED_GPUS; }

static int by_host(const void *first, const void *second) {
    const PastRun *a = *(const PastRun *const *)first, *b = *(const PastRun *const *)second;
    int order = strcmp(host_of(a), host_of(b));
    return order ? order : (a > b) - (a < b);
}

static void print_matrix(FILE *stream, const PeerMatrix *matrix, const Criteria *quantity) {
    say(stream, "", "%s on %s, in %s. Each row is a --device, and each column a --peer.",
        quantity->id, matrix->host, quantity->unit->name);
    fprintf(stream, "%4s", "");
    for (size_t peer = 0; peer < matrix->size; peer++)
        fprintf(stream, " %8zu", peer);
    for (size_t device = 0; device < matrix->size; device++) {
        fprintf(stream, "\n%4zu", device);
        for (size_t peer = 0; peer < matrix->size; peer++) {
            const PastRun *run = matrix->cells[device][peer];
            double value = run ? values_get(&run->values, quantity->id) : (double)NAN;
            fprintf(stream, " %8s",
                    isnan(value) ? "-" : figure_of(round_significant(value, 4)).text);
        }
    }
    fputs("\n\n", stream);
}

void peer_matrices_print(FILE *stream, const PastRuns *runs) {
    const PastRun **paired = allocate(runs->count, sizeof *paired);
    size_t count = 0;
    for (const PastRun *run = runs->items; run < runs->items + runs->count; run++)
        if (fits_matrix(run->index) && fits_matrix(run->peer))
            paired[count++] = run;
    if (count)
        qsort(paired, count, sizeof *paired, by_host);
    for (size_t next = 0; next < count;) {
        PeerMatrix matrix = {.host = host_of(paired[next])};
        for (; next < count && strings_equal(host_of(paired[next]), matrix.host); next++) {
            const PastRun *run = paired[next];
            matrix.cells[(size_t)run->index][(size_t)run->peer] = run;
            matrix.size = (size_t)fmax((double)matrix.size, 1 + fmax(run->index, run->peer));
        }
        for (size_t i = 0; i < runs->quantity_count; i++)
            if (starts_with(runs->quantities[i].id, "peer_"))
                print_matrix(stream, &matrix, &runs->quantities[i]);
    }
    free(paired);
}
