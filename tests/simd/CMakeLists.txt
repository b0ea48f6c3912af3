# Each instruction set. One that the processor lacks is skipped.

add_executable(test_forms forms.c)
target_link_libraries(test_forms PRIVATE test_support halyard_library)
foreach(set ${simd_sets})
  add_physics_test(forms_${set} test_forms ${set})
  # The tests that end in _cpu have the best set, so these skip it.
  foreach(name flavours pair_list forces dynamics)
    add_physics_test(${name}_${set} test_${name} cpu:${set})
  endforeach()
endforeach()

add_executable(test_cubics cubics.c)
target_link_libraries(test_cubics PRIVATE test_support halyard_library)
target_simd_set(test_cubics portable)
add_test(NAME cubics COMMAND test_cubics)

# NEON under emulation. The program runs on one rank with Fourier sums of its own, so it never calls the libraries
# that the linker cannot find for Arm, nor the portable forms.
find_program(ARM_COMPILER aarch64-linux-gnu-gcc)
find_program(ARM_EMULATOR qemu-aarch64)
if(ARM_COMPILER AND ARM_EMULATOR AND NOT HALYARD_SANITIZE AND NOT neon IN_LIST simd_sets)
  set(src ${PROJECT_SOURCE_DIR}/src)
  file(GLOB sources CONFIGURE_DEPENDS ${src}/core/*.c ${src}/backends/*.c ${src}/backends/cpu/*.c ${src}/nbnxm/*.c
       ${src}/pme/*.c ${src}/listed/*.c ${src}/fep/*.c ${src}/update/*.c ${src}/reference/*.c)
  list(FILTER sources EXCLUDE REGEX "/(fft|cache|region)\\.c$")
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_headers)
  foreach(source ${sources} ${simd_sources} ${src}/comm/comm.c ${src}/comm/exchange.c ${src}/comm/totals.c forms.c
          ../support/alchemy.c ../support/systems.c ../support/evaluate.c ../support/molecules.c ../support/testing.c)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    string(MAKE_C_IDENTIFIER ${name} object)
    set(flags -O1)
    if(source IN_LIST simd_sources)
      set(flags -O2 -ffp-contract=fast -DSIMD_SET=neon -DSIMD_HEADER="backends/cpu/simd/neon.h" ${warnings})
    endif()
    add_custom_command(
      OUTPUT ${object}.o
      COMMAND ${ARM_COMPILER} ${flags} -fopenmp -fno-math-errno -D_GNU_SOURCE -I${src} -I${PROJECT_SOURCE_DIR}/tests
              ${mpi_headers} -idirafter ${RANDOM123_INCLUDE_DIR} -MD -MF ${object}.d -c ${source} -o ${CMAKE_CURRENT_BINARY_DIR}/${object}.o
      DEPENDS ${source}
      DEPFILE ${object}.d
      COMMENT "Building ${name} for Arm"
      VERBATIM COMMAND_EXPAND_LISTS)
    list(APPEND objects ${object}.o)
  endforeach()
  add_custom_command(
    OUTPUT forms_for_arm
    COMMAND ${ARM_COMPILER} -static -fopenmp ${objects} -lm -Wl,--unresolved-symbols=ignore-all -o forms_for_arm
    DEPENDS ${objects}
    VERBATIM)
  add_custom_target(test_forms_neon ALL DEPENDS forms_for_arm)
  add_physics_test(forms_neon ${ARM_EMULATOR} ${CMAKE_CURRENT_BINARY_DIR}/forms_for_arm neon)
endif()
