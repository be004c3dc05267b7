// What twins call when the program changes its floating-point traps or rounding. Not for users.
#pragma once

namespace revenant::detail {

// Changes the floating-point traps that will hold once the run ends, and returns the old ones.
extern "C" [[gnu::visibility("default")]] int revenant_call_changes_traps(int enabled,
                                                                          int disabled) noexcept;
// Whether the rounding mode is no longer the run's.
extern "C" [[gnu::visibility("default")]] bool revenant_call_rounds_otherwise() noexcept;

}  // namespace revenant::detail
