/* Builds a report as Markdown or as one HTML page, through the same calls. Everything that is added
 * is escaped, except by doc_raw, so markup and terminal codes in it have no effect. */
#ifndef SONDE_DOCUMENT_H
#define SONDE_DOCUMENT_H

#include "runtime/base/text.h"

typedef enum { MARKUP_MARKDOWN, MARKUP_HTML } Markup;
/* The file name for each kind of markup. The array ends with NULL. */
extern const char *const REPORT_FILES[];

/* The block that the next item or cell would continue. Anything else that is added closes it. */
typedef enum { OPEN_NOTHING, OPEN_LIST, OPEN_TABLE } OpenBlock;

typedef struct {
    Markup markup;
    Text text;
    OpenBlock open;
    const char *columns; /* of the open table, as given to doc_table */
    size_t column;       /* where its next cell goes */
} Document;

Document document_begin(Markup markup, const char *title);
/* Level 2 is the first below the title. */
void doc_heading(Document *document, int level, const char *format, ...) PRINTF_LIKE(3);
void doc_paragraph(Document *document, const char *format, ...) PRINTF_LIKE(2);
/* Adds an item to a list. `lead` is shown before it in bold, and may be NULL. */
void doc_item(Document *document, const char *lead, const char *format, ...) PRINTF_LIKE(3);
/* Starts a table, whose rows doc_cell then fills in order. `columns` has the titles with '|'
 * between them. A title may begin with a mark for what its column holds: '>' for numbers, '`' for
 * code, or
 * '!' for statuses. */
void doc_table(Document *document, const char *columns);
void doc_cell(Document *document, const char *format, ...) PRINTF_LIKE(2);
void doc_code(Document *document, const char *code);
/* HTML hides what lies between doc_fold and doc_unfold until the title is clicked. Markdown shows
 * it under the title. */
void doc_fold(Document *document, const char *format, ...) PRINTF_LIKE(2);
void doc_unfold(Document *document);
/* Lets a click on a title sort any table that the page has so far. */
void doc_make_tables_sortable(Document *document);
/* Adds markup without escaping it. Never pass it text from a user, a model or a file. */
void doc_raw(Document *document, const char *markup);
/* The caller frees the text. */
char *document_end(Document *document);

/* Adds the string with HTML's special characters escaped and control characters replaced. */
void text_add_html(Text *text, const char *string);

#endif
