#!/usr/bin/env bash
#SBATCH --job-name=sonde
#SBATCH --exclusive
#SBATCH --time=10
#SBATCH --output=sonde-%j.out
#
# Measures every GPU of the job's nodes, with one task each, and then compares them. The job fails if
# a GPU stands out or is missing. sonde and the working directory must be on a file system that the
# nodes share.
#
#   sbatch --nodelist='gpu[01-16]' --nodes=16 --gpus-per-node=8 sweep.sbatch SPEC [COMPARE-OPTIONS]
set -u
spec=${1:?name a spec, such as core.json}
shift
gpus=${SLURM_GPUS_PER_NODE:?give sbatch --gpus-per-node}
gpus=${gpus##*:}
export SONDE=${SONDE:-sonde}
export SWEEP=sonde-sweep-$SLURM_JOB_ID

# The run directories are listed beforehand, so that compare reports a task that never ran.
runs=()
for node in $(scontrol show hostnames "$SLURM_JOB_NODELIST"); do
    for ((gpu = 0; gpu < gpus; gpu++)); do
        runs+=("$SWEEP/$node/gpu$gpu")
    done
done

# Each task sees all of its node's GPUs, and measures the one with its own local id.
# shellcheck disable=SC2016
srun --ntasks-per-node="$gpus" --gpu-bind=none --kill-on-bad-exit=0 --wait=0 --label bash -c '
    run=$SWEEP/$SLURMD_NODENAME/gpu$SLURM_LOCALID
    exec "$SONDE" run "$1" --quiet --device "$SLURM_LOCALID" --run-dir "$run" -o "$run/results.json"
' task "$spec"

exec "$SONDE" compare "${runs[@]}" "$@"
