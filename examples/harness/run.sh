#!/bin/sh
# Runs sonde for a grader that reads a single output file. That file is valid JSON whenever the
# script is stopped.
#   run.sh [SPEC [OUTPUT]]
# It also reads these variables: SONDE_SPEC, SONDE_OUTPUT, SONDE (the binary), and SONDE_SUSTAIN and
# SONDE_TIME_LIMIT (in seconds). The run directory goes under TMPDIR. A language model is used if the
# environment names one.
set -u
here=$(dirname "$(readlink -f "$0")")
spec=${1:-${SONDE_SPEC:-/target/target_spec.json}}
output=${2:-${SONDE_OUTPUT:-/workspace/output.json}}
limit=${SONDE_TIME_LIMIT:-1320}

sonde=${SONDE:-}
for place in "$here/sonde" "$here/../../build/sonde" "$(command -v sonde)"; do
    [ -n "$sonde" ] || [ ! -x "$place" ] || sonde=$place
done

# A bundle's own libraries are used only if sonde cannot start with the machine's.
if [ -d "$here/lib" ] && ! "$sonde" --version >/dev/null 2>&1; then
    LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LD_LIBRARY_PATH
fi

if [ "$(readlink -f "$spec")" = "$(readlink -f "$output")" ]; then
    echo "run.sh: the output would overwrite the spec" >&2
    exit 2
fi
mkdir -p "$(dirname "$output")" || exit 2
echo '{"_evidence": {"summary": "sonde could not start; its standard error says why."}}' >"$output" || exit 2
if [ -z "$sonde" ]; then
    echo "run.sh: sonde was not found; run 'make', or set SONDE" >&2
    exit 3
fi

record=$(mktemp -d || mktemp -d -p /tmp || mktemp -d -p /var/tmp || mktemp -d -p /dev/shm)

# sonde keeps to the time limit by itself; timeout is there in case the driver hangs. sonde runs in
# the background so that this script can pass signals on to it, and descriptor 3 keeps its input.
exec 3<&0
timeout --foreground --kill-after=20 "$((limit + 120))" "$sonde" run "$spec" -o "$output" \
    --run-dir "$record" --checkpoint --explain --ncu \
    --sustain "${SONDE_SUSTAIN:-$((limit < 40 ? 1 : 10))}" --time-limit "$limit" <&3 &
child=$!
trap 'kill "$child" 2>/dev/null' TERM INT HUP
# A trapped signal ends wait early, so wait again until sonde has really exited.
until wait "$child"; status=$?; ! kill -0 "$child" 2>/dev/null; do :; done
rm -f "$output".[0-9]*.tmp

# Status 1 means that a target is disputed or failed. The file says which, so the script succeeds.
[ "$status" -eq 1 ] || exit "$status"
