# shellcheck shell=bash disable=SC2034
# The settings for LUMI-G, whose nodes have 64 cores and eight MI250X dies. Copy this file over ../site.sh, which
# explains the settings, and put in your project.

# Build with the same modules. partition/G makes the compiler link the GTL library that MPI needs for GPU memory.
load_environment() {
    module load LUMI partition/G rocm
}
halyard=halyard

gpus_per_node=8
ranks_per_node=8
site_flags=(-nb gpu -backend hip -label LUMI-G)
default_flags=(-case water-8m -nsteps -1 -maxh 0.05 -resethway)
sbatch_options=(--partition=standard-g --account=project_XXXXXXXXX --mem=0)

# Rank n has die n, and the cores of the cache that is wired to that die. The system keeps the first of each eight.
visible_gpu_variable=ROCR_VISIBLE_DEVICES
cpu_bind=mask_cpu:0xfe000000000000,0xfe00000000000000,0xfe0000,0xfe000000,0xfe,0xfe00,0xfe00000000,0xfe0000000000

export MPICH_GPU_SUPPORT_ENABLED=1
srun_options=(--mpi=cray_shasta)
