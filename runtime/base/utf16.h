/* Reads UTF-16, the encoding in which PowerShell and some other Windows tools save text. */
#ifndef SONDE_UTF16_H
#define SONDE_UTF16_H

#include "runtime/base/text.h"

/* Converts the text to UTF-8 if it is UTF-16, in either byte order and with or without a byte order
 * mark. Any other text is left unchanged. Half of a surrogate pair becomes the replacement
 * character U+FFFD, and conversion continues after it. An odd byte at the very end is dropped. */
void text_from_utf16(Text *text);

#endif
