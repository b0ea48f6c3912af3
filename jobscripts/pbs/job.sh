#!/bin/bash
# The job that `submit` queues: job.sh mdrun|screen [HALYARD-FLAG...]

# shellcheck source=jobscripts/site.sh
source "$(dirname "$0")/../site.sh"
load_environment
set -euo pipefail

cd "$PBS_O_WORKDIR"
results=$PBS_JOBNAME-${PBS_JOBID%%.*}
mkdir -p "$results"
(($# > 1)) || set -- "$1" "${default_flags[@]}"
[[ $1 == screen ]] || set -- "$@" -g "$results/result"

# The node file has a line for each rank.
[[ -z ${machinefile_option=-machinefile} ]] || mpirun+=("$machinefile_option" "$PBS_NODEFILE")
status=0
"${mpirun[@]}" -n "$(wc -l <"$PBS_NODEFILE")" \
    "$halyard" "$@" -json "$results/result" -pin on -noconfout "${site_flags[@]}" || status=$?
[[ ! -e $results/result.json ]] ||
    "$halyard" report "$results/result.json" -html "$results/report" -csv "$results/report"
exit $status
