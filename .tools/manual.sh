#!/bin/sh
# Prints the man page, from the program's own help so that the two cannot differ.
#   manual.sh BINARY
set -eu
sonde=$1
# Asked here, so that a program that cannot run stops the install.
version=$("$sonde" --version)
help=$("$sonde" --help)

escape() { sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^\./\\\&./'; }

cat <<END
.TH SONDE 1 "" "$version"
.nh
.ad l
.SH NAME
sonde \- find out what an NVIDIA GPU really does, and why a kernel is slow
.SH SYNOPSIS
.B sonde
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
sonde writes CUDA kernels, compiles and runs them, and calls a figure verified only when two different
methods agree or, for a limit, when one more is refused.
It also explains slow kernels from Nsight Compute's counters.
.SH COMMANDS
END
for command in $(printf '%s\n' "$help" | awk '/^  [a-z]+ +[A-Z]/ { print $1 }'); do
    "$sonde" "$command" --help | escape | awk '
        sub(/^usage: /, "") { print ".SS " $0; next }
        /^Examples:/ { print ".PP\nExamples:\n.RS\n.nf"; examples = 1; next }
        /^[A-Z].*:$/ { print ".PP\n.I " $0; next }
        examples { print substr($0, 3); next }
        /^  \\-/ { match($0, /[^ ]  +[^ ]/); print ".TP\n.B " substr($0, 3, RSTART - 2); $0 = substr($0, RSTART + 1) }
        NF { sub(/^ +/, ""); print }
        END { print ".fi\n.RE" }'
done
cat <<'END'
.SH EXIT STATUS
0, all answered; 1, something is in doubt, differs or failed; 2, bad usage or input; 3, no usable GPU,
NVRTC or ncu; 4, paused for a model's reply.
.SH ENVIRONMENT
.TP
.BR SONDE_NVRTC ", " SONDE_NVML ", " SONDE_NCU
name that library or program outright.
.TP
.BR BASE_MODEL ", " BASE_URL ", " API_KEY
name a language model, which is optional.
.TP
.B NO_COLOR
turns colours off.
.SH SEE ALSO
The manual and the examples, in share/doc/sonde under the same prefix as the program.
END
