// What surrounds a library call in code that may be replayed. Not for users.
//
// Each acts on the task that runs on the calling thread, and does nothing outside a checkpoint.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ios>
#include <string>

namespace revenant::detail {

// For an object whose end is not known: it is all of its chunk, if it lies in one.
inline constexpr std::size_t kUnknownBytes = ~std::size_t{0};

extern "C" {
#pragma GCC visibility push(default)

bool revenant_call_is_checkpointed() noexcept;
// True if the object outlives the step, so that a replay will skip the calls that are made on it.
bool revenant_call_outlives(const void* object) noexcept;

// From then on, malloc gives zeros.
void revenant_call_clears_blocks() noexcept;
// A replay must load the same flag.
void revenant_call_expects(std::uint32_t flag) noexcept;

// A call that replays repeat says what it is about to touch.
void revenant_call_touches(const void* first, std::size_t bytes, bool writes) noexcept;
void revenant_call_reads_text(const char* text, std::size_t most) noexcept;
void revenant_call_touches_tree(const void* given, bool writes) noexcept;
void revenant_call_touches_list(const void* given, bool whole) noexcept;
void revenant_call_uses_exception() noexcept;

// A call that replays skip is made only if `begins` says so. One on an object of the step's own
// stack is repeated all the same, and logged too if it `reads` from a stream. Those below come
// between `begins` and the call, in both cases.
bool revenant_call_begins(const void* object, bool reads) noexcept;
void revenant_call_is_passive() noexcept;
void revenant_call_writes(void* first, std::size_t bytes, bool mayHoldPointers) noexcept;
void revenant_call_writes_stream(std::ostream* stream) noexcept;
// These give the call another argument.
std::string* revenant_call_writes_string(std::string* string) noexcept;
const char* revenant_call_opens(const char* path, std::ios::openmode mode) noexcept;
const std::string* revenant_call_opens_string(const std::string* path,
                                              std::ios::openmode mode) noexcept;
// Then each part of its result passes through one of these.
std::uint64_t revenant_call_integer(std::uint64_t result) noexcept;
double revenant_call_number(double result) noexcept;
void* revenant_call_pointer(void* result, void* argument) noexcept;
void revenant_call_ends() noexcept;

#pragma GCC visibility pop
}

}  // namespace revenant::detail
