/* An unrolled loop repeats a short pattern of names, with other registers each time. The listing
 * shows the first occurrence of each such pattern, and how often it follows itself. */
#include "agent/sass/listing.h"

#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/string_list.h"

enum { LONGEST_PATTERN = 16, MOST_LINES = 32 };

static void add_location(Text *text, Location location) {
    if (location >= FIRST_UNIFORM_PREDICATE)
        text_add(text, "UP%d", location - FIRST_UNIFORM_PREDICATE);
    else if (location >= FIRST_PREDICATE)
        text_add(text, "P%d", location - FIRST_PREDICATE);
    else if (location >= FIRST_UNIFORM_REGISTER)
        text_add(text, "UR%d", location - FIRST_UNIFORM_REGISTER);
    else
        text_add(text, "R%d", location);
}

static void add_spans(Text *text, const char *lead, const Span spans[], size_t count) {
    for (size_t i = 0; i < count; i++) {
        text_add(text, "%s", i ? ", " : lead);
        add_location(text, spans[i].first);
    }
}

static void add_instruction(Text *text, const Instruction *instruction, const Tally *tally) {
    text_add(text, "%s", instruction->name);
    add_spans(text, " ", instruction->writes, instruction->write_count);
    add_spans(text, instruction->write_count ? " <- " : " ", instruction->reads,
              instruction->read_count);
    if (instruction->timer != TIMER_READ_NONE)
        text_add(text, " (reads a timer)");
    else if (tally->conditional > tally->executed)
        text_add(text, " (depends on data)");
    else if (tally->disabled > tally->executed)
        text_add(text, " (predicate is false)");
}

static size_t name_at(const Kernel *kernel, const MainLoop *loop, size_t position) {
    return kernel->instructions[loop->body[position]].name_index;
}

typedef struct {
    size_t length, repeats;
} Pattern;

/* The pattern from this position on that covers the most instructions. */
static Pattern pattern_at(const Kernel *kernel, const MainLoop *loop, size_t position) {
    Pattern best = {1, 1};
    for (size_t length = 1; length <= LONGEST_PATTERN; length++) {
        /* A multiple of the best length would cover no more than that does. */
        if (best.repeats * best.length >= 2 * LONGEST_PATTERN && length % best.length == 0)
            continue;
        size_t end = position + length;
        while (end < loop->count &&
               name_at(kernel, loop, end) == name_at(kernel, loop, end - length))
            end++;
        size_t repeats = (end - position) / length;
        if (repeats > 2 && repeats * length > best.repeats * best.length)
            best = (Pattern){length, repeats};
    }
    return best;
}

typedef struct {
    size_t position;
    Pattern pattern;
    bool is_shown;
} Group;

typedef struct {
    Group *items;
    size_t count;
} Groups;

static Groups groups_of(const Kernel *kernel, const MainLoop *loop) {
    Groups groups = {0};
    for (size_t position = 0; position < loop->count;) {
        Pattern pattern = pattern_at(kernel, loop, position);
        *PUSH(groups.items, groups.count) = (Group){position, pattern, false};
        position += pattern.length * pattern.repeats;
    }
    return groups;
}

static bool is_costly(InstructionKind kind) {
    return kind != KIND_ARITHMETIC && kind != KIND_UNIFORM && kind != KIND_BRANCH &&
           kind != KIND_FILLER;
}

/* Adds the group's costly instructions to `seen`, and returns whether any of them was new. */
static bool has_new_costly_name(const Kernel *kernel, const MainLoop *loop, const Group *group,
                                StringList *seen) {
    size_t seen_before = seen->count;
    for (size_t i = 0; i < group->pattern.length; i++) {
        const Instruction *instruction = &kernel->instructions[loop->body[group->position + i]];
        if (is_costly(instruction->kind) && !string_list_has(seen, instruction->name))
            string_list_add(seen, instruction->name);
    }
    return seen->count > seen_before;
}

/* The instruction that a probe times may come late in a long loop. So the first use of each costly
 * instruction is chosen first, and the lines that remain go to the start of the loop. */
static void choose_groups(const Kernel *kernel, const MainLoop *loop, Groups *groups) {
    StringList seen = {0};
    size_t lines = 0;
    for (size_t i = 0; i < groups->count && lines < MOST_LINES; i++) {
        Group *group = &groups->items[i];
        group->is_shown = has_new_costly_name(kernel, loop, group, &seen);
        lines += group->is_shown ? group->pattern.length : 0;
    }
    for (size_t i = 0; i < groups->count && lines < MOST_LINES; i++) {
        Group *group = &groups->items[i];
        lines += group->is_shown ? 0 : group->pattern.length;
        group->is_shown = true;
    }
    string_list_free(&seen);
}

static void add_group(Text *text, const Kernel *kernel, const Trace *trace, const MainLoop *loop,
                      const Group *group) {
    for (size_t i = 0; i < group->pattern.length; i++) {
        size_t index = loop->body[group->position + i];
        if (i == 0 && group->pattern.repeats > 1)
            text_add(text, "%5zu x ", group->pattern.repeats);
        else
            text_add(text, "%8s", i ? "| " : "");
        text_add(text, "%s", loop->is_in_chain[group->position + i] ? "* " : "  ");
        add_instruction(text, &kernel->instructions[index], &trace->tallies[index]);
        text_add(text, "\n");
    }
}

static void add_omission(Text *text, size_t count) {
    if (count)
        text_add(text, "%10sand %zu more\n", "", count);
}

char *listing_of_loop(const Kernel *kernel, const Trace *trace, const MainLoop *loop) {
    Text text = {0};
    if (loop->trips > 1)
        text_add(&text, "a loop of %zu instructions, run %.0f times:\n", loop->count, loop->trips);
    else
        text_add(&text, "%zu instruction%s, run once%s:\n", loop->count, plural(loop->count),
                 trace->is_exact ? "" : " or more");
    Groups groups = groups_of(kernel, loop);
    choose_groups(kernel, loop, &groups);
    size_t shown_up_to = 0;
    for (size_t i = 0; i < groups.count; i++) {
        const Group *group = &groups.items[i];
        if (!group->is_shown)
            continue;
        add_omission(&text, group->position - shown_up_to);
        add_group(&text, kernel, trace, loop, group);
        shown_up_to = group->position + group->pattern.length * group->pattern.repeats;
    }
    add_omission(&text, loop->count - shown_up_to);
    free(groups.items);
    return text_take(&text);
}
