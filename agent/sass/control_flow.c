/* A backward liveness analysis finds the instructions that branches depend on. In a probe these are
 * a few for each trip of the loop, so following only them is what makes tracing quick. */
#include "agent/sass/control_flow.h"

#include <string.h>

#include "runtime/base/memory.h"

typedef struct {
    uint64_t words[(LOCATION_COUNT + 63) / 64];
} LocationSet;

static void set_add(LocationSet *set, size_t location) {
    set->words[location / 64] |= UINT64_C(1) << location % 64;
}

static void set_remove(LocationSet *set, size_t location) {
    set->words[location / 64] &= ~(UINT64_C(1) << location % 64);
}

static bool set_has(const LocationSet *set, size_t location) {
    return set->words[location / 64] >> location % 64 & 1;
}

static void set_merge(LocationSet *set, const LocationSet *other) {
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= other->words[i];
}

/* The instructions that can follow one within its own function; the kernel's length stands for the
 * function's end. Gives how many there are. */
static size_t successors(const ControlFlow *flow, size_t index, size_t next[2]) {
    const Instruction *instruction = &flow->kernel->instructions[index];
    size_t count = 0;
    if (instruction->flow == FLOW_NEXT || instruction->condition_count ||
        flow->is_subroutine_call[index])
        next[count++] = index + 1;
    if (instruction->flow == FLOW_NEXT || flow->is_subroutine_call[index])
        return count;
    bool has_target = instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_CALL;
    next[count++] = has_target ? instruction->target : flow->kernel->count;
    return count;
}

/* Marks all that can be reached from `start` without passing an instruction that is marked already.
 * `marks` has a place for the function's end too. */
static void mark_reachable(const ControlFlow *flow, size_t start, bool enters_calls, bool marks[]) {
    size_t end = flow->kernel->count, depth = 0;
    size_t *stack = allocate(2 * end + 1, sizeof *stack);
    stack[depth++] = start;
    while (depth) {
        size_t index = stack[--depth];
        bool was_marked = marks[index];
        marks[index] = true;
        if (was_marked || index == end)
            continue;
        if (enters_calls && flow->is_subroutine_call[index])
            stack[depth++] = flow->kernel->instructions[index].target;
        depth += successors(flow, index, &stack[depth]);
    }
    free(stack);
}

static bool any_returns(const Kernel *kernel, const bool marks[]) {
    for (size_t i = 0; i < kernel->count; i++)
        if (marks[i] && kernel->instructions[i].flow == FLOW_RETURN)
            return true;
    return false;
}

/* A loop that is too long for one conditional branch ends in a conditional call, which leaves the
 * loop and never returns, and a branch back to its start. */
static bool is_subroutine_call(const Kernel *kernel, size_t index) {
    const Instruction *call = &kernel->instructions[index];
    if (call->flow != FLOW_CALL)
        return false;
    bool precedes_branch_back =
        index + 1 < kernel->count && call[1].flow == FLOW_BRANCH && call[1].target < index;
    return !(call->condition_count && precedes_branch_back);
}

typedef struct {
    ControlFlow *flow;
    LocationSet *needed;     /* before each instruction */
    LocationSet after_calls; /* what is needed once any subroutine has returned */
    bool *is_followed, *is_decoded;
} Liveness;

static LocationSet needed_after(Liveness *liveness, size_t index) {
    const ControlFlow *flow = liveness->flow;
    const Instruction *instruction = &flow->kernel->instructions[index];
    LocationSet needed = {0};
    size_t next[2];
    for (size_t i = successors(flow, index, next); i-- > 0;)
        set_merge(&needed, &liveness->needed[next[i]]);
    if (flow->is_subroutine_call[index]) {
        set_merge(&liveness->after_calls, &needed);
        set_merge(&needed, &liveness->needed[instruction->target]);
    }
    if (instruction->flow == FLOW_RETURN)
        set_merge(&needed, &liveness->after_calls);
    return needed;
}

/* Takes the instruction's results out of the set, unless it is conditional and may leave the old
 * values. True if any of them was there. */
static bool supplies(const Instruction *instruction, LocationSet *needed) {
    bool is_needed = false;
    for (const Span *span = instruction->writes;
         span < instruction->writes + instruction->write_count; span++) {
        for (size_t location = span->first; location < (size_t)span->first + span->count;
             location++) {
            is_needed = is_needed || set_has(needed, location);
            if (!instruction->condition_count)
                set_remove(needed, location);
        }
    }
    return is_needed;
}

static void need_sources(Liveness *liveness, size_t index, LocationSet *needed) {
    ControlFlow *flow = liveness->flow;
    if (!liveness->is_decoded[index])
        flow->operations[index] =
            operation_decode(flow->kernel, &flow->kernel->instructions[index]);
    liveness->is_decoded[index] = true;
    Location sources[MAX_OPERATION_SOURCES];
    for (size_t i = operation_sources(&flow->operations[index], sources); i-- > 0;)
        set_add(needed, sources[i]);
}

/* True if more is needed before the instruction than was known. */
static bool update(Liveness *liveness, size_t index) {
    const Instruction *instruction = &liveness->flow->kernel->instructions[index];
    LocationSet needed = needed_after(liveness, index);
    bool is_needed = supplies(instruction, &needed);
    if (is_needed)
        need_sources(liveness, index, &needed);
    for (size_t i = 0; i < instruction->condition_count; i++)
        set_add(&needed, instruction->conditions[i].location);
    bool is_store =
        liveness->flow->follows_stores && instruction_may_write_global(instruction->name);
    for (size_t i = 0; is_store && i < instruction->read_count; i++) {
        /* A source is up to four registers wide. */
        for (unsigned word = 0; word < 4; word++)
            set_add(&needed, instruction->reads[i].first + word);
    }
    liveness->is_followed[index] = is_needed || is_store || instruction->condition_count ||
                                   instruction->flow != FLOW_NEXT ||
                                   instruction->timer != TIMER_READ_NONE;
    bool has_grown = memcmp(&needed, &liveness->needed[index], sizeof needed) != 0;
    liveness->needed[index] = needed;
    return has_grown;
}

ControlFlow control_flow_of(const Kernel *kernel, bool follows_stores) {
    size_t count = kernel->count;
    ControlFlow flow = {.kernel = kernel,
                        .follows_stores = follows_stores,
                        .is_subroutine_call = allocate(count, sizeof(bool)),
                        .operations = allocate(count, sizeof(Operation)),
                        .next_followed = allocate(count + 1, sizeof(size_t)),
                        .regions = allocate(count, sizeof(BranchRegion *))};
    for (size_t i = 0; i < count; i++)
        flow.is_subroutine_call[i] = is_subroutine_call(kernel, i);
    Liveness liveness = {.flow = &flow,
                         .needed = allocate(count + 1, sizeof(LocationSet)),
                         .is_followed = allocate(count, sizeof(bool)),
                         .is_decoded = allocate(count, sizeof(bool))};
    for (bool has_grown = true; has_grown;) {
        LocationSet after_calls = liveness.after_calls;
        has_grown = false;
        for (size_t i = count; i-- > 0;)
            has_grown = update(&liveness, i) || has_grown;
        has_grown =
            has_grown || memcmp(&after_calls, &liveness.after_calls, sizeof after_calls) != 0;
    }
    flow.next_followed[count] = count;
    for (size_t i = count; i-- > 0;)
        flow.next_followed[i] = liveness.is_followed[i] ? i : flow.next_followed[i + 1];
    free(liveness.needed);
    free(liveness.is_followed);
    free(liveness.is_decoded);
    return flow;
}

/* Writes a shortest path from the branch to the function's end into `path`, and gives its length,
 * or 0 if there is none. */
static size_t path_to_end(const ControlFlow *flow, size_t branch, size_t path[]) {
    size_t end = flow->kernel->count, head = 0, tail = 0, length = 0;
    size_t *queue = allocate(end + 1, sizeof *queue),
           *came_from = allocate(end + 1, sizeof *came_from);
    size_t *steps = allocate(end + 1, sizeof *steps); /* 0 for an instruction not yet reached */
    queue[tail++] = branch;
    steps[branch] = 1;
    while (head < tail && !steps[end]) {
        size_t index = queue[head++], next[2];
        for (size_t i = successors(flow, index, next); i-- > 0;) {
            if (steps[next[i]])
                continue;
            steps[next[i]] = steps[index] + 1;
            came_from[next[i]] = index;
            queue[tail++] = next[i];
        }
    }
    length = steps[end];
    for (size_t i = length, index = end; i-- > 0; index = came_from[index])
        path[i] = index;
    free(queue);
    free(came_from);
    free(steps);
    return length;
}

/* The first instruction that every path from the branch passes. It lies on any one path to the end,
 * at the first place that no detour from an earlier place leads past. */
static size_t find_join(const ControlFlow *flow, size_t branch) {
    size_t end = flow->kernel->count, farthest = 0, place = 0;
    size_t *path = allocate(end + 1, sizeof *path), *stack = allocate(2 * end + 2, sizeof *stack);
    size_t *place_of = allocate(end + 1, sizeof *place_of); /* on the path, counting from 1 */
    bool *is_seen = allocate(end + 1, sizeof *is_seen);
    size_t length = path_to_end(flow, branch, path);
    for (size_t i = 0; i < length; i++)
        place_of[path[i]] = i + 1;
    while (place + 1 < length && (place == 0 || farthest > place + 1)) {
        size_t depth = successors(flow, path[place++], stack);
        while (depth) {
            size_t index = stack[--depth];
            if (place_of[index] > farthest)
                farthest = place_of[index];
            if (!place_of[index] && !is_seen[index])
                depth += successors(flow, index, &stack[depth]);
            is_seen[index] = true;
        }
    }
    size_t join = length ? path[place] : end;
    free(path);
    free(stack);
    free(place_of);
    free(is_seen);
    return join;
}

static BranchRegion *find_region(const ControlFlow *flow, size_t branch) {
    const Kernel *kernel = flow->kernel;
    BranchRegion *region = NEW(BranchRegion);
    region->join = find_join(flow, branch);
    bool *marks = allocate(kernel->count + 1, sizeof *marks);
    marks[region->join] = true;
    mark_reachable(flow, branch, false, marks);
    marks[region->join] = false;
    region->returns = any_returns(kernel, marks);
    memset(marks, 0, kernel->count * sizeof *marks);
    marks[region->join] = true;
    mark_reachable(flow, branch, true, marks);
    marks[region->join] = false;
    for (size_t i = 0; i < kernel->count; i++) {
        const Instruction *instruction = &kernel->instructions[i];
        if (!marks[i])
            continue;
        *PUSH(region->instructions, region->count) = i;
        bool goes_back = instruction->flow == FLOW_BRANCH && instruction->target <= i &&
                         marks[instruction->target];
        region->has_loop = region->has_loop || goes_back || instruction->flow == FLOW_INDIRECT;
    }
    free(marks);
    return region;
}

const BranchRegion *control_flow_region(ControlFlow *flow, size_t branch) {
    if (!flow->regions[branch])
        flow->regions[branch] = find_region(flow, branch);
    return flow->regions[branch];
}

void control_flow_free(ControlFlow *flow) {
    for (size_t i = 0; flow->regions && i < flow->kernel->count; i++) {
        if (flow->regions[i])
            free(flow->regions[i]->instructions);
        free(flow->regions[i]);
    }
    free(flow->regions);
    free(flow->is_subroutine_call);
    free(flow->operations);
    free(flow->next_followed);
    *flow = (ControlFlow){0};
}
