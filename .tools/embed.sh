#!/bin/sh
# Prints C source that holds the given files under templates/, for agent/common/embedded.h.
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
