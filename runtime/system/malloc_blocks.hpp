// What can be learnt of memory that was allocated while the runtime was not watching.
#pragma once

#include <cstddef>
#include <cstdint>

namespace revenant::detail {

bool isMapped(std::uintptr_t first, std::size_t bytes) noexcept;

// The size of the block of glibc's malloc that is in use and starts at `address`, or 0. From the
// word before it, `room` bytes were writable when that was last seen.
std::size_t mallocBlockAt(std::uintptr_t address, std::size_t room) noexcept;

// The start of such a block that holds `address`, or 0. It searches back as far as `first`.
std::uintptr_t mallocBlockAround(std::uintptr_t address, std::uintptr_t first,
                                 std::uintptr_t end) noexcept;

}  // namespace revenant::detail
