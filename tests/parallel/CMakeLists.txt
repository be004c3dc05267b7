find_package(TBB REQUIRED)
include_directories(../api ../checkpoint)
foreach(name IN ITEMS containers loops recorded)
  add_differentiated_program(parallel_${name}_test SOURCES ${name}_test.cpp FLAGS -O2
                             LIBRARIES TBB::tbb TBB::tbbmalloc GTest::gtest_main)
  gtest_discover_tests(parallel_${name}_test DISCOVERY_MODE PRE_TEST)
endforeach()

# The same loops under ThreadSanitizer, with the runtime built again for it. It cannot see into
# oneTBB, so plain threads stand in for that.
get_target_property(runtime_sources revenant SOURCES)
list(TRANSFORM runtime_sources PREPEND "${PROJECT_SOURCE_DIR}/runtime/" REGEX "^[^/]")
list(FILTER runtime_sources INCLUDE REGEX "/runtime/(task|collector|checkpoint|parallel)/")
add_library(sanitized_runtime SHARED ${runtime_sources})
target_compile_definitions(sanitized_runtime PRIVATE REVENANT_BUILDING_RUNTIME)
target_compile_options(sanitized_runtime PRIVATE -fsanitize=thread -O0 -gline-tables-only
                       "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(sanitized_runtime PRIVATE "${PROJECT_SOURCE_DIR}/runtime/task/task.hpp")
target_link_libraries(sanitized_runtime PRIVATE revenant_foundation)
add_library(plain_threads SHARED plain_threads.cpp)
target_include_directories(plain_threads PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_options(plain_threads PRIVATE -fsanitize=thread)
target_link_libraries(plain_threads PRIVATE TBB::tbb)
set_target_properties(sanitized_runtime PROPERTIES OUTPUT_NAME revenant SOVERSION 0)
set_target_properties(plain_threads PROPERTIES OUTPUT_NAME revenant-threads SOVERSION 0)

add_differentiated_program(parallel_sanitized_test SOURCES loops_test.cpp FLAGS -O2 -fsanitize=thread
                           LIBRARIES TBB::tbb GTest::gtest_main)
add_dependencies(parallel_sanitized_test sanitized_runtime plain_threads)
add_test(NAME parallel_loops_under_thread_sanitizer
         COMMAND parallel_sanitized_test --gtest_filter=Parallel*)
set_tests_properties(parallel_loops_under_thread_sanitizer PROPERTIES
                     ENVIRONMENT "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}")

add_test(NAME a_serial_program_links_no_threads_or_ranks COMMAND ldd $<TARGET_FILE:gradient_test>)
set_tests_properties(a_serial_program_links_no_threads_or_ranks PROPERTIES
                     PASS_REGULAR_EXPRESSION "librevenant[.]so"
                     FAIL_REGULAR_EXPRESSION "libtbb|libmpi|librevenant-|libgc[.]")
