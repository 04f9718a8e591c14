/* Text as Windows tools save it. */
#ifndef SONDE_UTF16_H
#define SONDE_UTF16_H

#include "runtime/base/text.h"

/* Turns UTF-16 of either byte order into UTF-8, with or without its mark. Other text is left alone.
 */
void text_from_utf16(Text *text);

#endif
