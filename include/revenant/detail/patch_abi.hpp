// What the transformer and the runtime must agree on about patches. Not for users.
#pragma once

#include <cstddef>

namespace revenant::detail {

// One result of a test for equality, as each of its sides gives it.
struct PatchedResult {
  double general, special;
};

inline constexpr std::size_t kMostPatchedResults = 16;

// Computes them with one number moved by `shift`, from the other numbers in `inputs`.
using PatchSides = void (*)(double shift, const void* inputs, PatchedResult* results);

// True if, for some result, the sides agree at that number and part linearly around it. It leaves
// errno and the floating-point flags as they were. `jumpsCount` where a value that was kept may
// differ only because the trial makes a number up.
extern "C" [[gnu::visibility("default")]] bool revenant_call_sides_part(
    PatchSides sides, const void* inputs, std::size_t results, double scale, double rounding,
    bool jumpsCount) noexcept;

}  // namespace revenant::detail
