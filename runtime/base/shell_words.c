/* Splits and quotes command lines by the shell's rules for quotes and backslashes. wordexp is not
 * used, because it would also expand variables and file name patterns. */
#include "runtime/base/shell_words.h"

#include <string.h>

static const char WHITE_SPACE[] = " \t\r\n";
static const char SHELL_OPERATORS[] = "|&;<>`$";
/* A word that is made only of these characters needs no quotes. */
static const char SAFE_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/%@";

/* Outside quotes a backslash escapes any character. Inside double quotes it escapes only a double
 * quote or a backslash, and inside single quotes it escapes nothing. */
static bool starts_escape(const char *at, char open_quote) {
    if (at[0] != '\\' || !at[1])
        return false;
    return !open_quote || (open_quote == '"' && strchr("\"\\", at[1]));
}

/* Adds the word that starts at `at` to `word`, and returns the position after it. */
static const char *read_word(const char *at, Text *word, Error *error) {
    char open_quote = '\0';
    for (; *at && (open_quote || !strchr(WHITE_SPACE, *at)); at++) {
        if (!open_quote && strchr(SHELL_OPERATORS, *at))
            error_set(error,
                      "the command is run with no shell, so %c would have no special meaning; "
                      "quote it, or write sh -c '...'",
                      *at);
        if (*at == open_quote)
            open_quote = '\0';
        else if (!open_quote && (*at == '"' || *at == '\''))
            open_quote = *at;
        else if (starts_escape(at, open_quote))
            text_add_bytes(word, ++at, 1);
        else
            text_add_bytes(word, at, 1);
    }
    if (open_quote)
        error_set(error, "the command opens a quote (%c) that never ends", open_quote);
    return at;
}

bool command_split(const char *line, StringList *words, Error *error) {
    *words = (StringList){0};
    const char *at = line + strspn(line, WHITE_SPACE);
    while (*at) {
        Text word = {0};
        at = read_word(at, &word, error);
        string_list_add(words, text_string(&word));
        text_free(&word);
        at += strspn(at, WHITE_SPACE);
    }
    if (!words->count)
        error_set(error, "the command is empty");
    return !error_is_set(error);
}

static void add_quoted(Text *text, const char *word) {
    if (*word && !word[strspn(word, SAFE_CHARACTERS)]) {
        text_add(text, "%s", word);
        return;
    }
    text_add(text, "'");
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            text_add(text, "'\\''"); /* close the quotes, add an escaped quote, and reopen them */
        else
            text_add_bytes(text, at, 1);
    }
    text_add(text, "'");
}

void command_quote(const StringList *words, Text *text) {
    for (size_t i = 0; i < words->count; i++) {
        if (i > 0)
            text_add(text, " ");
        add_quoted(text, words->items[i]);
    }
}
