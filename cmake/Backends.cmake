# What the back ends need.

find_library(FFTW_OPENMP_LIBRARY fftw3f_omp HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)
target_link_libraries(halyard_settings INTERFACE ${FFTW_OPENMP_LIBRARY} PkgConfig::FFTW)
