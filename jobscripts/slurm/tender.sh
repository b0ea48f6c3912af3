#!/bin/bash
# The runs that a tender asks for, or those of some of its tests: tender.sh TENDER.json FOLDER [TEST...]
# Ask for the nodes of the largest test, and for the time that `halyard runs` shows. OPTIONS may hold further flags.
#SBATCH --job-name=halyard-tender
#SBATCH --nodes=1
#SBATCH --time=01:00:00

(($# >= 2)) || { echo "Usage: tender.sh TENDER.json FOLDER [TEST...]" >&2 && exit 1; }
# shellcheck source=jobscripts/slurm/common.sh
source "${JOBSCRIPTS:?submit this job with slurm/submit}/slurm/common.sh"
read -ra options <<<"${OPTIONS-}"

# tender_run FILES NODES GPUS THREADS FLAG...: uses as much of the job as the test allows.
# shellcheck disable=SC2317 # the runs call it
tender_run() {
    local ranks=$(($2 * ranks_per_node)) threads=()
    ((ranks <= all_ranks)) || ranks=$all_ranks
    if [[ $3 != any ]] && ((gpus_per_node > 0 && $3 > 0 && ranks > $3)); then ranks=$3; fi
    if [[ $4 != any ]] && ((ranks > $4)); then ranks=$4; fi
    ((ranks < ranks_per_node)) || ranks=$((ranks / ranks_per_node * ranks_per_node))
    if [[ $4 != any ]] && (($4 / ranks < SLURM_CPUS_ON_NODE / (ranks < ranks_per_node ? ranks : ranks_per_node))); then
        threads=(-ntomp $(($4 / ranks)))
    fi
    launch "$ranks" mdrun -g "$1" -json "$1" "${@:5}" "${threads[@]}" "${options[@]}"
}

"$halyard" runs "$1" "${@:3}" >"$results/runs.sh"
runs=$PWD/$results/runs.sh
mkdir -p "$2"
cd "$2"
# shellcheck source=/dev/null
source "$runs"
exit $status
