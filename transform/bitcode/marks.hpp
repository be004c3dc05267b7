// Calls that exist only between the transformer's stages. None is left when it is done.
#pragma once

#include <cstddef>
#include <cstdint>

#define INLINED [[gnu::always_inline]] inline
#define INLINED_LAMBDA __attribute__((always_inline))

extern "C" {

// Returns `value`, and adds p dx + q dy to its derivative.
[[gnu::const]] double revenant_mark_linear(double value, double p, double x, double q,
                                           double y) noexcept;
[[gnu::const]] double revenant_mark_constant(double value) noexcept;
// Returns `value`, which is about `guess` (prepare/stored_measures.hpp).
[[gnu::const]] double revenant_mark_guess(double value, double guess) noexcept
    __asm__("revenant.guess.double");
// A library has just written constants there.
void revenant_mark_overwritten(void* first, std::size_t bytes) noexcept;
// A library is about to copy these bytes to where they cannot be followed.
void revenant_mark_consumed(const void* first, std::size_t bytes) noexcept;
// A rule on arrays is about to run, with this function for its values.
void revenant_mark_applied(const void* rule, const void* value, const void* data,
                           std::size_t bytes) noexcept;
// An operation is about to read the object that `first` points into, in these planes. True if it
// may be active. Unlike revenant_mark_active, this does not make it so.
bool revenant_mark_read(const void* first, std::uint32_t planes) noexcept;
// Fails the run, if the condition holds, with the cause that the call carries.
void revenant_mark_refused(bool condition) noexcept;
// A shortcut: if the condition holds, a repeated eigenvalue has dropped this number's slope.
void revenant_mark_repeated(double number, bool isDropped) noexcept;
// The same, for the residual of a decomposition.
void revenant_mark_unsolved(double number, bool isDropped) noexcept;
std::size_t revenant_mark_block_size(void* block) noexcept;
}
