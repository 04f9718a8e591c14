/* The trace jumps from one followed instruction to the next, and counts the stretches between them
 * as wholes. At a branch on an unknown value it skips to where the two sides meet, forgets all that
 * either side may have written, and counts both sides as conditional. At each read of a timer it
 * keeps a copy of the counts; the timed region is the difference between two of those copies. */
#include "agent/sass/trace.h"

#include <stddef.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/worker/job.h"

enum { MAX_STEPS_TRACED = 1 << 24, MAX_TIMER_READS = 24, MAX_CALL_DEPTH = 16 };

/* How many cycles a kernel may subtract from its time as the cost of reading the timer. */
static const uint64_t TIMER_COST_CYCLES = 256;

typedef struct {
    uint32_t entered; /* times that a stretch of unfollowed instructions began here */
    uint32_t executed, disabled, conditional, taken;
    uint32_t skipped; /* times that this branch's region was skipped */
} Counts;

typedef struct {
    TimerRead timer;
    Counts *counts;
    size_t unknown_loops; /* how many had been skipped by then */
    uint64_t reading;     /* the made-up time that the read gave */
} Snapshot;

typedef struct {
    ControlFlow *flow;
    const ThreadInputs *inputs;
    Registers registers;
    Counts *counts;
    Snapshot snapshots[MAX_TIMER_READS];
    size_t snapshot_count, unknown_loops;
    size_t returns[MAX_CALL_DEPTH], call_depth;
    bool is_lost; /* it could not be followed to its end */
    bool counts_whole_kernel;
    bool wrote_cycles, knows_cycles; /* the last store to a record's `cycles`, and its number */
    uint64_t cycles;
    Trace trace;
} Tracer;

typedef enum { CONDITION_FALSE, CONDITION_TRUE, CONDITION_UNKNOWN } ConditionValue;

static ConditionValue evaluate_conditions(const Instruction *instruction,
                                          const Registers *registers) {
    ConditionValue value = CONDITION_TRUE;
    for (size_t i = 0; i < instruction->condition_count; i++) {
        Condition condition = instruction->conditions[i];
        if (!registers->is_known[condition.location])
            value = CONDITION_UNKNOWN;
        else if ((registers->values[condition.location] != 0) == condition.is_negated)
            return CONDITION_FALSE;
    }
    return value;
}

static void note_timer_read(Tracer *tracer, TimerRead timer) {
    if (tracer->snapshot_count == MAX_TIMER_READS) {
        tracer->trace.reads_timer_inside = tracer->is_lost = true;
        return;
    }
    size_t count = tracer->flow->kernel->count;
    Counts *copy = memcpy(allocate(count, sizeof *copy), tracer->counts, count * sizeof *copy);
    uint64_t reading = (tracer->snapshot_count + 1) * tracer->inputs->cycles_between_reads;
    tracer->snapshots[tracer->snapshot_count++] =
        (Snapshot){timer, copy, tracer->unknown_loops, reading};
}

/* Gives a read of the cycle counter a known result, so that what the thread makes of it is known.
 */
static void give_made_up_cycles(Tracer *tracer, const Instruction *read) {
    uint64_t reading = tracer->snapshots[tracer->snapshot_count - 1].reading;
    for (size_t i = 0; read->write_count && i < read->writes[0].count && i < 2; i++) {
        tracer->registers.values[read->writes[0].first + i] = (uint32_t)(reading >> 32 * i);
        tracer->registers.is_known[read->writes[0].first + i] = true;
    }
}

/* Returns false if either register is not known. */
static bool read_pair(const Registers *registers, size_t low, uint64_t *value) {
    *value = (uint64_t)registers->values[low + 1] << 32 | registers->values[low];
    return registers->is_known[low] && registers->is_known[low + 1];
}

/* Returns false if the address is not known. */
static bool address_of(const Tracer *tracer, const Instruction *store, uint64_t *address) {
    enum { OFFSET_BIT = 40, OFFSET_BITS = 24, FIRST_WITH_DESCRIPTORS = 80 };
    const Kernel *kernel = tracer->flow->kernel;
    Location base = slot_location(kernel, store, SLOT_A);
    /* Where later architectures have a descriptor, sm_75 may have the address itself. */
    if (kernel->architecture < FIRST_WITH_DESCRIPTORS && store->opcode->slots[SLOT_C].is_uniform) {
        if (base != LOCATION_ZERO)
            return false;
        base = slot_location(kernel, store, SLOT_C);
    }
    /* A generic store keeps its offset elsewhere, and may add a uniform register to it. */
    if (!name_matches(store->name, "STG|ATOMG|RED|REDG") || name_has_modifier(store->name, "256") ||
        base == LOCATION_ZERO || !read_pair(&tracer->registers, base, address))
        return false;
    uint64_t offset = encoding_bits(store->encoding, OFFSET_BIT, OFFSET_BITS);
    if (offset >> (OFFSET_BITS - 1))
        offset -= UINT64_C(1) << OFFSET_BITS;
    *address += offset;
    return true;
}

/* Notes what a store or an atomic does to the `value` and the `cycles` of a record. */
static void note_store(Tracer *tracer, const Instruction *store, bool is_certain) {
    const Registers *registers = &tracer->registers;
    uint64_t address;
    if (!address_of(tracer, store, &address)) {
        tracer->knows_cycles = false; /* it may have gone to a record */
        return;
    }
    if (address - TRACED_RECORDS >= MAX_RECORDS * sizeof(Record))
        return;
    size_t first = (address - TRACED_RECORDS) % sizeof(Record),
           bytes = (size_t)instruction_bytes(store->name), cycles = offsetof(Record, cycles);
    Location data = slot_location(tracer->flow->kernel, store, SLOT_B);
    bool is_plain = name_has_mnemonic(store->name, "STG"), is_zero = data == LOCATION_ZERO;
    if (is_plain && first == offsetof(Record, value))
        tracer->trace.value_is_known = is_zero || registers->is_known[data];
    if (first >= cycles + sizeof(uint64_t) || first + bytes <= cycles)
        return;
    tracer->wrote_cycles = true;
    tracer->knows_cycles = false;
    bool is_whole = first <= cycles && first + bytes >= cycles + sizeof(uint64_t);
    if (!is_plain || !is_certain || !is_whole || is_zero)
        return;
    size_t low = data + (cycles - first) / sizeof(uint32_t);
    tracer->knows_cycles = read_pair(registers, low, &tracer->cycles);
}

static size_t return_from_call(Tracer *tracer) {
    if (tracer->call_depth)
        return tracer->returns[--tracer->call_depth];
    tracer->is_lost = true;
    return tracer->flow->kernel->count;
}

/* A stop of the timer may hang on a value that is unknown but always true, such as the count that a
 * barrier gives. So a read of a timer in the region counts as made. */
static size_t skip_region(Tracer *tracer, size_t branch) {
    const Kernel *kernel = tracer->flow->kernel;
    const BranchRegion *region = control_flow_region(tracer->flow, branch);
    size_t timer_reads = 0;
    tracer->counts[branch].skipped++;
    tracer->unknown_loops += region->has_loop;
    tracer->trace.steps += region->count;
    for (size_t i = 0; i < region->count; i++) {
        const Instruction *instruction = &kernel->instructions[region->instructions[i]];
        registers_forget(&tracer->registers, instruction);
        if (tracer->knows_cycles && instruction_may_write_global(instruction->name))
            tracer->knows_cycles = false;
        if (instruction->timer != TIMER_READ_NONE && !region->has_loop)
            note_timer_read(tracer, instruction->timer);
        timer_reads += instruction->timer != TIMER_READ_NONE;
    }
    if (region->has_loop && timer_reads) {
        tracer->is_lost = true;
        const Instruction *instruction = &kernel->instructions[branch];
        /* Otherwise the region holds a whole timed loop, which may or may not be entered. */
        if (instruction->flow == FLOW_BRANCH &&
            (instruction->target <= branch || tracer->snapshot_count))
            tracer->trace.reads_timer_inside = true;
    }
    return region->join == kernel->count && region->returns ? return_from_call(tracer)
                                                            : region->join;
}

static size_t take_branch(Tracer *tracer, size_t index) {
    const Kernel *kernel = tracer->flow->kernel;
    const Instruction *instruction = &kernel->instructions[index];
    tracer->counts[index].taken++;
    if (instruction->flow == FLOW_RETURN)
        return return_from_call(tracer);
    bool is_call = tracer->flow->is_subroutine_call[index];
    if (instruction->flow == FLOW_INDIRECT || (is_call && tracer->call_depth == MAX_CALL_DEPTH))
        tracer->is_lost = true;
    if (instruction->flow == FLOW_EXIT || tracer->is_lost)
        return kernel->count;
    if (is_call)
        tracer->returns[tracer->call_depth++] = index + 1;
    return instruction->target;
}

/* Gives the index of the instruction that comes next. */
static size_t step(Tracer *tracer, size_t index) {
    const Instruction *instruction = &tracer->flow->kernel->instructions[index];
    Counts *counts = &tracer->counts[index];
    ConditionValue condition = evaluate_conditions(instruction, &tracer->registers);
    if (instruction->flow != FLOW_NEXT) {
        if (condition == CONDITION_UNKNOWN)
            return skip_region(tracer, index);
        counts->executed++;
        return condition == CONDITION_TRUE ? take_branch(tracer, index) : index + 1;
    }
    if (condition == CONDITION_FALSE) {
        counts->disabled++;
        return index + 1;
    }
    if (instruction->timer != TIMER_READ_NONE)
        note_timer_read(tracer, instruction->timer);
    else if (condition == CONDITION_UNKNOWN)
        counts->conditional++;
    else
        counts->executed++;
    bool watches_records = tracer->flow->follows_stores;
    if (watches_records && instruction_may_write_global(instruction->name))
        note_store(tracer, instruction, condition == CONDITION_TRUE);
    if (condition == CONDITION_UNKNOWN)
        registers_forget(&tracer->registers, instruction);
    else if (watches_records && instruction->timer == TIMER_READ_CYCLES && !tracer->is_lost)
        give_made_up_cycles(tracer, instruction);
    else
        operation_execute(&tracer->flow->operations[index], instruction, tracer->inputs,
                          &tracer->registers);
    return index + 1;
}

static void run(Tracer *tracer) {
    const ControlFlow *flow = tracer->flow;
    size_t end = flow->kernel->count;
    for (size_t index = 0; index < end && !tracer->is_lost;) {
        tracer->counts[index].entered++;
        index = flow->next_followed[index];
        if (index < end)
            index = step(tracer, index);
        if (++tracer->trace.steps > MAX_STEPS_TRACED)
            tracer->is_lost = true;
    }
}

/* What each instruction did between two sets of counts. `before` may be NULL for the beginning. */
static Tally *tally_between(ControlFlow *flow, const Counts *before, const Counts *after) {
    size_t count = flow->kernel->count;
    Tally *tallies = allocate(count, sizeof *tallies);
    double passing = 0;
    for (size_t i = 0; i < count; i++) {
        Counts from = before ? before[i] : (Counts){0};
        passing += after[i].entered - from.entered;
        if (flow->next_followed[i] != i) {
            tallies[i].executed = passing;
            continue;
        }
        passing = 0;
        tallies[i].executed = after[i].executed - from.executed;
        tallies[i].disabled = after[i].disabled - from.disabled;
        tallies[i].conditional += after[i].conditional - from.conditional;
        tallies[i].taken = after[i].taken - from.taken;
        uint32_t skips = after[i].skipped - from.skipped;
        const BranchRegion *region = skips ? control_flow_region(flow, i) : NULL;
        for (size_t j = 0; region && j < region->count; j++)
            tallies[region->instructions[j]].conditional += skips;
    }
    return tallies;
}

static const Snapshot *last_read_of(const Tracer *tracer, TimerRead timer) {
    for (size_t i = tracer->snapshot_count; i-- > 0;)
        if (tracer->snapshots[i].timer == timer)
            return &tracer->snapshots[i];
    return NULL;
}

/* SondeTimer starts by reading the nanoseconds and then the cycles, and a kernel may use it several
 * times, first to warm up. Without that pattern, the first read of the same timer is the start. */
static const Snapshot *start_for(const Tracer *tracer, const Snapshot *stop) {
    const Snapshot *start = NULL;
    for (const Snapshot *read = tracer->snapshots; read < stop; read++) {
        bool follows_nanoseconds =
            read > tracer->snapshots && read[-1].timer == TIMER_READ_NANOSECONDS;
        if (read->timer == stop->timer &&
            (!start || (follows_nanoseconds && stop->timer == TIMER_READ_CYCLES)))
            start = read;
    }
    return start;
}

static void find_timed_region(Tracer *tracer) {
    Trace *trace = &tracer->trace;
    const Snapshot *stop = last_read_of(tracer, TIMER_READ_CYCLES);
    if (!stop)
        stop = last_read_of(tracer, TIMER_READ_NANOSECONDS);
    const Snapshot *start = stop && !tracer->is_lost ? start_for(tracer, stop) : NULL;
    trace->tallies = tally_between(tracer->flow, NULL, tracer->counts);
    if (tracer->wrote_cycles)
        trace->cycles = CYCLES_FROM_ELSEWHERE;
    trace->is_exact = !tracer->is_lost && !tracer->unknown_loops;
    if (!start)
        return;
    trace->reads_timer_inside = stop - start > 1;
    if (tracer->knows_cycles &&
        stop->reading - start->reading - tracer->cycles <= TIMER_COST_CYCLES)
        trace->cycles = CYCLES_FROM_TIMER;
    if (tracer->counts_whole_kernel)
        return;
    free(trace->tallies);
    trace->tallies = tally_between(tracer->flow, start->counts, stop->counts);
    trace->is_timed = true;
    trace->is_exact = start->unknown_loops == stop->unknown_loops;
}

Trace trace_thread(ControlFlow *flow, const ThreadInputs *inputs, bool counts_whole_kernel) {
    Tracer tracer = {.flow = flow,
                     .counts_whole_kernel = counts_whole_kernel,
                     .inputs = inputs,
                     .registers = registers_unknown(),
                     .counts = allocate(flow->kernel->count, sizeof(Counts))};
    run(&tracer);
    find_timed_region(&tracer);
    for (size_t i = 0; i < tracer.snapshot_count; i++)
        free(tracer.snapshots[i].counts);
    free(tracer.counts);
    return tracer.trace;
}

void trace_free(Trace *trace) {
    free(trace->tallies);
    trace->tallies = NULL;
}
