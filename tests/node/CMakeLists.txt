# Pretended nodes of several vendors.
get_directory_property(launch_environment DIRECTORY ../cli DEFINITION launch_environment)

function(add_node_test name ranks)
  add_executable(test_${name} ${name}.c)
  target_link_libraries(test_${name} PRIVATE test_support halyard_library)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} -np ${ranks} $<TARGET_FILE:test_${name}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${launch_environment}")
endfunction()

add_node_test(gpu_placement 8)
