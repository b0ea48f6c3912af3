# The gromacs workload: its cluster-pair lists, and its step.

add_physics_program(cluster_list cluster_list.c halyard_library)
add_physics_program(workload step.c halyard_library)
add_physics_program(workload_messages messages.c halyard_library)
foreach(backend cpu cuda)
  add_physics_test(cluster_list_${backend} test_cluster_list ${backend})
  add_physics_test(workload_${backend} test_workload ${backend})
  add_physics_test(workload_ranks_${backend} ${MPIEXEC_EXECUTABLE} -np 3 $<TARGET_FILE:test_workload> ${backend}
                   *_in_every_layout)
endforeach()
reserve_cores(workload_ranks_cpu 3)
add_physics_test(workload_ranks_division ${MPIEXEC_EXECUTABLE} -np 3 $<TARGET_FILE:test_workload> cpu *_of_gromacs)
add_physics_test(workload_ranks_refusals ${MPIEXEC_EXECUTABLE} -np 3 $<TARGET_FILE:test_workload> cpu *_is_refused)
add_physics_test(workload_messages ${MPIEXEC_EXECUTABLE} -np 12 $<TARGET_FILE:test_workload_messages> cpu)
add_physics_test(cluster_list_portable test_cluster_list cpu:portable a_triclinic_*)
add_physics_test(cluster_list_opencl test_cluster_list opencl rolling_*)

if(TARGET halyard_library_teams)
  add_physics_program(cluster_list_teams cluster_list.c halyard_library_teams)
  add_physics_program(workload_teams step.c halyard_library_teams)
  foreach(width 16 32 64)
    add_physics_test(cluster_list_teams_${width} test_cluster_list_teams cpu rolling_*)
    add_physics_test(workload_teams_${width} test_workload_teams cpu *_in_each_flavour)
    set_property(TEST cluster_list_teams_${width} workload_teams_${width} APPEND PROPERTY ENVIRONMENT
                 HALYARD_TEST_TEAM=${width})
  endforeach()
endif()

separate_mpi_sessions()
