// Derivatives of memory whose type is unknown: copies, clears, and numbers that travel as bits.
//
// A number is known by the place of its last byte. An aligned number's derivative has a cell in its
// plane, where twins reach it directly. All else is kept in tables, which are nearly always empty:
// the derivatives of misaligned numbers, and the halves of torn ones (halves.cpp).
#pragma once

#include <absl/container/btree_map.h>
#include <absl/functional/function_ref.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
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

constexpr bool endsCell(PseudoAddress lastByte, Plane plane) {
  return (lastByte + 1) % cellBytes(plane) == 0;
}

struct Range {
  PseudoAddress first;
  std::size_t bytes;

  bool operator==(const Range&) const = default;
};

// What a step needs where it parts a number's halves.
struct Parting {
  // For the numbers that it leaves torn.
  double poison;
  absl::FunctionRef<double(PseudoAddress lastByte, double derivative)> witnessOf;
};

class Planes {
 public:
  // Nonzero derivatives, each with the offset of its number's last byte.
  using Entries = std::vector<std::pair<std::size_t, double>>;
  // By last byte. It holds no zeros.
  using Table = absl::btree_map<PseudoAddress, double>;
  // For each plane, one for each part and one for the poison of torn numbers.
  static constexpr unsigned kTableCount = kPlaneCount * (kPartCount + 1);

  // It sets `mayHoldMisaligned` before a table holds such a number, and clears it when it is reset.
  Planes(Heap& heap, bool& mayHoldMisaligned)
      : heap_(heap), mayHoldMisaligned_(mayHoldMisaligned) {}

  // `bytes` is less than a number's size where only its end is moved.
  double read(PseudoAddress lastByte, Plane plane, std::size_t bytes = sizeof(double));
  double take(PseudoAddress lastByte, Plane plane, std::size_t bytes = sizeof(double));
  void add(PseudoAddress lastByte, Plane plane, double amount);

  // `lastByte` may lie just past its chunk.
  double readHalf(PseudoAddress lastByte, Plane plane, Part part, const Parting& parting);
  void addHalf(PseudoAddress lastByte, Plane plane, Part part, double amount, double poison);

  // A torn number counts as poisoned.
  Entries nonzero(Range range, Plane plane);
  // Here it counts as what its last byte carries.
  Entries lastBytes(Range range, Plane plane);
  // Clears the numbers that end in the range.
  void clear(Range range, Plane plane);
  // The same, but tears one that has only a half there.
  void overwrite(Range range, Plane plane, const Parting& parting);
  // Sets every aligned cell. Poison is flagged as filled, to reach misaligned numbers too.
  void fill(Range range, Plane plane, double value);

  // What memmove does to tangents, and its adjoint.
  void copyTangents(PseudoAddress to, Range from, Plane plane, const Parting& parting);
  void copyAdjoints(PseudoAddress to, Range from, Plane plane, const Parting& parting);

  // No table has an entry in the range, or in a cell beside it.
  bool hasOnlyCells(Range range) {
    const PseudoAddress first = range.first - sizeof(double);
    const PseudoAddress end = range.first + range.bytes + sizeof(double);
    for (const Gap& gap : gaps_) {
      if (gap.first <= first && end <= gap.end) return true;
    }
    return findGap(first, end);
  }

  // False only if no number that shares a byte with the range has a derivative.
  [[gnu::always_inline]] bool mayHold(Range range, PlaneSet planes) {
    return !hasOnlyCells(range) ||
           ((planes & setOf(Plane::Doubles)) != 0 &&
            anyCell<std::uint64_t>(range, Plane::Doubles)) ||
           ((planes & setOf(Plane::Floats)) != 0 && anyCell<std::uint32_t>(range, Plane::Floats));
  }

  [[nodiscard]] const Table& table(unsigned index) const { return tables_[index]; }
  // Zero erases the entry.
  void setEntry(unsigned table, PseudoAddress lastByte, double value);
  // Whether a misaligned number, or one of a plane that is not copied, ends in the cell. Filled
  // poison does not count where the copy's other end `spreads` it.
  bool hidesNumber(PseudoAddress lastByte, Plane plane, PlaneSet copied, bool spreads);
  // To each cell that shares a byte with the range, so that no copy of those bytes can drop it.
  void spreadPoison(Range range, Plane ownPlane, double poison);
  [[nodiscard]] bool hasMisaligned() const;
  void reset() noexcept;

 private:
  struct Half {
    std::size_t offset;  // Of the place of its number's last byte.
    Part part;
    double derivative;
  };

  struct Gap {
    PseudoAddress first, end;
  };

  Table& tableOf(Plane plane, Part part) {
    return tables_[static_cast<unsigned>(part) * kPlaneCount + static_cast<unsigned>(plane)];
  }
  Table& misaligned(Plane plane) { return tableOf(plane, Part::Whole); }
  Table& tears(Plane plane) {
    return tables_[kPartCount * kPlaneCount + static_cast<unsigned>(plane)];
  }

  // Halves are only ever beside a tear, so only these two can close a gap.
  void addMisaligned(PseudoAddress lastByte, Plane plane, double amount);
  void closeGapAt(PseudoAddress lastByte);

  bool findGap(PseudoAddress first, PseudoAddress end);

  template <class Bits>
  [[gnu::always_inline]] bool anyCell(Range range, Plane plane) {
    const PseudoAddress first = range.first - range.first % sizeof(Bits);
    const std::byte* cells = heap_.rebaseIfStored(first, plane);
    for (std::size_t k = 0; cells != nullptr && first + k < range.first + range.bytes;
         k += sizeof(Bits)) {
      Bits bits = 0;
      std::memcpy(&bits, cells + k, sizeof bits);
      if (bits != 0) return true;
    }
    return false;
  }

  bool mayEndNumber(PseudoAddress lastByte, Plane plane) {
    return endsCell(lastByte, plane) || !hasOnlyCells({lastByte, 1});
  }
  bool mayPart(Range range, Plane plane) {
    return endsCell(range.first, plane) || endsCell(range.first + range.bytes, plane) ||
           !hasOnlyCells(range);
  }

  double filledPoisonIn(Range part, Plane plane);
  void eraseEntries(Range range, Plane plane);
  void clearWithoutGuards(Range range, Plane plane);
  Entries wholes(Range range, Plane plane);
  bool keepsCells(PseudoAddress to, Range from, Plane plane);
  void copyWholeTangents(PseudoAddress to, Range from, Plane plane);
  void copyWholeAdjoints(PseudoAddress to, Range from, Plane plane);

  double sharedByHalves(PseudoAddress lastByte, Plane plane);
  bool isTorn(PseudoAddress lastByte, Plane plane);
  std::vector<PseudoAddress> tornIn(Range range, Plane plane);
  std::vector<Half> halvesIn(Range range, Plane plane, const Parting& parting);
  void tear(PseudoAddress lastByte, Plane plane, double poison);
  std::optional<double> joinHalves(PseudoAddress lastByte, Plane plane);
  void mend(PseudoAddress lastByte, Plane plane);
  void guardCell(PseudoAddress inside, Plane plane);
  void settle(PseudoAddress lastByte, Plane plane);
  void clearHalf(PseudoAddress lastByte, Plane plane, bool isLast, const Parting& parting);
  void clearEnds(Range range, Plane plane, const Parting& parting);

  Heap& heap_;
  bool& mayHoldMisaligned_;
  std::array<Table, kTableCount> tables_;
  // Some stretches with no entries, so that one packed buffer does not slow all other memory.
  std::array<Gap, 4> gaps_{};
};

inline auto entriesIn(const Planes::Table& all, Range range) {
  return std::ranges::subrange(all.lower_bound(range.first),
                               all.lower_bound(range.first + range.bytes));
}

inline double lookUp(const Planes::Table& all, PseudoAddress lastByte) {
  const auto entry = all.find(lastByte);
  return entry != all.end() ? entry->second : 0.0;
}

inline void addTo(Planes::Table& all, PseudoAddress lastByte, double amount) {
  if (amount != 0.0 && (all[lastByte] += amount) == 0.0) all.erase(lastByte);
}

}  // namespace revenant::detail
