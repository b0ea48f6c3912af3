# shellcheck shell=bash disable=SC2034
# The site's settings, for Slurm, PBS and JUBE. The scripts need no other change.

# Runs at the start of each job.
load_environment() {
    : # module load openmpi cuda halyard
}
halyard=halyard

gpus_per_node=4  # 0 for processors alone
ranks_per_node=4 # one for each GPU; without GPUs, try one for every 4 to 8 cores

# For every run. With `-nb gpu`, a node that has lost its GPUs fails instead of running on its processors.
site_flags=(-nb gpu -label 'My cluster')

# For a job that is given no flags. Each run lasts three minutes on any hardware, and the second half is timed.
default_flags=(-case water-1m -nsteps -1 -maxh 0.05 -resethway)

# Slurm. Add --partition and --account.
sbatch_options=(--mem=0)

# PBS. Add -q and -A.
qsub_options=(-l walltime=00:15:00)
cores_per_node=64

# Under Slurm, this variable shows each rank only its own GPU: CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES or
# ZE_AFFINITY_MASK. Some MPI libraries need that. If it is empty, Halyard chooses among all of a node's GPUs.
visible_gpu_variable=

# For srun's --cpu-bind. With none, Halyard pins each rank to cores near its GPU.
cpu_bind=none

# The MPI that Halyard was built with: openmpi, intel or cray.
mpi=openmpi

# Slurm uses srun_options, and `srun --mpi=list` shows what it offers. PBS uses mpirun, which should leave the ranks
# unbound. It gets -n, and the node file after machinefile_option (-machinefile) unless that is set to nothing.
case $mpi in
openmpi)
    srun_options=(--mpi=pmix)
    mpirun=(mpirun --bind-to none)
    ;;
intel)
    export I_MPI_PIN=off
    # Slurm's own PMI-2 library, wherever the site keeps it.
    srun_options=(--mpi=pmi2 "--export=ALL,I_MPI_PMI_LIBRARY=/usr/lib64/libpmi2.so")
    mpirun=(mpirun)
    ;;
cray)
    # This aborts at the start unless Halyard was linked with Cray's GTL library: build with the module
    # craype-accel-nvidia80, craype-accel-amd-gfx90a or their like, or preload libmpi_gtl_cuda.so or
    # libmpi_gtl_hsa.so in load_environment.
    ((gpus_per_node == 0)) || export MPICH_GPU_SUPPORT_ENABLED=1
    srun_options=(--mpi=cray_shasta)
    mpirun=(mpiexec --ppn "$ranks_per_node" --cpu-bind none) # of PALS, which reads the node file by itself
    machinefile_option=
    ;;
*)
    echo "site.sh: mpi is '$mpi', but must be openmpi, intel or cray" >&2
    exit 1
    ;;
esac
