add_differentiated_program(collector_test
                           SOURCES births_test.cpp debug_forms.c finalizers_test.cpp
                                   lifetimes_test.cpp neighbours_test.cpp random_graph_test.cpp
                           FLAGS -O2 LIBRARIES gc gctba GTest::gmock_main)
target_compile_definitions(collector_test PRIVATE GC_THREADS)
foreach(hook marks finalizer)
  gtest_discover_tests(collector_test TEST_PREFIX collector.${hook}. DISCOVERY_MODE PRE_TEST
                       PROPERTIES ENVIRONMENT REVENANT_COLLECTOR_HOOK=${hook})
endforeach()

add_differentiated_program(with_gccpp SOURCES with_gccpp.cpp FLAGS -O2 LIBRARIES gccpp gc)
add_test(NAME collector.with_gccpp COMMAND with_gccpp)
add_differentiated_program(without_collector SOURCES without_collector.cpp FLAGS -O2)
add_test(NAME collector.absent COMMAND without_collector)

add_scenarios(CollectorLinks "${REVENANT_BIN_DIR}")
