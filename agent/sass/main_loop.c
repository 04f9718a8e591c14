/* A loop is a backward branch that was taken. Its longest chain of dependencies is found by going
 * through its body twice, so that what one trip hands to the next is seen too. */
#include "agent/sass/main_loop.h"

#include "runtime/base/memory.h"

/* Memory is one more location, so that a load waits for the store before it. */
enum { LOCATION_MEMORY = LOCATION_COUNT, NO_STEP = 0 };

static double issued(const Tally *tally) {
    return tally->executed + tally->disabled + tally->conditional;
}

/* A loop's closing branch may be left out in its last trip, and a part may be skipped now and then.
 */
static bool runs_in_most_trips(const Tally *tally, double trips) {
    return issued(tally) >= 0.9 * trips && issued(tally) > 0;
}

static double work_between(const Trace *trace, size_t first, size_t last, double trips) {
    double work = 0;
    for (size_t i = first; i <= last; i++)
        work += runs_in_most_trips(&trace->tallies[i], trips) ? trips : 0;
    return work;
}

typedef struct {
    size_t first, last;
    double trips, work;
} Candidate;

static bool runs_products(const Kernel *kernel, const Trace *trace, size_t first, size_t last) {
    for (size_t i = first; i <= last; i++)
        if (kernel->instructions[i].kind == KIND_MATRIX && issued(&trace->tallies[i]) > 0)
            return true;
    return false;
}

/* Where a trace cannot count the trips of a loop of matrix products, a loop that only prepares
 * their operands would seem the busier one. */
static Candidate busiest_loop(const Kernel *kernel, const Trace *trace) {
    bool needs_products = !trace->is_exact && runs_products(kernel, trace, 0, kernel->count - 1);
    Candidate best = {0, kernel->count - 1, 1, work_between(trace, 0, kernel->count - 1, 1)};
    for (size_t i = 0; i < kernel->count; i++) {
        const Instruction *instruction = &kernel->instructions[i];
        const Tally *tally = &trace->tallies[i];
        if (instruction->flow != FLOW_BRANCH || instruction->target > i ||
            tally->taken + tally->conditional == 0)
            continue;
        double trips = issued(&trace->tallies[instruction->target]);
        if (trips > issued(tally) + 1)
            trips = issued(tally); /* an inner loop begins at the same place */
        double work = work_between(trace, instruction->target, i, trips);
        if (work > best.work &&
            (!needs_products || runs_products(kernel, trace, instruction->target, i)))
            best = (Candidate){instruction->target, i, trips, work};
    }
    return best;
}

/* Rough latencies, which only have to tell a chain of loads from the additions beside it. */
static double weight_of(InstructionKind kind) {
    if (kind == KIND_SLOW || kind == KIND_MATRIX || kind_accesses_memory(kind))
        return 30;
    return kind == KIND_ARITHMETIC || kind == KIND_UNIFORM ? 4 : 0;
}

/* One instruction in one of the two trips. Steps count from 1. */
typedef struct {
    double depth;
    size_t waits_for;
} ChainStep;

typedef struct {
    ChainStep *steps;
    size_t last_writer[LOCATION_COUNT + 1];
} Chains;

static void wait_for(Chains *chains, size_t step, size_t location) {
    size_t writer = chains->last_writer[location];
    if (chains->steps[writer].depth > chains->steps[chains->steps[step].waits_for].depth)
        chains->steps[step].waits_for = writer;
}

static void add_step(Chains *chains, size_t step, const Instruction *instruction) {
    bool accesses_memory = kind_accesses_memory(instruction->kind);
    bool is_store = accesses_memory && !instruction->write_count;
    for (size_t i = 0; i < instruction->read_count; i++)
        wait_for(chains, step, instruction->reads[i].first);
    if (accesses_memory && !is_store)
        wait_for(chains, step, LOCATION_MEMORY);
    chains->steps[step].depth =
        chains->steps[chains->steps[step].waits_for].depth + weight_of(instruction->kind);
    for (const Span *span = instruction->writes;
         span < instruction->writes + instruction->write_count; span++)
        for (size_t i = 0; i < span->count; i++)
            chains->last_writer[span->first + i] = step;
    if (is_store)
        chains->last_writer[LOCATION_MEMORY] = step;
}

static void mark_longest_chain(const Kernel *kernel, const Trace *trace, MainLoop *loop) {
    size_t total = (loop->trips > 1 ? 2 : 1) * loop->count, deepest = NO_STEP;
    size_t before_last_trip = total - loop->count;
    Chains chains = {.steps = allocate(total + 1, sizeof(ChainStep))};
    for (size_t step = 1; step <= total; step++) {
        size_t index = loop->body[(step - 1) % loop->count];
        if (trace->tallies[index].disabled < issued(&trace->tallies[index]))
            add_step(&chains, step, &kernel->instructions[index]);
        if (step > before_last_trip && chains.steps[step].depth > chains.steps[deepest].depth)
            deepest = step;
    }
    /* The chain may end in the middle of a trip, so it is followed back for one whole trip. */
    for (size_t step = deepest; step != NO_STEP && step + loop->count > deepest;
         step = chains.steps[step].waits_for)
        loop->is_in_chain[(step - 1) % loop->count] = true;
    free(chains.steps);
}

MainLoop main_loop_of(const Kernel *kernel, const Trace *trace) {
    Candidate best = busiest_loop(kernel, trace);
    MainLoop loop = {.trips = best.trips};
    for (size_t i = best.first; i <= best.last; i++)
        if (runs_in_most_trips(&trace->tallies[i], best.trips))
            *PUSH(loop.body, loop.count) = i;
    loop.is_in_chain = allocate(loop.count, sizeof *loop.is_in_chain);
    mark_longest_chain(kernel, trace, &loop);
    return loop;
}

void main_loop_free(MainLoop *loop) {
    free(loop->body);
    free(loop->is_in_chain);
    *loop = (MainLoop){0};
}
