// Derivatives of memory whose type is unknown: copies, clears, and numbers that travel as bits.
//
// A number belongs to its last byte, which holds its sign and exponent: moving that byte moves the
// derivative. An aligned number's derivative has a cell in its plane, where twins reach it
// directly. A misaligned one's is kept in a map, which is nearly always empty.
#pragma once

#include <absl/container/btree_map.h>

#include <array>
#include <cstddef>
#include <ranges>
#include <utility>
#include <vector>

#include "alloc/heap.hpp"
#include "revenant/detail/abi.hpp"

namespace revenant::detail {

constexpr std::size_t cellBytes(Plane plane) {
  return plane == Plane::Doubles ? sizeof(double) : sizeof(float);
}

// The rest of its 16 is padding.
inline constexpr std::size_t kLongDoubleBytes = 10;

template <class Action>
void forEachPlane(PlaneSet planes, Action action) {
  for (unsigned plane = 0; plane < kPlaneCount; ++plane) {
    if (((planes >> plane) & 1U) != 0) action(static_cast<Plane>(plane));
  }
}

struct Range {
  PseudoAddress first;
  std::size_t bytes;

  bool operator==(const Range&) const = default;
};

class Planes {
 public:
  // Nonzero derivatives, each with the offset of its number's last byte.
  using Entries = std::vector<std::pair<std::size_t, double>>;
  // By last byte. It holds no zeros.
  using Misaligned = absl::btree_map<PseudoAddress, double>;

  explicit Planes(Heap& heap) : heap_(heap) {}

  // `bytes` is less than a number's size where only its end is moved.
  double read(PseudoAddress lastByte, Plane plane, std::size_t bytes = sizeof(double));
  double take(PseudoAddress lastByte, Plane plane, std::size_t bytes = sizeof(double));
  void add(PseudoAddress lastByte, Plane plane, double amount);
  // `lastByte` may lie just past its chunk.
  void poisonIfNonzero(PseudoAddress lastByte, Plane plane, double poison);

  Entries nonzero(Range range, Plane plane);
  void clear(Range range, Plane plane);
  // Sets every aligned cell. Poison is flagged as filled, to reach misaligned numbers too.
  void fill(Range range, Plane plane, double value);

  // What memmove does to tangents, and its adjoint.
  void copyTangents(PseudoAddress to, PseudoAddress from, std::size_t bytes, Plane plane);
  void copyAdjoints(PseudoAddress to, PseudoAddress from, std::size_t bytes, Plane plane);

  Misaligned& misaligned(Plane plane) { return misaligned_[static_cast<unsigned>(plane)]; }
  [[nodiscard]] bool hasMisaligned() const {
    return !misaligned_[0].empty() || !misaligned_[1].empty();
  }
  void reset() noexcept;

 private:
  double filledPoisonIn(Range part, Plane plane);
  bool keepsCells(PseudoAddress to, PseudoAddress from, Plane plane);

  Heap& heap_;
  std::array<Misaligned, kPlaneCount> misaligned_;
};

inline auto entriesIn(const Planes::Misaligned& all, Range range) {
  return std::ranges::subrange(all.lower_bound(range.first),
                               all.lower_bound(range.first + range.bytes));
}

}  // namespace revenant::detail
