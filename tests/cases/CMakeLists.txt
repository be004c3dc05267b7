# Each case is built by its own test, as a user would build it, in each configuration.
file(GLOB cases CONFIGURE_DEPENDS *.cpp)
set(driver "${REVENANT_BIN_DIR}/revenant-c++")
set(check "${CMAKE_CURRENT_SOURCE_DIR}/harness/check")

function(add_configuration configuration)
  set(harness "${CMAKE_CURRENT_BINARY_DIR}/${configuration}.o")
  add_test(NAME Cases.${configuration}.harness
           COMMAND "${driver}" -std=c++20 ${ARGN} -c "${CMAKE_CURRENT_SOURCE_DIR}/harness/case_main.cpp"
                   -o "${harness}")
  set_tests_properties(Cases.${configuration}.harness PROPERTIES FIXTURES_SETUP ${configuration})
  foreach(case IN LISTS cases)
    cmake_path(GET case STEM name)
    # Eigen takes twenty times as long to build as the rest, so it meets fewer configurations.
    if(name MATCHES "eigen" AND NOT configuration STREQUAL "O2"
       AND NOT name MATCHES "geometry|packets")
      continue()
    endif()
    add_test(NAME Cases.${configuration}.${name}
             COMMAND "${check}" "${driver}" "${case}" "${harness}" ${ARGN})
    set_tests_properties(Cases.${configuration}.${name} PROPERTIES
                         FIXTURES_REQUIRED ${configuration} TIMEOUT 600)
    if(configuration STREQUAL "O2" AND (NOT name MATCHES "eigen" OR name MATCHES "geometry"))
      set_tests_properties(Cases.${configuration}.${name} PROPERTIES ENVIRONMENT COMPARE_PLANS=1)
    endif()
  endforeach()
endfunction()

add_configuration(O2 -O2)
add_configuration(O0 -O0 -g)
add_configuration(O3 -O3 -march=native)
