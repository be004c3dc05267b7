# Built by clang alone, so that it has no twins.
add_library(native_library STATIC native_library.cpp)

# One program each: a call of `record` anywhere makes all of the caller's memory active.
foreach(name IN ITEMS adaptive_steps addresses bands binary_data bisections bytes cancellations cells clamps
                      codes convergence crossings cut_steps deflations extremes fields fine_roundings
                      gradient intrinsics kinks
                      last_steps long_functions longjmp mapped_files other_threads outcomes pipes
                      ratios record refusals roots rounding searches series shuffled_bytes signals skipped_terms
                      special_cases stencils step_sizes tallies text weights)
  add_differentiated_program(${name}_test SOURCES ${name}_test.cpp FLAGS -O2
                             LIBRARIES native_library GTest::gtest_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST)
endforeach()
find_package(TBB REQUIRED)
target_link_libraries(binary_data_test PRIVATE TBB::tbb)
target_link_libraries(cancellations_test PRIVATE TBB::tbb)
target_link_libraries(convergence_test PRIVATE TBB::tbb)
target_link_libraries(roots_test PRIVATE TBB::tbb)
target_link_libraries(skipped_terms_test PRIVATE TBB::tbb)
target_link_libraries(step_sizes_test PRIVATE TBB::tbb)

foreach(name shortcuts decompositions directions idle_loops infinities keys)
  add_differentiated_program(${name}_test SOURCES ${name}_test.cpp FLAGS -O2
                             LIBRARIES GTest::gtest_main TBB::tbb)
  target_include_directories(${name}_test SYSTEM PRIVATE /usr/include/eigen3)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST)
endforeach()

# Shortcuts are known by their forms, and the flags change those.
foreach(name adaptive_steps cells cut_steps deflations directions extremes fine_roundings infinities
             last_steps outcomes ratios special_cases step_sizes)
  foreach(level O0 O3)
    add_differentiated_program(${name}_${level}_test SOURCES ${name}_test.cpp FLAGS -${level}
                               LIBRARIES GTest::gtest_main TBB::tbb)
    target_include_directories(${name}_${level}_test SYSTEM PRIVATE /usr/include/eigen3)
    gtest_discover_tests(${name}_${level}_test TEST_PREFIX ${level}. DISCOVERY_MODE PRE_TEST)
  endforeach()
endforeach()

# Static, its data lies among the program's own.
set(kinds STATIC SHARED)
set(levels -O2 -O0)
foreach(kind level IN ZIP_LISTS kinds levels)
  string(TOLOWER ${kind} name)
  add_library(keeping_${name} ${kind} keeping_library.cpp)
  set_target_properties(keeping_${name} PROPERTIES CXX_VISIBILITY_PRESET default)
  add_differentiated_program(kept_${name}_test SOURCES kept_pointers_test.cpp FLAGS ${level}
                             LIBRARIES keeping_${name} GTest::gtest_main)
  gtest_discover_tests(kept_${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST)
endforeach()

# Linked with system_test.cpp, the others get far larger twins and take ten times as long to build.
set(library_sources callbacks_test.cpp library_bytes_test.cpp library_writes_test.cpp)
set(system_sources system_test.cpp)
foreach(name library system)
  add_differentiated_program(${name}_test SOURCES ${${name}_sources} FLAGS -O2
                             LIBRARIES native_library GTest::gtest_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST)

  # The C library's headers then call other functions.
  add_differentiated_program(${name}_fortified_test SOURCES ${${name}_sources}
                             FLAGS -O2 -D_FORTIFY_SOURCE=3 -Wno-unused-result
                             LIBRARIES GTest::gtest_main)
  gtest_discover_tests(${name}_fortified_test TEST_PREFIX Fortified. DISCOVERY_MODE PRE_TEST)
endforeach()

# These flags take facts out of the IR.
add_differentiated_program(bare_test SOURCES bytes_test.cpp codes_test.cpp longjmp_test.cpp
                                             shuffled_bytes_test.cpp
                           FLAGS -Oz -fwrapv -fno-builtin LIBRARIES GTest::gtest_main)
gtest_discover_tests(bare_test TEST_PREFIX bare. DISCOVERY_MODE PRE_TEST)
