target_sources(revenant PRIVATE roots.cpp wrapper_calls.cpp wrappers.cpp)
