# What is installed beside the program, and the packages that `cpack` makes of it all.
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/halyard)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/halyard)
install(FILES docs/result.schema.json docs/tender.schema.json docs/bid.schema.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/halyard)
install(DIRECTORY jobscripts DESTINATION ${CMAKE_INSTALL_DATADIR}/halyard USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN runs EXCLUDE)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME halyard)
set(CPACK_PACKAGE_FILE_NAME halyard-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Halyard project" CACHE STRING "The maintainer that a .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "molecular dynamics mini-app for choosing and accepting HPC hardware")
set(CPACK_PACKAGE_DESCRIPTION "Halyard runs GROMACS's inputs under MPI on GPUs and processors, checks its own
answers, screens nodes, and compares results.")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /\\.git ${PROJECT_SOURCE_DIR}/build /__pycache__/)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# That finds the libraries that the program is linked to, but not their launcher, nor what it loads at run time.
if(MPI_C_LIBRARIES MATCHES mpich)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS mpich)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
endif()
if(HALYARD_OPENCL)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, opencl-icd")
endif()
include(CPack)
