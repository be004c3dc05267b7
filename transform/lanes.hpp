// A lane is a place in a value where a number may be: a plane, and the offset of the number's last
// byte. A double has one that matters, but an i64 or a struct may carry a double or two floats, and
// nothing says which. Each lane has its own derivative. Where a number's last two bytes have been
// parted, each half has lanes of its own.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "ir.hpp"

namespace revenant::transform {

inline constexpr std::array kPlanes{Plane::Doubles, Plane::Floats};
using detail::kAllPlanes;
using detail::Part;
// Wider values cannot carry derivatives.
inline constexpr unsigned kMostLaneBytes = 64;

constexpr unsigned indexOf(Plane plane) { return static_cast<unsigned>(plane); }
constexpr unsigned cellBytes(Plane plane) { return plane == Plane::Doubles ? 8 : 4; }

// How many of the top bits of a number's last `bytes` are surely no part of its significand.
constexpr unsigned signAndExponentBits(Plane plane, unsigned bytes) {
  if (bytes < 4) return 1;
  return plane == Plane::Doubles ? 12 : 9;
}

struct Lane {
  Plane plane;
  unsigned lastByte;  // For a half, its one byte.
  Part part = Part::Whole;

  [[nodiscard]] bool isHalf() const { return part != Part::Whole; }
  [[nodiscard]] Lane half(Part which) const {
    return {plane, which == Part::BeforeLast ? lastByte - 1 : lastByte, which};
  }
  [[nodiscard]] bool isWitness() const { return isHalf() && part != Part::Last; }
  // The plane whose type holds what it carries. A witness needs all of a double.
  [[nodiscard]] Plane carrier() const { return isWitness() ? Plane::Doubles : plane; }
  [[nodiscard]] unsigned row() const {
    return static_cast<unsigned>(part) * kPlanes.size() + indexOf(plane);
  }
  [[nodiscard]] unsigned key() const { return row() * kMostLaneBytes + lastByte; }
};

class Lanes {
 public:
  Lanes() = default;
  explicit Lanes(Lane lane) { rows_[lane.row()] = std::uint64_t{1} << lane.lastByte; }
  // Of every plane and part.
  static Lanes inFirst(unsigned bytes);
  static Lanes every() { return inFirst(kMostLaneBytes); }

  explicit operator bool() const { return *this != Lanes(); }
  auto operator<=>(const Lanes&) const = default;
  Lanes operator|(Lanes other) const {
    return byRow([&](unsigned row) { return rows_[row] | other.rows_[row]; });
  }
  Lanes operator&(Lanes other) const {
    return byRow([&](unsigned row) { return rows_[row] & other.rows_[row]; });
  }
  [[nodiscard]] Lanes without(Lanes other) const {
    return byRow([&](unsigned row) { return rows_[row] & ~other.rows_[row]; });
  }
  // True if that added any.
  bool add(Lanes other) {
    const Lanes before = std::exchange(*this, *this | other);
    return *this != before;
  }

  [[nodiscard]] bool has(Lane lane) const { return ((rowOf(lane) >> lane.lastByte) & 1U) != 0; }
  [[nodiscard]] std::uint64_t lastBytes(Plane plane) const {
    return rowOf({plane, 0}) | rowOf({plane, 0, Part::Last});
  }
  [[nodiscard]] PlaneSet planes() const;
  [[nodiscard]] Lanes only(PlaneSet planes) const;
  [[nodiscard]] Lanes ofPart(Part part) const;
  [[nodiscard]] Lanes withoutWitnesses() const { return ofPart(Part::Whole) | ofPart(Part::Last); }
  [[nodiscard]] Lanes halves() const { return without(ofPart(Part::Whole)); }
  // The halves of its whole lanes, and the converse.
  [[nodiscard]] Lanes parted() const;
  [[nodiscard]] Lanes joined() const;
  // The lanes that end in [from, from + bytes), as they lie once those bytes are moved to `to`.
  [[nodiscard]] Lanes moved(unsigned from, unsigned to, unsigned bytes) const;
  // Halves come first, and a derivative before the witnesses that would mend its number.
  [[nodiscard]] SmallVector<Lane, 4> list() const;

 private:
  static constexpr unsigned kRows = kPlanes.size() * detail::kPartCount;

  static Lanes byRow(auto bitsOf) {
    Lanes lanes;
    for (unsigned row = 0; row < kRows; ++row) lanes.rows_[row] = bitsOf(row);
    return lanes;
  }
  [[nodiscard]] std::uint64_t rowOf(Lane lane) const { return rows_[lane.row()]; }

  // A bit for each byte.
  std::array<std::uint64_t, kRows> rows_{};
};

// The lane that arithmetic on a floating-point scalar uses.
std::optional<Lane> naturalLane(Type* type);
// Where numbers lie in a value of this type that was read from memory that holds them aligned.
Lanes canonicalLanes(Type* type, const DataLayout& layout);
// The whole cells in so many bytes.
Lanes cellsIn(unsigned bytes);

// Whether an access so aligned finds each of the lanes in a cell.
bool fillCells(Lanes lanes, Align alignment);

unsigned bytesOf(Type* type, const DataLayout& layout);

}  // namespace revenant::transform
