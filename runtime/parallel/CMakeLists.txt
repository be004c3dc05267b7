target_sources(revenant PRIVATE dependence.cpp every_touch.cpp forward.cpp loop.cpp misaligned.cpp
                                overlaps.cpp reverse.cpp rows.cpp shared_pages.cpp)

find_package(TBB REQUIRED)
add_library(revenant-threads SHARED threads.cpp ../c_api/parallel.cpp)
target_include_directories(revenant-threads PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(revenant-threads PRIVATE TBB::tbb)
set_target_properties(revenant-threads PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${REVENANT_LIB_DIR}"
                                                  SOVERSION 0)
