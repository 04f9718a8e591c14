/* Undoes what editors, chat programs and other keyboards do to a name, so that it reads as if it
 * had been typed in ASCII. */
#ifndef SONDE_SPELLING_H
#define SONDE_SPELLING_H

/* Returns the text with ASCII in place of typographic spaces, dashes, quotation marks, arrows and
 * full-width forms, and without invisible characters. The caller frees it. */
char *plain_spelling(const char *text);

#endif
