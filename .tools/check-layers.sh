#!/usr/bin/env bash
# Checks the layout that docs/architecture.md describes: a folder includes only itself and folders in
# lower rows, no folder holds too many modules, and outside libraries stay in their one folder.
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

# From the top down. Folders in one row may not include each other.
rows=(
    "agent/commands"
    "agent/cli agent/mcp"
    "agent/report agent/kernel_report"
    "agent/display agent/export"
    "agent/optimize"
    "agent/profile agent/compare agent/tune agent/instructions"
    "agent/check"
    "agent/kernel"
    "agent/model"
    "agent/planner"
    "agent/loop"
    "agent/results agent/diagnose"
    "agent/environment"
    "agent/ledger"
    "agent/analysis agent/names"
    "agent/catalogue"
    "agent/sass"
    "agent/common"
    "llm"
    "runtime/server"
    "runtime/gpu"
    "runtime/compile runtime/python"
    "runtime/worker"
    "runtime/program"
    "runtime/ncu runtime/injection"
    "runtime/base"
)
most_modules=20

declare -A row_of
for row in "${!rows[@]}"; do
    for folder in ${rows[row]}; do
        row_of[$folder]=$row
    done
done

status=0
complain() {
    echo "$1" >&2
    status=1
}

# Prints why the file may not include the header, or nothing.
objection_to() {
    local file=$1 header=$2 from=${1%/*} to=${2%/*}
    case $header in
    cuda.h) [[ $from == runtime/gpu ]] || echo "only runtime/gpu may include it" ;;
    nvrtc.h) [[ $from == runtime/compile ]] || echo "only runtime/compile may include it" ;;
    curl/*) [[ $from == llm ]] || echo "only llm may include it" ;;
    ../* | */../*) echo "includes are written from the top of the tree" ;;
    agent/* | llm/* | runtime/* | test/*)
        if [[ $from == "$to" ]]; then
            return
        elif [[ -z ${row_of[$to]:-} ]] || ((${row_of[$to]} <= ${row_of[$from]})); then
            echo "$to is not below $from"
        elif [[ $from == llm && $to != runtime/base ]]; then
            echo "llm may include only runtime/base"
        elif [[ $to =~ ^runtime/(compile|gpu|server)$ && $from == agent/* && $file != agent/commands/worker.c ]]; then
            echo "$to is the worker's side of the pipe"
        fi
        ;;
    esac
}

while read -r folder; do
    if [[ -z ${row_of[$folder]:-} ]]; then
        complain "$folder: has no row in $0"
        continue
    fi
    modules=$(find "$folder" -maxdepth 1 -name '*.[ch]' | sed 's/\.[ch]$//' | sort -u | wc -l)
    ((modules <= most_modules)) || complain "$folder: holds $modules modules; the most is $most_modules"
    while IFS=: read -r file line header; do
        objection=$(objection_to "$file" "$header")
        [[ -z $objection ]] || complain "$file:$line: includes $header, but $objection"
    done < <(grep -HnE '^\s*#\s*include\s*[<"]' "$folder"/*.[ch] | sed -E 's/:\s*#\s*include\s*[<"]([^>"]*).*/:\1/')
done < <(find agent llm runtime -name '*.[ch]' -printf '%h\n' | sort -u)
exit "$status"
