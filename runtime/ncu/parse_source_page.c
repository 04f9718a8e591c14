/* Parses the source page as CSV. Each source line has a row of totals, followed by a row for each
 * of its SASS instructions. An inlined instruction may be listed under both its own line and its
 * caller's, so the parser finds repeats by address and subtracts them from the totals. */
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/ncu/parse.h"

typedef struct {
    double samples;
    Metric *metrics;
    size_t metric_count;
} Counts;

/* One row of an instruction. An instruction may have several. */
typedef struct {
    uint64_t address;
    bool in_header;     /* its source line is in an include folder, which users cannot change */
    size_t order;       /* the position of the row in the page */
    size_t line;        /* indexes the launch's lines; SIZE_MAX under a line that has no samples */
    size_t instruction; /* indexes that line's instructions */
    Counts counts;
} Listing;

typedef struct {
    Reader *reader;
    Row header;
    Slot *slots;
    size_t samples; /* the position of the column of stall samples, or 0 if there is none */
    const char *file, *kernel;
    bool has_launch;
    bool in_line;      /* the instruction rows that follow belong to the launch's last line */
    Listing *listings; /* all those of the current launch */
    size_t listing_count, first_of_line, rows_listed;
    Counts line_totals;
} SourcePage;

static bool is_header(const char *line) {
    line += *line == '"';
    return (starts_with(line, "Line No") || starts_with(line, "Address") || *line == '#') &&
           find_in_line(line, "Source") &&
           (find_in_line(line, "Sampl") || find_in_line(line, "Instructions Executed"));
}

static bool is_caption(const char *line) {
    line += *line == '"';
    return (starts_with(line, "File Path") || starts_with(line, "Kernel Name")) &&
           !find_in_line(line, "Metric");
}

static void take_header(SourcePage *page, char **at) {
    csv_read_row(at, line_separator(*at), &page->header);
    free(page->slots);
    page->slots = allocate(page->header.count, sizeof *page->slots);
    page->samples = 0;
    for (size_t i = 2; i < page->header.count; i++) {
        const char *title = page->header.cells[i];
        page->slots[i] = reader_slot(page->reader, title, "");
        if (!page->samples &&
            (starts_with(title, "Warp Stall Sampling (All") ||
             starts_with(title, "Sampling Data (All") || strings_equal(title, "# Samples")))
            page->samples = i;
    }
}

/* Every number on this page is a count, so a point or a comma in one only groups digits. */
static double count_in(const Row *row, size_t position) {
    return position < row->count ? fmax(0, number_read(row->cells[position], '\0')) : 0;
}

/* Adds `more` to the metric with this id, which starts at 0 if it is new. Returns the total. */
static double add_count(Metric **metrics, size_t *count, size_t id, double more) {
    size_t i = 0;
    while (i < *count && (*metrics)[i].id != id)
        i++;
    if (i == *count)
        PUSH(*metrics, *count)->id = id;
    return (*metrics)[i].value += more;
}

static Counts counts_in(const SourcePage *page, const Row *row) {
    Counts counts = {.samples = page->samples ? count_in(row, page->samples) : 0};
    for (size_t i = 2; i < page->header.count; i++)
        if (page->slots[i].is_wanted && count_in(row, i) > 0)
            add_count(&counts.metrics, &counts.metric_count, page->slots[i].id, count_in(row, i));
    return counts;
}

/* Subtracts `part` from `whole`. Where `whole` holds less, `part` is first reduced to match. */
static void deduct(Counts *whole, Counts *part) {
    part->samples = fmin(part->samples, whole->samples);
    whole->samples -= part->samples;
    for (size_t i = 0; i < part->metric_count; i++) {
        Metric *count = &part->metrics[i];
        count->value =
            fmin(count->value, add_count(&whole->metrics, &whole->metric_count, count->id, 0));
        add_count(&whole->metrics, &whole->metric_count, count->id, -count->value);
    }
}

static const char *leading_stall(const SourcePage *page, const Row *row) {
    size_t leader = 0;
    for (size_t i = 2; i < page->header.count; i++) {
        const char *title = page->header.cells[i];
        if (starts_with(title, "stall_") && !strchr(title, '(') &&
            count_in(row, i) > (leader ? count_in(row, leader) : 0))
            leader = i;
    }
    return leader ? page->header.cells[leader] + strlen("stall_") : NULL;
}

static KernelLaunch *current_launch(SourcePage *page) {
    Report *report = page->reader->report;
    if (!page->has_launch) {
        const char *name = page->kernel ? page->kernel : page->file;
        reader_add_launch(page->reader, name ? name : "unnamed");
    }
    page->has_launch = true;
    return &report->launches[report->launch_count - 1];
}

static void take_counts(SourcePage *page) {
    const Row *row = &page->reader->row;
    KernelLaunch *launch = current_launch(page);
    page->line_totals = counts_in(page, row);
    page->in_line =
        page->samples && count_in(row, page->samples) > 0 && !starts_with(row->cells[0], "0x");
    SourceLine *line = page->in_line ? PUSH(launch->lines, launch->line_count) : NULL;
    if (line)
        *line = (SourceLine){.file = page->file,
                             .text = trim_blanks(row->cells[1]),
                             .stall = leading_stall(page, row),
                             .line = (int)fmin(count_in(row, 0), INT32_MAX),
                             .samples = count_in(row, page->samples)};
    for (size_t i = 2; i < page->header.count; i++) {
        if (!page->slots[i].is_wanted)
            continue;
        add_count(&launch->metrics, &launch->metric_count, page->slots[i].id, count_in(row, i));
        if (line)
            add_count(&line->metrics, &line->metric_count, page->slots[i].id, count_in(row, i));
    }
}

static void take_instruction(SourcePage *page) {
    const Row *row = &page->reader->row;
    KernelLaunch *launch = current_launch(page);
    Listing listing = {.address = strtoull(row->cells[2], NULL, 16),
                       .in_header = page->file && strstr(page->file, "/include/"),
                       .order = page->rows_listed++,
                       .line = page->in_line ? launch->line_count - 1 : SIZE_MAX,
                       .counts = counts_in(page, row)};
    if (page->in_line) {
        SourceLine *line = &launch->lines[listing.line];
        listing.instruction = line->instruction_count;
        *PUSH(line->instructions, line->instruction_count) =
            (Instruction){trim_blanks(row->cells[3]), listing.counts.samples};
    }
    *PUSH(page->listings, page->listing_count) = listing;
}

/* Among the rows of one instruction, the first in this order keeps the counts. A row in the user's
 * own file comes before one in an include folder. */
static int by_address_then_preference(const void *left, const void *right) {
    const Listing *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    if (a->in_header != b->in_header)
        return a->in_header ? 1 : -1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Subtracts a repeated row's counts from its line and from the launch. */
static void uncount(KernelLaunch *launch, const Listing *listing) {
    SourceLine *line = listing->line == SIZE_MAX ? NULL : &launch->lines[listing->line];
    for (size_t i = 0; i < listing->counts.metric_count; i++) {
        Metric count = listing->counts.metrics[i];
        add_count(&launch->metrics, &launch->metric_count, count.id, -count.value);
        if (line)
            add_count(&line->metrics, &line->metric_count, count.id, -count.value);
    }
    if (!line)
        return;
    line->samples = fmax(0, line->samples - listing->counts.samples);
    line->instructions[listing->instruction] = (Instruction){"", 0};
}

static bool is_repeat(const Listing *listings, size_t position) {
    return position && listings[position].address == listings[position - 1].address;
}

/* One line may list an instruction twice, and the line's totals may or may not include the repeat.
 * So only the part of the totals that the distinct instructions do not explain is subtracted. */
static void close_line(SourcePage *page) {
    size_t count = page->listing_count - page->first_of_line, kept = 0;
    Listing *listings = count ? page->listings + page->first_of_line : NULL;
    if (count)
        qsort(listings, count, sizeof *listings, by_address_then_preference);
    for (size_t i = 0; i < count; i++)
        if (!is_repeat(listings, i))
            deduct(&page->line_totals, &listings[i].counts);
    for (size_t i = 0; i < count; i++) {
        if (!kept || listings[i].address != listings[kept - 1].address) {
            listings[kept++] = listings[i];
            continue;
        }
        deduct(&page->line_totals, &listings[i].counts);
        uncount(current_launch(page), &listings[i]);
        free(listings[i].counts.metrics);
    }
    page->first_of_line += kept;
    page->listing_count = page->first_of_line;
    free(page->line_totals.metrics);
    page->line_totals = (Counts){0};
}

static void count_each_instruction_once(SourcePage *page) {
    close_line(page);
    if (page->listing_count)
        qsort(page->listings, page->listing_count, sizeof *page->listings,
              by_address_then_preference);
    for (size_t i = 0; i < page->listing_count; i++) {
        if (is_repeat(page->listings, i))
            uncount(current_launch(page), &page->listings[i]);
        free(page->listings[i].counts.metrics);
    }
    free(page->listings);
    page->listings = NULL;
    page->listing_count = page->first_of_line = 0;
}

static void take_row(SourcePage *page) {
    const Row *row = &page->reader->row;
    const char *key = row->cells[0];
    if (row->count < 2)
        return;
    if (strings_equal(key, "Function Name") || strings_equal(key, "Kernel Name")) {
        if (!strings_equal(page->kernel, row->cells[1])) {
            count_each_instruction_once(page);
            page->has_launch = false;
        }
        page->in_line = false;
        page->kernel = row->cells[1];
    } else if (strings_equal(key, "File Path") || (!*key && *row->cells[1] && row->count == 2)) {
        page->file = row->cells[1];
    } else if (isdigit((unsigned char)*key) && page->slots) {
        close_line(page);
        take_counts(page);
    } else if (page->has_launch && row->count > 3 && starts_with(row->cells[2], "0x")) {
        take_instruction(page);
    }
}

bool parse_source_page(Reader *reader, char **at) {
    if (!is_header(*at) && !is_caption(*at))
        return false;
    SourcePage page = {.reader = reader};
    char separator = line_separator(*at);
    while (**at && !starts_with(*at, "\"ID\"")) {
        if (is_header(*at))
            take_header(&page, at);
        else if (csv_read_source_row(at, page.header.count, &reader->row) ||
                 csv_read_row(at, separator, &reader->row))
            take_row(&page);
        else if (!**at && reader->lacks_last_newline)
            reader->is_cut_off = true;
    }
    count_each_instruction_once(&page);
    row_free(&page.header);
    free(page.slots);
    return true;
}
