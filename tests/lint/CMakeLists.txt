# Only scripts/lint builds this.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
add_library(lint_own_code MODULE EXCLUDE_FROM_ALL own_code.cpp)
target_include_directories(lint_own_code SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
