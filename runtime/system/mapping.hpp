#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "system/address_span.hpp"

namespace revenant::detail {

inline constexpr std::size_t kPageBytes = 4096;

// Zeroed memory straight from the kernel. A page costs nothing until it is touched, and no
// collector scans it. Failure throws std::bad_alloc.
class Mapping {
 public:
  Mapping() = default;
  explicit Mapping(std::size_t bytes);
  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&& other) noexcept;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  // Keeps the contents without copying them, perhaps at another address.
  [[nodiscard]] bool tryResize(std::size_t bytes) noexcept;
  void preferHugePages() noexcept;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // The part of `span` around `address` that has none of these. It is empty if one lies there.
  static AddressSpan excludeAll(AddressSpan span, std::uintptr_t address);

 private:
  void swap(Mapping& other) noexcept;
  void join() noexcept;
  void leave() noexcept;

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  // Those that have memory form a list, which needs no allocation: this may run inside malloc.
  Mapping* next_ = nullptr;
  Mapping** link_ = nullptr;
};

bool isMapped(AddressSpan span) noexcept;
// Copies until `to` is full, or the memory cannot be read. Returns the part that it has filled.
std::span<std::byte> readWhatIsThere(std::uintptr_t from, std::span<std::byte> to);

// Gives the kernel back the whole pages of a block whose contents no longer matter.
void dropPages(std::uintptr_t first, std::size_t bytes) noexcept;

constexpr std::size_t roundUp(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace revenant::detail
