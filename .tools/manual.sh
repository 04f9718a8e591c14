#!/bin/sh
# Prints the man page. The part about commands is converted from sonde's --help, so it stays up to date.
#   manual.sh BINARY
set -eu
sonde=$1
# These run before any output, so that 'set -e' stops the install if sonde cannot run.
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
sonde writes CUDA kernels, compiles and runs them, and calls a value verified only when two independent
methods agree.
A limit is verified when a launch at the limit works and a launch just above it is refused.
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
.TP
.B 0
Everything was answered.
.TP
.B 1
A target is disputed or failed, the compared runs differ, or a kernel is wrong.
.TP
.B 2
The command line or an input file is not valid.
.TP
.B 3
There is no usable GPU, NVRTC or ncu, and the command needs one.
.TP
.B 4
The run is paused until it is given a language model's reply.
.SH ENVIRONMENT
.TP
.BR SONDE_NVRTC ", " SONDE_NVML ", " SONDE_NCU
The path of the NVRTC library, the NVML library or the ncu program. If one is set, sonde looks nowhere else.
.TP
.BR BASE_MODEL ", " BASE_URL ", " API_KEY
The name of a language model, the URL of its server, and the key for that server. A model is optional.
.TP
.BR SONDE_CACHE ", " SONDE_CACHE_MIB
The folder of the cache of compiled code, and its size limit. A limit of 0 turns the cache off.
.TP
.B NO_COLOR
If this is set, sonde prints no colours.
.SH SEE ALSO
The manual and the examples are in share/doc/sonde under the same prefix as the program.
END
