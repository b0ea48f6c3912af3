cmake_minimum_required(VERSION 3.22)
project(Halyard VERSION 0.1.0 LANGUAGES C)

option(HALYARD_WERROR "Treat compiler warnings in src/ as errors" OFF)
option(HALYARD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
include(CTest)
include(GNUInstallDirs)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3f fftw3)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# What every file of the program and of its tests is built with.
add_library(halyard_settings INTERFACE)
target_include_directories(halyard_settings INTERFACE src)
target_compile_definitions(halyard_settings INTERFACE _GNU_SOURCE HALYARD_VERSION="${PROJECT_VERSION}")
# A kernel finds its own source by __FILE__, which must therefore be relative to src/. ccache, if it has a base_dir,
# hands the compiler paths from the build folder, or for a test from one up to two levels below it.
file(RELATIVE_PATH src_from_build ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/src)
foreach(src ${PROJECT_SOURCE_DIR}/src ${src_from_build} ../${src_from_build} ../../${src_from_build})
  target_compile_options(halyard_settings INTERFACE -fmacro-prefix-map=${src}/=)
endforeach()
target_compile_options(halyard_settings INTERFACE -fno-math-errno -fno-trapping-math)
target_link_libraries(halyard_settings INTERFACE MPI::MPI_C OpenMP::OpenMP_C PkgConfig::HWLOC PkgConfig::FFTW
                                                 PkgConfig::JANSSON m)
if(HALYARD_SANITIZE)
  target_compile_options(halyard_settings INTERFACE -g1 -fno-omit-frame-pointer -fsanitize=address,undefined
                                                    -fno-sanitize-recover=all)
  target_link_options(halyard_settings INTERFACE -fsanitize=address,undefined)
endif()

set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $<$<BOOL:${HALYARD_WERROR}>:-Werror>)

# Everything but main(). The files under cmake/ add to this list and to the settings.
file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c src/backends/cpu/*.c src/comm/transports/*.c src/io/*/*.c)
list(FILTER library_sources EXCLUDE REGEX "/app/main\\.c$")
file(GLOB modules CONFIGURE_DEPENDS cmake/*.cmake)
foreach(module ${modules})
  include(${module})
endforeach()

add_library(halyard_library STATIC ${library_sources})
target_link_libraries(halyard_library PUBLIC halyard_settings)
target_compile_options(halyard_library PRIVATE ${warnings})

add_executable(halyard src/app/main.c)
target_link_libraries(halyard PRIVATE halyard_library)
target_compile_options(halyard PRIVATE ${warnings})
set_target_properties(halyard PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # for an MPI outside the system's folders
install(TARGETS halyard)
if(HALYARD_SYCL)
  add_dependencies(halyard halyard_sycl)
endif()

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
