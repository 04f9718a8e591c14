#!/bin/sh
# Prints C source that compiles the given shared library into sonde, as the array of bytes that
# runtime/injection/injection.h declares.
set -eu
echo '#include "runtime/injection/injection.h"'
echo 'const unsigned char INJECTION_LIBRARY[] = {'
od -An -v -tu1 "$1" | sed 's/[0-9][0-9]*/&,/g'
echo '};'
echo 'const size_t INJECTION_LIBRARY_BYTES = sizeof INJECTION_LIBRARY;'
