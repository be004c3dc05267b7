target_sources(revenant PRIVATE check.cpp forward.cpp functions.cpp loops.cpp
                                runs.cpp status.cpp)
target_link_libraries(revenant PRIVATE absl::strings)
