# A plan needs no MPI, no hwloc and no back end: this program has the sources of src/plan and src/core, and libm.
file(GLOB plan_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/plan/*.c ${PROJECT_SOURCE_DIR}/src/core/*.c)
add_executable(test_plan_alone plan_alone.c ${plan_sources})
target_include_directories(test_plan_alone PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_plan_alone PRIVATE _GNU_SOURCE)
target_link_libraries(test_plan_alone PRIVATE m)
add_test(NAME plan_alone COMMAND test_plan_alone)

# The same program passes if its wrapper runs, and fails if not.
add_executable(test_wrapper wrapper.c)
target_link_libraries(test_wrapper PRIVATE test_support halyard_library)
target_link_options(test_wrapper PRIVATE LINKER:--wrap=box_volume)
add_test(NAME wrapper_runs COMMAND test_wrapper call)
add_test(NAME wrapper_never_runs COMMAND test_wrapper)
set_tests_properties(wrapper_never_runs PROPERTIES WILL_FAIL TRUE)
