# Whole simulations against physics. Each program takes the name of a back end, and then a pattern that picks tests.
get_directory_property(launch_environment DIRECTORY ../cli DEFINITION launch_environment)

# The arguments after the source go before the program on its command line.
function(add_physics_test source)
  cmake_path(GET source STEM name)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE test_support halyard_library)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  foreach(backend cpu cuda)
    add_test(NAME ${name}_${backend} COMMAND ${ARGN} $<TARGET_FILE:test_${name}> ${backend})
    set_tests_properties(${name}_${backend} PROPERTIES TIMEOUT 900 ENVIRONMENT
                         "${launch_environment};HALYARD_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel_cache")
  endforeach()
  set_tests_properties(${name}_cuda PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

file(GLOB physics_tests CONFIGURE_DEPENDS *.c)
foreach(source ${physics_tests})
  add_physics_test(${source})
endforeach()
add_physics_test(../mpi/ranks.c ${MPIEXEC_EXECUTABLE} -np 9)

add_executable(test_stream_order ../mpi/stream_order.c)
target_link_libraries(test_stream_order PRIVATE test_support halyard_library)
foreach(ranks 1 3)
  add_test(NAME stream_order_${ranks} COMMAND ${MPIEXEC_EXECUTABLE} -np ${ranks} $<TARGET_FILE:test_stream_order>)
  set_tests_properties(stream_order_${ranks} PROPERTIES TIMEOUT 900 ENVIRONMENT "${launch_environment}")
endforeach()
