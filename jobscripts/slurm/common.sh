# shellcheck shell=bash
# What every job starts with.

# shellcheck source=jobscripts/site.sh
source "$JOBSCRIPTS/site.sh"
load_environment
unset OMP_NUM_THREADS # a rank then takes a thread for each core of its share
set -euo pipefail

(($#)) || set -- "${default_flags[@]}"
all_ranks=$((SLURM_JOB_NUM_NODES * ranks_per_node))
results=$SLURM_JOB_NAME-$SLURM_JOB_ID
mkdir -p "$results"

# launch RANKS COMMAND [FLAG...]: fills as few nodes as it can. A run that fails does not end the job, but gives it its
# exit status.
status=0
launch() {
    local per_node=$(($1 < ranks_per_node ? $1 : ranks_per_node)) program=("$halyard")
    [[ -z ${visible_gpu_variable-} || $gpus_per_node == 0 ]] ||
        program=("$JOBSCRIPTS/slurm/own-gpu" "$visible_gpu_variable" "$gpus_per_node" "$halyard")
    srun --nodes=$(($1 / per_node)) --ntasks="$1" --ntasks-per-node=$per_node --distribution=block \
        --cpu-bind="${cpu_bind-none}" --kill-on-bad-exit=1 "${srun_options[@]}" \
        "${program[@]}" "${@:2}" -pin on -noconfout "${site_flags[@]}" || status=$?
}

# mdrun RANKS NAME [FLAG...]: writes NAME.log and NAME.json.
mdrun() {
    launch "$1" mdrun -g "$results/$2" -json "$results/$2" "${@:3}"
}

# The rank counts of a sweep: 1, 2, 4... GPUs of one node, then 1, 2, 4... nodes, and last the whole job.
sweep() {
    local ranks
    for ((ranks = 1; gpus_per_node > 0 && ranks < ranks_per_node; ranks *= 2)); do echo $ranks; done
    for ((ranks = ranks_per_node; ranks < all_ranks; ranks *= 2)); do echo $ranks; done
    echo $all_ranks
}

# Reports on all results, and ends the job.
finish() {
    local files
    mapfile -t files < <(find "$results" -name '*.json' | sort --version-sort)
    ((${#files[@]} == 0)) || "$halyard" report "${files[@]}" -html "$results/report" -csv "$results/report"
    exit $status
}
