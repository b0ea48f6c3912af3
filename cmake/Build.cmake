# Notes what the program was built from, for src/output/provenance.h. The build runs this same file as a script each
# time, so that the note follows every edit without a new configuration.
if(CMAKE_SCRIPT_MODE_FILE)
  set(commit "")
  if(EXISTS ${source}/.git)
    execute_process(COMMAND git -C ${source} describe --always --dirty --abbrev=12 --exclude=*
                    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()

  # The hash of what sha256sum prints for the files that go into the program, in the order of their names.
  file(GLOB_RECURSE names RELATIVE ${source} ${source}/src/* ${source}/cmake/* ${source}/inputs/*)
  list(FILTER names INCLUDE REGEX "/[^./][^/]*\\.(c|cpp|h|html|css|cmake|tpr|energy)$")
  list(APPEND names CMakeLists.txt)
  list(SORT names)
  set(listing "")
  foreach(name IN LISTS names)
    file(SHA256 ${source}/${name} hash)
    string(APPEND listing "${hash}  ${name}\n")
  endforeach()
  string(SHA256 hash "${listing}")

  string(STRIP "${flags}" flags)
  string(REGEX REPLACE "([\\\"])" "\\\\\\1" flags "${flags}")
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
const char build_commit[] = "@commit@";
const char build_source[] = "@hash@";
const char build_flags[] = "@flags@";
]])
  return()
endif()

string(TOUPPER ${CMAKE_BUILD_TYPE} build_type)
get_target_property(own_flags halyard_settings INTERFACE_COMPILE_OPTIONS)
list(FILTER own_flags EXCLUDE REGEX prefix-map)
list(JOIN own_flags " " own_flags)
set(build_note ${PROJECT_BINARY_DIR}/embedded/build.c)
add_custom_target(halyard_build_note BYPRODUCTS ${build_note} VERBATIM
  COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -Doutput=${build_note}
          "-Dflags=${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}} ${own_flags}" -P ${CMAKE_CURRENT_LIST_FILE})
list(APPEND library_sources ${build_note})
