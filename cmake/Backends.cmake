# What the back ends need.

find_library(FFTW_OPENMP_LIBRARY fftw3f_omp HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)
target_link_libraries(halyard_settings INTERFACE ${FFTW_OPENMP_LIBRARY} PkgConfig::FFTW)

# CUDA needs only the toolkit's headers to build: its libraries are loaded, and its kernels compiled, at run time.
find_package(CUDAToolkit 12.1 QUIET)
option(HALYARD_CUDA "Build the CUDA back end" ${CUDAToolkit_FOUND})
if(HALYARD_CUDA)
  find_package(CUDAToolkit 12.1 REQUIRED)
  target_compile_definitions(halyard_settings INTERFACE HALYARD_CUDA)
  target_include_directories(halyard_settings SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(halyard_settings INTERFACE ${CMAKE_DL_LIBS})
  # Given as a plain option, so that installing keeps it.
  target_link_options(halyard_settings INTERFACE LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR})

  file(GLOB cuda_sources CONFIGURE_DEPENDS src/backends/cuda/*.c)
  list(APPEND library_sources ${cuda_sources})

  include(${CMAKE_CURRENT_LIST_DIR}/Embed.cmake)
  file(GLOB kernel_files RELATIVE ${PROJECT_SOURCE_DIR}/src CONFIGURE_DEPENDS src/*/kernels/*.h)
  list(APPEND kernel_files backends/kernel.h backends/cuda/dialect.h)
  embed_files(kernel_sources ${PROJECT_SOURCE_DIR}/src ${kernel_files})
endif()
