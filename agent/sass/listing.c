/* An unrolled loop repeats a short pattern of names, with other registers each time. The listing
 * shows the first occurrence of each such pattern, and how often it follows itself. */
#include "agent/sass/listing.h"

#include <string.h>

#include "runtime/base/memory.h"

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

char *listing_of_loop(const Kernel *kernel, const Trace *trace, const MainLoop *loop) {
    Text text = {0};
    if (loop->trips > 1)
        text_add(&text, "a loop of %zu instructions, run %.0f times:\n", loop->count, loop->trips);
    else
        text_add(&text, "%zu instruction%s, run once%s:\n", loop->count, plural(loop->count),
                 trace->is_exact ? "" : " or more");
    size_t position = 0;
    for (size_t lines = 0; position < loop->count && lines < MOST_LINES;) {
        Pattern pattern = pattern_at(kernel, loop, position);
        for (size_t i = 0; i < pattern.length; i++, lines++) {
            size_t index = loop->body[position + i];
            if (i == 0 && pattern.repeats > 1)
                text_add(&text, "%5zu x ", pattern.repeats);
            else
                text_add(&text, "%8s", i ? "| " : "");
            text_add(&text, "%s", loop->is_in_chain[position + i] ? "* " : "  ");
            add_instruction(&text, &kernel->instructions[index], &trace->tallies[index]);
            text_add(&text, "\n");
        }
        position += pattern.length * pattern.repeats;
    }
    if (position < loop->count)
        text_add(&text, "%10sand %zu more\n", "", loop->count - position);
    return text_take(&text);
}
