include_directories(../api)
foreach(name IN ITEMS heaps schedules replays fixed_point recorded unseen_input)
  add_differentiated_program(checkpoint_${name}_test SOURCES ${name}_test.cpp FLAGS -O2
                             LIBRARIES native_library GTest::gtest_main)
  gtest_discover_tests(checkpoint_${name}_test DISCOVERY_MODE PRE_TEST)
endforeach()

add_differentiated_program(checkpoint_collector_test SOURCES collector_test.cpp FLAGS -O2
                           LIBRARIES gc GTest::gtest_main)
gtest_discover_tests(checkpoint_collector_test DISCOVERY_MODE PRE_TEST)

# Unoptimised, the C++ library's inline members are calls into it.
add_differentiated_program(checkpoint_replays_debug_test SOURCES replays_test.cpp FLAGS -O0 -g
                           LIBRARIES native_library GTest::gtest_main)
gtest_discover_tests(checkpoint_replays_debug_test TEST_PREFIX debug. DISCOVERY_MODE PRE_TEST)

# For leaks, double frees and mismatched frees. Valgrind stands behind the runtime's own hooks.
find_program(VALGRIND valgrind REQUIRED)
add_test(NAME checkpoint_heaps_under_valgrind
         COMMAND "${VALGRIND}" --quiet --error-exitcode=1 --leak-check=full
                 --errors-for-leak-kinds=definite,indirect --undef-value-errors=no
                 --soname-synonyms=somalloc=nouserintercepts
                 $<TARGET_FILE:checkpoint_heaps_test>)
