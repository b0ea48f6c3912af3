# The devices that only tests have, and the tests of the device layer.

target_sources(test_support PRIVATE adversary.c)

# The library again, with a GPU's teams (see teams.h). AddressSanitizer cannot follow its changes of stack.
if(NOT HALYARD_SANITIZE)
  set(generated_sources ${library_sources})
  list(FILTER generated_sources INCLUDE REGEX "/embedded/[^/]*$")
  set_source_files_properties(${generated_sources} PROPERTIES GENERATED ON)
  set_source_files_properties(teams.c PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE)
  add_library(halyard_library_teams STATIC ${library_sources} teams.c)
  add_dependencies(halyard_library_teams halyard_library)
  target_include_directories(halyard_library_teams PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(halyard_library_teams PUBLIC -g1 "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/teams.h")
  target_link_libraries(halyard_library_teams PUBLIC halyard_settings)

  if(TARGET halyard)
    add_executable(halyard_teams ${PROJECT_SOURCE_DIR}/src/app/main.c)
    target_link_libraries(halyard_teams PRIVATE halyard_library_teams)
    set_target_properties(halyard_teams PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()

  # Any unit test can be built with it, as test_NAME_teams. CTest runs those of `team_tests`.
  foreach(source ${unit_tests})
    cmake_path(GET source STEM name)
    add_executable(test_${name}_teams EXCLUDE_FROM_ALL ${source})
    target_link_libraries(test_${name}_teams PRIVATE test_support halyard_library_teams)
    if(name IN_LIST team_tests)
      set_target_properties(test_${name}_teams PROPERTIES EXCLUDE_FROM_ALL OFF)
      add_test(NAME ${name}_teams COMMAND test_${name}_teams)
    endif()
  endforeach()
endif()

# These programs have the kernels of probes.h. They bring their own table of sources, which has that file
# too, and which the linker takes in place of the library's.
function(embed_probes)
  set(PROJECT_BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR})
  set(library_sources)
  embed_files(kernel_sources ${PROJECT_SOURCE_DIR}/src ${kernel_files} ../tests/devices/probes.h)
  set(probe_sources ${library_sources} PARENT_SCOPE)
endfunction()
embed_probes()
# As for the library, but make starts the compiler in this folder.
file(RELATIVE_PATH root_from_here ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/tests)
cmake_path(GET root_from_here PARENT_PATH root_from_here)
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/tests/=../tests/
                    -fmacro-prefix-map=${root_from_here}/tests/=../tests/)

add_executable(test_device test_device.c ${probe_sources})
target_link_libraries(test_device PRIVATE test_support halyard_library)
foreach(backend cpu adversary cuda hip opencl)
  add_test(NAME device_${backend} COMMAND test_device ${backend})
endforeach()
add_test(NAME device_opencl_barriers COMMAND test_device opencl)

add_executable(test_resources test_resources.c)
target_link_libraries(test_resources PRIVATE test_support halyard_library)
foreach(backend cpu adversary cuda hip opencl)
  add_test(NAME resources_${backend} COMMAND test_resources ${backend})
endforeach()

set_tests_properties(device_cuda device_hip device_opencl device_opencl_barriers resources_cuda resources_hip
                     resources_opencl PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${cache_environment}")
set_property(TEST device_opencl_barriers APPEND PROPERTY ENVIRONMENT HALYARD_OPENCL_BARRIERS=1)

foreach(team 16 64)
  add_test(NAME device_opencl_${team}_lanes COMMAND test_device opencl)
  set_tests_properties(device_opencl_${team}_lanes PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT "${cache_environment};HALYARD_SUB_GROUP_SIZE=${team}")
endforeach()

add_executable(test_adversary test_adversary.c)
target_link_libraries(test_adversary PRIVATE test_support halyard_library)
add_test(NAME adversary COMMAND test_adversary)

if(TARGET halyard_library_teams)
  add_executable(test_device_teams test_device.c)
  target_link_libraries(test_device_teams PRIVATE test_support halyard_library_teams)
  foreach(width 16 32 64)
    add_test(NAME device_teams_${width} COMMAND test_device_teams cpu)
    set_property(TEST device_teams_${width} PROPERTY ENVIRONMENT HALYARD_TEST_TEAM=${width})
  endforeach()

  add_executable(test_teams test_teams.c)
  target_link_libraries(test_teams PRIVATE test_support halyard_library_teams)
  add_test(NAME teams COMMAND test_teams)
endif()

add_executable(test_all_kernels test_all_kernels.c)
target_link_libraries(test_all_kernels PRIVATE test_support halyard_library)

if(HALYARD_CUDA)
  add_executable(test_cuda_compile test_cuda_compile.c ${probe_sources})
  target_link_libraries(test_cuda_compile PRIVATE test_support halyard_library)
  add_test(NAME cuda_compile COMMAND test_cuda_compile)

  add_test(NAME cuda_kernels COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:test_all_kernels> cuda)
  set_property(TEST cuda_kernels PROPERTY ENVIRONMENT HALYARD_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel_cache
               OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
endif()

separate_mpi_sessions()
