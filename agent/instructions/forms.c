/* A row stands for several forms if its "ptx" has alternatives in braces, as a shell would expand
 * them. A form's type is the last word of its name, unless the row gives one. */
#include "agent/instructions/forms.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "agent/common/embedded.h"
#include "agent/sass/names.h"
#include "runtime/base/memory.h"

const char *const FORM_FIGURE_NAMES[] = {"latency", "rate", NULL};

static json_t *table_part(const char *key) {
    return member(embedded_table("instructions/forms.json"), key);
}

static Form form_of(const char *ptx, const char *group, json_t *row) {
    Error unused = {0};
    Fields fields = fields_of(row, NULL, &unused);
    const char *type_name = field_string_or(fields, "type", strrchr(ptx, '.') + 1);
    void *type_entry = json_object_iter_at(table_part("types"), type_name);
    Fields type = fields_of(json_object_iter_value(type_entry), NULL, &unused);
    int only = field_choice(fields, "only", FORM_FIGURE_NAMES, FIGURE_COUNT);
    return (Form){
        .ptx = copy_string(ptx),
        .group = group,
        .code = field_string(fields, "code"),
        .setup = field_string_or(fields, "setup", ""),
        .mnemonics = field_string_or(fields, "sass", NULL),
        .type = json_object_iter_key(type_entry),
        .one = field_string(type, "one"),
        .bits = (int)field_number(type, "bits"),
        .least_architecture = (int)field_number_or(fields, "from", 0),
        .results = field_number_or(fields, "results", field_number_or(type, "results", 1)),
        .is_sequence = field_flag(fields, "sequence") || !field(fields, "sass"),
        .is_in_place = field_flag(fields, "in_place"),
        .has_one_chain = field_flag(fields, "one_chain"),
        .shares_work = field_flag(fields, "shares_work"),
        .alternates = field_flag(fields, "alternates"),
        .has_figure = {only != FIGURE_RATE, only != FIGURE_LATENCY},
        .is_slow = field_flag(fields, "slow") || !field(fields, "sass"),
    };
}

static void add_forms(Forms *forms, const char *pattern, const char *group, json_t *row) {
    const char *open = strchr(pattern, '{'), *close = strchr(pattern, '}');
    if (!open || !close) {
        *PUSH(forms->items, forms->count) = form_of(pattern, group, row);
        return;
    }
    for (const char *word = open + 1; word < close; word += strcspn(word, ",}") + 1) {
        char *chosen = format_string("%.*s%.*s%s", (int)(open - pattern), pattern,
                                     (int)strcspn(word, ",}"), word, close + 1);
        add_forms(forms, chosen, group, row);
        free(chosen);
    }
}

Forms forms_load(void) {
    Forms forms = {0};
    const char *group;
    json_t *rows;
    json_object_foreach(table_part("groups"), group, rows) {
        for (size_t i = 0; i < json_array_size(rows); i++)
            add_forms(&forms, string_in(json_array_get(rows, i), "ptx"), group,
                      json_array_get(rows, i));
    }
    return forms;
}

static const char WORD_SEPARATORS[] = ". _*";

static bool has_words_in_order(const char *ptx, const char *filter) {
    for (filter += strspn(filter, WORD_SEPARATORS); *filter && *ptx; ptx += strspn(ptx, ".")) {
        size_t wanted = strcspn(filter, WORD_SEPARATORS), length = strcspn(ptx, ".");
        if (wanted == length && strncasecmp(ptx, filter, length) == 0)
            filter += wanted + strspn(filter + wanted, WORD_SEPARATORS);
        ptx += length;
    }
    return !*filter;
}

static bool selects_by_name(const char *filter, const Form *form) {
    return strcasecmp(filter, form->group) == 0 || has_words_in_order(form->ptx, filter);
}

/* A sequence is left out, since its mnemonics include those that only serve it, such as MOV. */
static bool selects_by_mnemonic(const char *filter, const Form *form) {
    bool has_modifiers = strchr(filter, '.');
    if (form->is_sequence || has_modifiers)
        return false;
    char *mnemonic = copy_string(filter);
    for (char *letter = mnemonic; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    bool is_listed = name_has_any_mnemonic(mnemonic, form->mnemonics);
    free(mnemonic);
    return is_listed;
}

FilterKind filter_kind(const char *filter, const Forms *forms) {
    FilterKind kind = FILTER_UNKNOWN;
    for (size_t i = 0; i < forms->count; i++) {
        if (selects_by_name(filter, &forms->items[i]))
            return FILTER_NAME;
        if (selects_by_mnemonic(filter, &forms->items[i]))
            kind = FILTER_MNEMONIC;
    }
    return kind;
}

/* Sets the flag of each form that the filter selects. */
static bool mark_selected(const char *filter, const Forms *forms, bool *is_selected, Error *error) {
    FilterKind kind = filter_kind(filter, forms);
    for (size_t i = 0; i < forms->count; i++) {
        const Form *form = &forms->items[i];
        if (kind == FILTER_MNEMONIC ? selects_by_mnemonic(filter, form)
                                    : selects_by_name(filter, form))
            is_selected[i] = true;
    }
    if (kind != FILTER_UNKNOWN)
        return true;
    Text groups = {0};
    const char *group;
    json_t *rows;
    json_object_foreach(table_part("groups"), group, rows) {
        text_join(&groups, ", ", "%s", group);
    }
    error_set(error,
              "no instruction matches '%.80s'. Give words of its PTX name, such as fma.f32, a "
              "machine instruction's mnemonic, such as FFMA, or one of the groups: %s",
              filter, text_string(&groups));
    text_free(&groups);
    return false;
}

bool forms_filter(Forms *forms, const StringList *filters, Error *error) {
    bool *is_selected = allocate(forms->count, sizeof *is_selected);
    for (size_t i = 0; i < filters->count; i++) {
        if (!mark_selected(filters->items[i], forms, is_selected, error)) {
            free(is_selected);
            return false;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < forms->count; i++) {
        if (is_selected[i] || !filters->count)
            forms->items[kept++] = forms->items[i];
        else
            free(forms->items[i].ptx);
    }
    forms->count = kept;
    free(is_selected);
    return true;
}

void forms_free(Forms *forms) {
    for (size_t i = 0; i < forms->count; i++)
        free(forms->items[i].ptx);
    free(forms->items);
    *forms = (Forms){0};
}

const char *pipe_of_instruction(const char *name) {
    const char *pipe;
    json_t *mnemonics;
    json_object_foreach(table_part("pipes"), pipe, mnemonics) {
        if (name_has_any_mnemonic(name, json_string_value(mnemonics)))
            return pipe;
    }
    return NULL;
}

/* Words that every form of an instruction has are left out, so that the name stays short. */
char *form_target_name(const char *ptx, FormFigure figure) {
    Text name = {0};
    text_add(&name, "ptx");
    for (const char *at = ptx; *at; at += strspn(at, ".")) {
        char *word = format_string("%.*s", (int)strcspn(at, "."), at);
        to_lower_case(word);
        if (!is_listed_word("sync aligned row col", word))
            text_add(&name, "_%s", word);
        at += strlen(word);
        free(word);
    }
    text_add(&name, figure == FIGURE_LATENCY ? "_latency_cycles" : "_per_cycle");
    return text_take(&name);
}
