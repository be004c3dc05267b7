find_package(absl REQUIRED)

# The layers that tasks stand on. The tests compile them again, under sanitizers.
set(REVENANT_FOUNDATION_SOURCES
    alloc/address_map.cpp
    alloc/caller_memory.cpp
    alloc/chunk_table.cpp
    alloc/halves.cpp
    alloc/heap.cpp
    alloc/planes.cpp
    alloc/storage_pool.cpp
    exposure/caller_objects.cpp
    exposure/caller_variables.cpp
    exposure/libraries.cpp
    exposure/search.cpp
    system/imports.cpp
    system/loaded_modules.cpp
    system/malloc_blocks.cpp
    system/mapping.cpp
    system/sanitizers.cpp
    system/thread_stack.cpp
    tape/saved_ranges.cpp
    tape/value_stack.cpp)
list(TRANSFORM REVENANT_FOUNDATION_SOURCES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")

add_library(revenant_foundation INTERFACE)
target_sources(revenant_foundation INTERFACE ${REVENANT_FOUNDATION_SOURCES})
target_include_directories(revenant_foundation INTERFACE . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(revenant_foundation INTERFACE absl::btree absl::flat_hash_map
                                                    absl::flat_hash_set absl::function_ref)

add_library(revenant SHARED
            task/allocator_hooks.cpp
            task/bit_calls.cpp
            task/collected_chunks.cpp
            task/collector_imports.cpp
            task/exposure_calls.cpp
            task/free_imports.cpp
            task/guard.cpp
            task/infinities.cpp
            task/library_threads.cpp
            task/modules.cpp
            task/operations.cpp
            task/patches.cpp
            task/prober.cpp
            task/shortcuts.cpp
            task/cancellations.cpp
            task/step_sizes.cpp
            task/strays.cpp
            task/task.cpp
            task/twin_calls.cpp
            task/user_calls.cpp)
target_link_libraries(revenant PRIVATE revenant_foundation)
target_compile_definitions(revenant PRIVATE REVENANT_BUILDING_RUNTIME)
target_precompile_headers(revenant PRIVATE task/task.hpp)
target_compile_options(revenant PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
# Link-time optimisation inlines births, deaths and rebases across the layers.
target_compile_options(revenant PRIVATE -flto=full)
# The allocator hooks must never be unloaded from under a library that has bound to them.
target_link_options(revenant PRIVATE -flto=full -fuse-ld=lld-19
                    LINKER:--as-needed,-z,nodelete,-z,defs)
set_target_properties(revenant PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${REVENANT_LIB_DIR}"
                                          SOVERSION 0)

include("${PROJECT_SOURCE_DIR}/cmake/Subdirectories.cmake")
add_every_subdirectory()
