// The memory that a touch uses, as a bit for each float's cell. Only whole cells count.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "revenant/detail/operation.hpp"

namespace revenant::detail {

inline constexpr std::size_t kBytesPerBit = sizeof(float);

// For a spacing that is solid, or is made of whole cells.
template <class Visit>
void forEachEvenWord(std::uintptr_t address, std::size_t bytes, Spacing spacing, Visit& visit) {
  const std::uintptr_t first = (address + kBytesPerBit - 1) / kBytesPerBit;
  const std::uintptr_t end = (address + bytes) / kBytesPerBit;
  const unsigned stride = spacing.width == spacing.stride ? 1 : spacing.stride / kBytesPerBit;
  // The cells that are used, from the start of a stride.
  unsigned __int128 pattern = -1;
  // How far into a stride each word begins.
  unsigned phase = 0;
  unsigned advance = 0;
  if (stride != 1) {
    pattern = (1U << spacing.width / kBytesPerBit) - 1;
    for (unsigned length = stride; length < 128; length *= 2) pattern |= pattern << length;
    phase = (stride - static_cast<unsigned>(first % 64) % stride) % stride;
    advance = 64 % stride;
  }
  for (std::uintptr_t at = first; at < end; at = at / 64 * 64 + 64) {
    const std::size_t count = std::min(end - at, 64 - at % 64);
    visit(at / 64, ~std::uint64_t{0} >> (64 - count) << (at % 64) &
                       static_cast<std::uint64_t>(pattern >> phase));
    phase += advance;
    if (phase >= stride) phase -= stride;
  }
}

// Calls `visit(word, bits)` in rising order. Bit k of a word is the cell 64 * word + k.
template <class Visit>
void forEachWord(std::uintptr_t address, std::size_t bytes, Spacing spacing, Visit visit) {
  if (bytes == sizeof(double) && address % sizeof(double) == 0 && spacing.width == spacing.stride)
    return visit(address / kBytesPerBit / 64, std::uint64_t{3} << address / kBytesPerBit % 64);
  if (spacing.width == spacing.stride ||
      (address | spacing.stride | spacing.width) % kBytesPerBit == 0)
    return forEachEvenWord(address, bytes, spacing, visit);
  for (std::size_t at = 0; at < bytes; at += spacing.stride)
    forEachEvenWord(address + at, spacing.width, kSolid, visit);
}

}  // namespace revenant::detail
