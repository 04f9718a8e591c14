/* How library code tells the user what is happening while it works. Library code prints nothing
 * itself: the front end decides where a message goes, and whether progress is shown at all. */
#ifndef SONDE_REPORTER_H
#define SONDE_REPORTER_H

#include "runtime/base/error.h"

typedef enum {
    MESSAGE_PROGRESS, /* the --quiet option hides messages of this kind */
    MESSAGE_WARNING,
    MESSAGE_STATUS, /* the next one replaces it, so only a terminal shows it; "" erases it */
} MessageKind;

/* To give a reporter state, embed it as the first member of a larger struct. */
typedef struct Reporter Reporter;
struct Reporter {
    void (*show)(Reporter *self, MessageKind kind, const char *text);
};

/* A NULL reporter discards the message. */
void report_progress(Reporter *reporter, const char *format, ...) PRINTF_LIKE(2);
void report_warning(Reporter *reporter, const char *format, ...) PRINTF_LIKE(2);
void report_status(Reporter *reporter, const char *format, ...) PRINTF_LIKE(2);

#endif
