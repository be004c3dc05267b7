#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace revenant::detail {

inline std::uintptr_t addressOf(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

struct AddressSpan {
  std::uintptr_t first, end;

  [[nodiscard]] std::size_t bytes() const { return end - first; }
  [[nodiscard]] bool contains(std::uintptr_t address) const { return address - first < bytes(); }
  // Keeps the side of `other` on which `address` lies.
  void exclude(AddressSpan other, std::uintptr_t address) {
    if (other.end <= address) first = std::max(first, other.end);
    if (other.first > address) end = std::min(end, other.first);
  }
  bool operator==(const AddressSpan&) const = default;
};

}  // namespace revenant::detail
