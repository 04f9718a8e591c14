/* Writes each block in both markups side by side, and escapes text for whichever is in use. Reports
 * quote names, models and kernels, so the escaping is what keeps those from injecting markup. */
#include "agent/display/document.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

const char *const REPORT_FILES[] = {"report.md", "report.html", NULL};

/* A table of more columns than this does not fit a phone's screen. */
enum { MOST_NARROW_COLUMNS = 4 };

/* Declares a Text that holds the calling function's formatted arguments. */
#define FORMATTED(text, format)                                                                    \
    Text text = {0};                                                                               \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    text_add_list(&(text), format, arguments);                                                     \
    va_end(arguments)

void text_add_html(Text *text, const char *string) {
    Text plain = {0};
    text_add_plain(&plain, string);
    for (const char *at = text_string(&plain); *at;) {
        size_t safe = strcspn(at, "&<>\"'");
        text_add_bytes(text, at, safe);
        at += safe;
        if (*at)
            text_add(text, "&#%d;", *at++);
    }
    text_free(&plain);
}

/* Markdown ignores underscores inside a word. They are left unescaped, so that names are easier to
 * read and to search for. */
static bool is_inside_a_word(const char *start, const char *at) {
    const char *before = at;
    while (before > start && *before == '_')
        before--;
    return isalnum((unsigned char)*before) && isalnum((unsigned char)at[strspn(at, "_")]);
}

/* Whether the character could start a list, or a horizontal rule, at the start of the text. */
static bool starts_a_block(const char *start, const char *at) {
    if (at == start)
        return strchr("-+=", *at);
    bool follows_number = at == start + strspn(start, "0123456789");
    return follows_number && strchr(".)", *at) && (at[1] == ' ' || !at[1]);
}

/* Renderers turn "://" and "www." into links even without link syntax. */
static bool makes_a_link(const char *start, const char *at) {
    return starts_with(at, "://") ||
           (*at == '.' && at - start >= 3 && strncasecmp(at - 3, "www", 3) == 0);
}

static bool needs_backslash(const char *start, const char *at) {
    return strchr("\\`*[]|~#$@", *at) || (*at == '_' && !is_inside_a_word(start, at)) ||
           starts_a_block(start, at) || makes_a_link(start, at);
}

/* The text is put on one line, so that it cannot end its paragraph or its cell. */
static void add_markdown(Text *text, const char *string) {
    Text plain = {0};
    text_add_plain(&plain, string + strspn(string, " \t\n"));
    for (const char *start = text_string(&plain), *at = start; *at; at++) {
        if (*at == '<')
            text_add(text, "&lt;");
        else if (*at == '>')
            text_add(text, "&gt;");
        else if (*at == '&')
            text_add(text, "&amp;");
        else if (*at == '\n' || *at == '\t')
            text_add(text, " ");
        else if (needs_backslash(start, at))
            text_add(text, "\\%c", *at);
        else
            text_add_bytes(text, at, 1);
    }
    text_free(&plain);
}

static void add_markup(Document *document, const char *markdown, const char *html) {
    text_add(&document->text, "%s", document->markup == MARKUP_HTML ? html : markdown);
}

static void add_text(Document *document, const char *string) {
    if (document->markup == MARKUP_HTML)
        text_add_html(&document->text, string);
    else
        add_markdown(&document->text, string);
}

static void add_and_free(Document *document, Text *text) {
    add_text(document, text_string(text));
    text_free(text);
}

/* Lets a browser break a long name after its underscores, to fit a narrow screen. */
static void add_breakable(Document *document, const char *name) {
    Text html = {0};
    text_add_html(&html, name);
    for (const char *at = text_string(&html); *at; at++)
        text_add(&document->text, *at == '_' && at[1] != '_' ? "%c<wbr>" : "%c", *at);
    text_free(&html);
}

static void open_block(Document *document, OpenBlock block) {
    if (document->open != OPEN_NOTHING)
        add_markup(document, "\n", document->open == OPEN_LIST ? "</ul>\n" : "</table></div>\n");
    document->open = block;
}

Document document_begin(Markup markup, const char *title) {
    Document document = {.markup = markup};
    if (markup == MARKUP_HTML) {
        text_add(&document.text, "%s<title>", embedded_text("report/head.html"));
        add_text(&document, title);
        text_add(&document.text, "</title>\n</head>\n<body>\n");
    }
    doc_heading(&document, 1, "%s", title);
    return document;
}

void doc_heading(Document *document, int level, const char *format, ...) {
    FORMATTED(text, format);
    bool html = document->markup == MARKUP_HTML;
    open_block(document, OPEN_NOTHING);
    if (html)
        text_add(&document->text, "<h%d>", level);
    else
        text_add(&document->text, "%.*s ", level, "######");
    add_and_free(document, &text);
    text_add(&document->text, html ? "</h%d>\n" : "\n\n", level);
}

void doc_paragraph(Document *document, const char *format, ...) {
    FORMATTED(text, format);
    if (text.length) {
        open_block(document, OPEN_NOTHING);
        add_markup(document, "", "<p>");
        add_text(document, text.data);
        add_markup(document, "\n\n", "</p>\n");
    }
    text_free(&text);
}

void doc_item(Document *document, const char *lead, const char *format, ...) {
    FORMATTED(text, format);
    if (document->open != OPEN_LIST) {
        open_block(document, OPEN_LIST);
        add_markup(document, "", "<ul>\n");
    }
    add_markup(document, "- ", "<li>");
    if (lead) {
        add_markup(document, "**", "<strong>");
        add_text(document, lead);
        add_markup(document, "**: ", "</strong>: ");
    }
    add_and_free(document, &text);
    add_markup(document, "\n", "</li>\n");
}

/* NULL past the last column. */
static const char *title_at(const char *columns, size_t column) {
    for (; columns && column; column--) {
        const char *bar = strchr(columns, '|');
        columns = bar ? bar + 1 : NULL;
    }
    return columns;
}

/* On a narrow screen, the style sheet shows each row of a wide table as a block, with the column's
 * title beside each cell. */
static bool is_wide(const char *columns) { return title_at(columns, MOST_NARROW_COLUMNS); }

static void add_title(Document *document, const char *title) {
    title += strspn(title, ">`!");
    text_add(&document->text, "%.*s", (int)strcspn(title, "|"), title);
}

void doc_table(Document *document, const char *columns) {
    open_block(document, OPEN_TABLE);
    document->columns = columns;
    document->column = 0;
    add_markup(document, "|",
               is_wide(columns) ? "<div class=\"scroll\"><table class=\"wide\">\n<tr>"
                                : "<div class=\"scroll\"><table>\n<tr>");
    const char *title;
    for (size_t i = 0; (title = title_at(columns, i)); i++) {
        add_markup(document, " ", *title == '>' ? "<th class=\"number\">" : "<th>");
        add_title(document, title);
        add_markup(document, " |", "</th>");
    }
    add_markup(document, "\n|", "</tr>\n");
    for (size_t i = 0; (title = title_at(columns, i)); i++)
        add_markup(document, *title == '>' ? "--:|" : "---|", "");
    add_markup(document, "\n", "");
}

static void add_html_cell(Document *document, const char *title, const char *content) {
    Text *html = &document->text;
    text_add(html, "<td");
    if (is_wide(document->columns)) {
        text_add(html, " data-title=\"");
        add_title(document, title);
        text_add(html, "\"");
    }
    if (*title == '>')
        text_add(html, " class=\"number\"");
    else if (*title == '`')
        text_add(html, " class=\"code\"");
    else if (*title == '!') /* the status is a class too, which gives it its colour */
        text_add(html, " class=\"status %s\"", is_identifier(content) ? content : "");
    text_add(html, ">");
    if (*title == '`')
        add_breakable(document, content);
    else
        text_add_html(html, content);
    text_add(html, "</td>");
}

void doc_cell(Document *document, const char *format, ...) {
    FORMATTED(text, format);
    if (document->column == 0)
        add_markup(document, "|", "<tr>");
    if (document->markup == MARKUP_HTML) {
        add_html_cell(document, title_at(document->columns, document->column), text_string(&text));
    } else {
        text_add(&document->text, " ");
        add_markdown(&document->text, text_string(&text));
        text_add(&document->text, " |");
    }
    text_free(&text);
    document->column++;
    if (!title_at(document->columns, document->column)) {
        add_markup(document, "\n", "</tr>\n");
        document->column = 0;
    }
}

void doc_code(Document *document, const char *code) {
    open_block(document, OPEN_NOTHING);
    if (document->markup == MARKUP_HTML) {
        text_add(&document->text, "<pre>");
        text_add_html(&document->text, code);
        text_add(&document->text, "</pre>\n");
        return;
    }
    /* The fence must be longer than any run of backticks in the code. */
    Text fence = {0};
    text_add(&fence, "```");
    while (strstr(code, fence.data))
        text_add(&fence, "%s", "````");
    text_add(&document->text, "%s\n", fence.data);
    text_add_plain(&document->text, code);
    text_add(&document->text, "%s%s\n\n", ends_with(code, "\n") ? "" : "\n", fence.data);
    text_free(&fence);
}

void doc_fold(Document *document, const char *format, ...) {
    FORMATTED(text, format);
    open_block(document, OPEN_NOTHING);
    add_markup(document, "**", "<details><summary>");
    add_and_free(document, &text);
    add_markup(document, "**\n\n", "</summary>\n");
}

void doc_unfold(Document *document) {
    open_block(document, OPEN_NOTHING);
    add_markup(document, "", "</details>\n");
}

/* The page's policy allows no script but this one, whose hash is in head.html. */
void doc_make_tables_sortable(Document *document) {
    open_block(document, OPEN_NOTHING);
    if (document->markup == MARKUP_HTML)
        text_add(&document->text, "<script>%s</script>\n", embedded_text("report/sort.js"));
}

void doc_raw(Document *document, const char *markup) {
    open_block(document, OPEN_NOTHING);
    text_add(&document->text, "%s", markup);
}

char *document_end(Document *document) {
    open_block(document, OPEN_NOTHING);
    add_markup(document, "", "</body>\n</html>\n");
    return text_take(&document->text);
}
