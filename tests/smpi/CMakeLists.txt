# The program that scripts/simulate runs. It is built with any MPI, so that it keeps up with the kernels.
add_executable(halyard_simulated probe.c work.c ${PROJECT_SOURCE_DIR}/src/app/main.c)
target_link_libraries(halyard_simulated PRIVATE halyard_library)
target_include_directories(halyard_simulated PRIVATE ..)
set(wrapped step_advance search_everything outlook_begin device_set_poll gethostname MPI_Isend MPI_Waitall
            threads_launch cpu_fft_create cpu_fft_run)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(halyard_simulated PRIVATE ${wrapped})
