# Only the header is needed: the runtime uses the MPI that the program has linked (see library.hpp).
set(MPI_DETERMINE_LIBRARY_VERSION ON)
find_package(MPI COMPONENTS C QUIET)
if(MPI_C_FOUND AND MPI_C_LIBRARY_VERSION_STRING MATCHES "Open MPI")
  target_sources(revenant PRIVATE collectives.cpp derivatives.cpp exchange.cpp layout.cpp
                                  mailbox.cpp messages.cpp operation.cpp participant.cpp
                                  plain_calls.cpp printed_files.cpp reductions.cpp requests.cpp
                                  team.cpp waiting.cpp)
  target_include_directories(revenant SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
else()
  message(STATUS "Open MPI was not found, so MPI calls in differentiated code will be refused")
  target_sources(revenant PRIVATE absent.cpp)
endif()
