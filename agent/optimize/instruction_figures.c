/* The kernel's PTX is searched for the forms of the instruction table. If it has more than a model
 * is told, those in the deepest loops are kept. A loop is a branch to a label before it. */
#include "agent/optimize/instruction_figures.h"

#include <math.h>
#include <string.h>

#include "agent/common/terminal.h"
#include "agent/common/values.h"
#include "agent/instructions/measure_forms.h"
#include "runtime/base/memory.h"

enum { MOST_TOLD = 16 };
static const char SEPARATORS[] = " \t\r\n{};,";

typedef struct {
    char *text;
    int loops_opened; /* less those that the word before it closed */
} Word;

typedef struct {
    Word *items;
    size_t count;
} Words;

static Words words_of(const char *ptx) {
    Words words = {0};
    for (const char *at = ptx + strspn(ptx, SEPARATORS); *at; at += strspn(at, SEPARATORS)) {
        size_t length = strcspn(at, SEPARATORS);
        *PUSH(words.items, words.count) = (Word){format_string("%.*s", (int)length, at), 0};
        at += length;
    }
    return words;
}

static void mark_loops(Words *words) {
    NameIndex labels = {0};
    for (size_t i = 1; i < words->count; i++) {
        Word *word = &words->items[i];
        size_t label;
        if (ends_with(word->text, ":")) {
            word->text[strlen(word->text) - 1] = '\0';
            name_index_set(&labels, word->text, i);
        } else if (is_listed_word("bra bra.uni", word[-1].text) &&
                   name_index_find(&labels, word->text, &label)) {
            words->items[label].loops_opened++;
            word->loops_opened--;
        }
    }
    name_index_free(&labels);
}

/* A model knows what plain arithmetic costs. */
static bool is_worth_telling(const Form *form) {
    return form->is_sequence || !is_listed_word("integer bits fp32 fp16 bf16 shared", form->group);
}

/* Returns, for each form that is worth telling, the most loops around any use of it. */
static Values depths_of_forms(const char *ptx, const Forms *forms) {
    Values wanted = {0}, depths = {0};
    for (size_t i = 0; i < forms->count; i++)
        if (is_worth_telling(&forms->items[i]))
            values_set(&wanted, forms->items[i].ptx, 1);
    Words words = words_of(ptx);
    mark_loops(&words);
    int depth = 0;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i].text;
        depth += words.items[i].loops_opened;
        if (values_have(&wanted, word))
            values_set(&depths, word, fmax(depth, values_get(&depths, word)));
        free(words.items[i].text);
    }
    free(words.items);
    values_free(&wanted);
    return depths;
}

/* Returns NULL if no form is left. Of forms that are as deep, the table's last is taken, since the
 * table begins with the cheapest. */
static const Form *take_deepest(const Forms *forms, Values *depths) {
    const Form *deepest = NULL;
    double most = 0;
    for (size_t i = 0; i < forms->count; i++) {
        double depth = values_get(depths, forms->items[i].ptx);
        if (depth >= most) {
            most = depth;
            deepest = &forms->items[i];
        }
    }
    if (deepest)
        values_remove(depths, deepest->ptx);
    return deepest;
}

static json_t *sentence_for(const FormResult *row) {
    Text figures = {0};
    if (!isnan(row->latency_cycles))
        text_add(&figures, "has a latency of %s cycles", figure_of(row->latency_cycles).text);
    if (!isnan(row->per_cycle_per_sm))
        text_join(&figures, ", and ", "gives %s results in a cycle on each SM",
                  figure_of(row->per_cycle_per_sm).text);
    json_t *sentence =
        json_sprintf("%s, which the kernel uses, %s", row->ptx, text_string(&figures));
    text_free(&figures);
    return sentence;
}

json_t *instruction_figures_of(Worker *worker, const CompileUnit *unit) {
    json_t *sentences = json_array();
    char *ptx = unit ? worker_ptx(worker, unit, &(Error){0}) : NULL;
    if (!ptx)
        return sentences;
    Forms all = forms_load();
    Values depths = depths_of_forms(ptx, &all);
    Form chosen[MOST_TOLD];
    size_t count = 0;
    for (const Form *form; count < MOST_TOLD && (form = take_deepest(&all, &depths));)
        chosen[count++] = *form;
    InstructionTable table = {0};
    if (count)
        measure_forms(&(Forms){chosen, count}, worker, &(RunDir){0}, &table, &(Error){0});
    for (size_t i = 0; i < table.count; i++)
        if (status_is_measured_or_verified(table.rows[i].status))
            json_array_append_new(sentences, sentence_for(&table.rows[i]));
    instruction_table_free(&table);
    values_free(&depths);
    forms_free(&all);
    free(ptx);
    return sentences;
}
