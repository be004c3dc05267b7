include("${PROJECT_SOURCE_DIR}/cmake/Ranks.cmake")

# One program for each, since a call of `record` makes all of the caller's memory active.
function(add_mpi_test name)
  add_differentiated_program(mpi_${name}_test SOURCES main.cpp ${ARGN} FLAGS -O2
                             LIBRARIES MPI::MPI_CXX GTest::gmock)
endfunction()

add_mpi_test(calls messages_test.cpp collectives_test.cpp datatypes_test.cpp random_test.cpp)
add_test_on_ranks(mpi.calls mpi_calls_test 1 2 3 4)

add_mpi_test(runs failures_test.cpp runs_test.cpp relaxation.c)
add_test_on_ranks(mpi.runs mpi_runs_test 2 4)

add_mpi_test(text text_test.cpp windows_test.cpp)
add_test_on_ranks(mpi.text mpi_text_test 2 3)

add_library(mpi_native_sum SHARED native_sum.c)
target_link_libraries(mpi_native_sum PRIVATE MPI::MPI_C)
add_mpi_test(rules rules_test.cpp)
target_link_libraries(mpi_rules_test PRIVATE mpi_native_sum)
add_test_on_ranks(mpi.rules mpi_rules_test 2 3)

add_differentiated_program(mpi_sender SOURCES two_programs.c FLAGS -O2 -DSENDS LIBRARIES MPI::MPI_C)
add_differentiated_program(mpi_receiver SOURCES two_programs.c FLAGS -O2 LIBRARIES MPI::MPI_C)
add_test(NAME mpi.two_programs COMMAND ${REVENANT_MPIRUN} -n 1 $<TARGET_FILE:mpi_sender> :
                                       -n 1 $<TARGET_FILE:mpi_receiver>)
add_differentiated_program(mpi_relay SOURCES two_programs.c FLAGS -O2 -DRELAYS LIBRARIES MPI::MPI_C)
add_test(NAME mpi.three_programs COMMAND ${REVENANT_MPIRUN} -n 1 $<TARGET_FILE:mpi_sender> :
                                         -n 1 $<TARGET_FILE:mpi_relay> :
                                         -n 1 $<TARGET_FILE:mpi_receiver>)
set_tests_properties(mpi.two_programs mpi.three_programs PROPERTIES TIMEOUT 90)

find_package(TBB REQUIRED)
add_mpi_test(checkpoints checkpoints_test.cpp threads_test.cpp)
target_link_libraries(mpi_checkpoints_test PRIVATE TBB::tbb)
add_test_on_ranks(mpi.checkpoints mpi_checkpoints_test 1 3 4)

add_differentiated_program(mpi_c_test SOURCES c_test.c relaxation.c FLAGS -O0 -g
                           LIBRARIES MPI::MPI_C m)
add_test_on_ranks(mpi.c mpi_c_test 3)
add_test(NAME mpi.c_shared_library
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/shared_library" "${REVENANT_BIN_DIR}"
                 "${MPI_C_COMPILER}" ${REVENANT_MPIRUN})
set_tests_properties(mpi.c_shared_library PROPERTIES TIMEOUT 90)

add_test(NAME mpi.not_linked_unless_used
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/links_no_mpi" $<TARGET_FILE:gradient_test>)
