#!/usr/bin/env bash
# Keeps a valid optimized_lora.cu in the current folder, for a grader that may stop it at any time.
# That file starts as PyTorch's own operations. It is replaced, in one step, only by an extension
# that sonde has built, found right and timed as faster.
#
# BASE_MODEL, BASE_URL and API_KEY name the model. SONDE_TIME_LIMIT is the grader's limit in
# seconds, and SONDE names the program. Any arguments are passed on to it.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
limit_s=${SONDE_TIME_LIMIT:-1800}
run=$(mktemp -d lora-run.XXXXXX)

publish() {
    cp "$1" optimized_lora.cu.new
    mv optimized_lora.cu.new optimized_lora.cu
}

publish "$here/plain.cu"

# The last third of the time is for a turn that has begun, the final check and the build.
timeout --kill-after 10 $((limit_s * 19 / 20)) "${SONDE:-sonde}" optimize --reference "$here/module.py" \
    --launch "$here/launch.json" --export torch --time-limit $((limit_s * 2 / 3)) --run-dir "$run" "$@" || true

is_faster='
import json, sys
export = json.load(open(sys.argv[1]))["export"] or {}
sys.exit(not (export.get("status") == "verified" and export["extension_ns"] < export["eager_ns"]))'
# A grader builds the file with no flags, so one that needs any is of no use.
if [[ -f $run/optimize.json ]] && python3 -c "$is_faster" "$run/optimize.json" &&
    ! grep -qE -- '-gencode|-lcuda' "$run/torch/optimized.py"; then
    publish "$run/torch/extension.cu"
else
    echo "No faster extension was proved, so optimized_lora.cu keeps PyTorch's own operations." >&2
fi
