#!/bin/sh
# Prints C source that compiles the given files from templates/ into sonde. Each file becomes an array
# of bytes that ends with a NUL, listed in the table that agent/common/embedded.h declares.
set -eu
echo '#include "agent/common/embedded.h"'
index=0
for file in "$@"; do
    echo "static const unsigned char file_${index}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    index=$((index + 1))
done
echo 'const EmbeddedFile EMBEDDED_FILES[] = {'
index=0
for file in "$@"; do
    echo "{\"${file#templates/}\", file_${index}},"
    index=$((index + 1))
done
echo '{0, 0}};'
