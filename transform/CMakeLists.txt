find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)

# The fast paths and the library models, as one bitcode file for the plugin to embed.
file(GLOB bitcode_sources CONFIGURE_DEPENDS bitcode/*.cpp)
list(FILTER bitcode_sources EXCLUDE REGEX "/embedded[.]cpp$")
add_library(revenant_bitcode OBJECT ${bitcode_sources} ../runtime/collector/wrappers.cpp)
target_include_directories(revenant_bitcode PRIVATE . "${PROJECT_SOURCE_DIR}/include")
target_compile_options(revenant_bitcode PRIVATE -emit-llvm -O2 -g0 -fno-sanitize=all
                       "SHELL:-Xclang -disable-llvm-passes")
set(support_bitcode "${CMAKE_CURRENT_BINARY_DIR}/support.bc")
add_custom_command(
  OUTPUT "${support_bitcode}"
  COMMAND "${LLVM_TOOLS_BINARY_DIR}/llvm-link" $<TARGET_OBJECTS:revenant_bitcode>
          -o "${support_bitcode}"
  DEPENDS revenant_bitcode $<TARGET_OBJECTS:revenant_bitcode>
  COMMAND_EXPAND_LISTS VERBATIM)
# The compiler cache cannot see a file that the assembler includes, so it is embedded as text.
set(support_bytes "${CMAKE_CURRENT_BINARY_DIR}/support_bytes.inc")
add_custom_command(
  OUTPUT "${support_bytes}"
  COMMAND "${CMAKE_COMMAND}" "-DINPUT=${support_bitcode}" "-DOUTPUT=${support_bytes}"
          -P "${PROJECT_SOURCE_DIR}/cmake/ListBytes.cmake"
  DEPENDS "${support_bitcode}"
  VERBATIM)

file(GLOB stage_sources CONFIGURE_DEPENDS
     analyse/*.cpp diagnostics/*.cpp emit/*.cpp explain/*.cpp plan/*.cpp prepare/*.cpp rules/*.cpp)
add_library(revenant_plugin MODULE plugin.cpp ir.cpp lanes.cpp bitcode/embedded.cpp
                                   "${support_bytes}" ${stage_sources})
target_include_directories(revenant_plugin PRIVATE . "${PROJECT_SOURCE_DIR}/include"
                                                   "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(revenant_plugin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_precompile_headers(revenant_plugin PRIVATE ir.hpp)
set_source_files_properties(plugin.cpp PROPERTIES COMPILE_DEFINITIONS
                            REVENANT_VERSION="${PROJECT_VERSION}")
target_compile_options(revenant_plugin PRIVATE -O1 "SHELL:-Xclang -fno-pch-timestamp")
target_link_libraries(revenant_plugin PRIVATE LLVM)
target_link_options(revenant_plugin PRIVATE -fuse-ld=lld-19 LINKER:-z,defs)
set_target_properties(revenant_plugin PROPERTIES PREFIX "" OUTPUT_NAME revenant-plugin
                                                 LIBRARY_OUTPUT_DIRECTORY "${REVENANT_LIB_DIR}")

function(add_driver target name clang)
  add_executable(${target} driver/main.cpp)
  target_compile_definitions(${target} PRIVATE
                             REVENANT_DRIVER="${name}"
                             REVENANT_VERSION="${PROJECT_VERSION}"
                             REVENANT_CLANG="${LLVM_TOOLS_BINARY_DIR}/${clang}"
                             REVENANT_LLD="${LLVM_TOOLS_BINARY_DIR}/ld.lld")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME "${name}"
                                             RUNTIME_OUTPUT_DIRECTORY "${REVENANT_BIN_DIR}")
  add_dependencies(${target} revenant revenant-threads revenant_plugin)
endfunction()
add_driver(revenant_cxx revenant-c++ clang++)
add_driver(revenant_cc revenant-cc clang)
