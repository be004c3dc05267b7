#include "alloc/planes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "alloc/poison.hpp"

namespace revenant::detail {

namespace {

// The whole cells whose last bytes lie in `range`.
Range cellsOf(Range range, Plane plane) {
  const std::uint64_t mask = ~std::uint64_t{cellBytes(plane) - 1};
  const PseudoAddress first = range.first & mask;
  return {first, ((range.first + range.bytes) & mask) - first};
}

// The places of the numbers that have both halves in the range.
Range insideOf(Range range) { return {range.first + 1, range.bytes - 1}; }

// Calls `action` with the storage typed as its plane's numbers.
template <class Action>
auto typed(std::byte* storage, Plane plane, Action action) {
  return plane == Plane::Doubles ? action(reinterpret_cast<double*>(storage))
                                 : action(reinterpret_cast<float*>(storage));
}

template <class Number>
void moveBack(Number* to, Number* from, std::size_t count) {
  if (to + count <= from || from + count <= to) {
    for (std::size_t k = 0; k < count; ++k) from[k] += to[k];
    std::fill_n(to, count, Number{0});
    return;
  }
  // Each cell must give up its own adjoint before it receives another.
  for (std::size_t step = 0; step < count; ++step) {
    const std::size_t k = to > from ? step : count - 1 - step;
    const Number adjoint = std::exchange(to[k], Number{0});
    from[k] += adjoint;
  }
}

}  // namespace

bool Planes::findGap(PseudoAddress first, PseudoAddress end) {
  Gap gap{0, ~PseudoAddress{0}};
  for (const Table* all : {&misaligned(Plane::Doubles), &tears(Plane::Doubles),
                           &misaligned(Plane::Floats), &tears(Plane::Floats)}) {
    if (all->empty()) continue;
    const auto next = all->lower_bound(first);
    if (next != all->end()) gap.end = std::min(gap.end, next->first);
    if (gap.end < end) return false;
    if (next != all->begin()) gap.first = std::max(gap.first, std::prev(next)->first + 1);
  }
  std::shift_right(gaps_.begin(), gaps_.end(), 1);
  gaps_.front() = gap;
  return true;
}

void Planes::closeGapAt(PseudoAddress lastByte) {
  for (Gap& gap : gaps_) {
    if (gap.first <= lastByte && lastByte < gap.end) gap = {};
  }
}

void Planes::addMisaligned(PseudoAddress lastByte, Plane plane, double amount) {
  closeGapAt(lastByte);
  addTo(misaligned(plane), lastByte, amount);
}

double Planes::read(PseudoAddress lastByte, Plane plane, std::size_t bytes) {
  if (isTorn(lastByte, plane))
    return joinHalves(lastByte, plane).value_or(tears(plane).at(lastByte));
  if (!endsCell(lastByte, plane)) {
    bytes = std::min(bytes, cellBytes(plane));
    if (const PseudoAddress start = startOf(serialOf(lastByte));
        (lastByte & kChunkTag) != 0 && lastByte - start < bytes) {
      bytes = lastByte - start + 1;
    }
    const double poison = filledPoisonIn({lastByte + 1 - bytes, bytes}, plane);
    return poison != 0.0 ? poison : lookUp(misaligned(plane), lastByte);
  }
  std::byte* cell = heap_.rebaseIfStored(lastByte + 1 - cellBytes(plane), plane);
  return cell != nullptr ? typed(cell, plane, [](auto* number) -> double { return *number; }) : 0.0;
}

double Planes::filledPoisonIn(Range part, Plane plane) {
  if (const Range cell = cellsOf(part, plane); cell.bytes != 0) {
    const double inCell = read(cell.first + cell.bytes - 1, plane);
    if (isFilledPoison(inCell)) return inCell;
  }
  for (const auto& [lastByte, derivative] : entriesIn(misaligned(plane), part)) {
    if (isFilledPoison(derivative)) return derivative;
  }
  return 0.0;
}

double Planes::take(PseudoAddress lastByte, Plane plane, std::size_t bytes) {
  const double value = read(lastByte, plane, bytes);
  if (value != 0.0) clear({lastByte, 1}, plane);
  return value;
}

void Planes::add(PseudoAddress lastByte, Plane plane, double amount) {
  if (amount == 0.0) return;
  if (isTorn(lastByte, plane)) return addMisaligned(lastByte, plane, amount);
  if (!endsCell(lastByte, plane)) {
    mayHoldMisaligned_ = true;
    addMisaligned(lastByte, plane, amount);
    if (!isFilledPoison(amount)) return;
    return add(lastByte | (cellBytes(plane) - 1), plane, amount);
  }
  typed(heap_.rebase(lastByte + 1 - cellBytes(plane), plane), plane,
        [&]<class Number>(Number* number) { *number += static_cast<Number>(amount); });
}

Planes::Entries Planes::wholes(Range range, Plane plane) {
  const std::vector<PseudoAddress> torn = tornIn(range, plane);
  Entries entries;
  const Range cells = cellsOf(range, plane);
  if (std::byte* storage = cells.bytes != 0 ? heap_.rebaseIfStored(cells.first, plane) : nullptr) {
    typed(storage, plane, [&]<class Number>(Number* numbers) {
      for (std::size_t k = 0; k < cells.bytes / sizeof(Number); ++k) {
        if (numbers[k] == 0) continue;
        entries.emplace_back(cells.first + (k + 1) * sizeof(Number) - 1 - range.first, numbers[k]);
      }
    });
  }
  for (const auto& [lastByte, derivative] : entriesIn(misaligned(plane), range)) {
    entries.emplace_back(lastByte - range.first, derivative);
  }
  std::erase_if(entries, [&](const auto& entry) {
    return std::ranges::binary_search(torn, range.first + entry.first);
  });
  return entries;
}

Planes::Entries Planes::nonzero(Range range, Plane plane) {
  Entries entries = wholes(range, plane);
  for (const auto& [lastByte, poison] : entriesIn(tears(plane), range)) {
    entries.emplace_back(lastByte - range.first, poison);
  }
  return entries;
}

Planes::Entries Planes::lastBytes(Range range, Plane plane) {
  Entries entries = wholes(range, plane);
  for (const PseudoAddress lastByte : tornIn(range, plane)) {
    const double derivative =
        lookUp(misaligned(plane), lastByte) + lookUp(tableOf(plane, Part::Last), lastByte);
    if (derivative != 0.0) entries.emplace_back(lastByte - range.first, derivative);
  }
  return entries;
}

void Planes::eraseEntries(Range range, Plane plane) {
  for (auto index = static_cast<unsigned>(plane); index < kTableCount; index += kPlaneCount) {
    Table& all = tables_[index];
    if (all.empty()) continue;
    const auto first = all.lower_bound(range.first);
    if (first != all.end() && first->first < range.first + range.bytes)
      all.erase(first, all.lower_bound(range.first + range.bytes));
  }
}

void Planes::clearWithoutGuards(Range range, Plane plane) {
  const Range cells = cellsOf(range, plane);
  if (std::byte* storage = cells.bytes != 0 ? heap_.rebaseIfStored(cells.first, plane) : nullptr) {
    std::memset(storage, 0, cells.bytes);
  }
  if (!hasOnlyCells(range)) eraseEntries(range, plane);
}

void Planes::clear(Range range, Plane plane) {
  clearWithoutGuards(range, plane);
  if (range.bytes == 0 || tears(plane).empty() || hasOnlyCells(range)) return;
  guardCell(range.first, plane);
  guardCell(range.first + range.bytes - 1, plane);
}

void Planes::overwrite(Range range, Plane plane, const Parting& parting) {
  if (mayPart(range, plane)) clearEnds(range, plane, parting);
  clear(insideOf(range), plane);
}

void Planes::fill(Range range, Plane plane, double value) {
  if (std::isnan(value)) value = asFilled(value);
  const Range cells = cellsOf(range, plane);
  if (cells.bytes == 0) return;
  typed(heap_.rebase(cells.first, plane), plane, [&]<class Number>(Number* numbers) {
    std::fill_n(numbers, cells.bytes / sizeof(Number), static_cast<Number>(value));
  });
}

bool Planes::keepsCells(PseudoAddress to, Range from, Plane plane) {
  return (to - from.first) % cellBytes(plane) == 0 && hasOnlyCells(from) &&
         hasOnlyCells({to, from.bytes});
}

void Planes::copyWholeTangents(PseudoAddress to, Range from, Plane plane) {
  if (!keepsCells(to, from, plane)) {
    const Entries entries = wholes(from, plane);
    clear({to, from.bytes}, plane);
    for (const auto& [offset, tangent] : entries) add(to + offset, plane, tangent);
    return;
  }
  const Range cells = cellsOf(from, plane);
  if (cells.bytes == 0) return;
  const std::byte* source = heap_.rebaseIfStored(cells.first, plane);
  if (source == nullptr) return clear({to, from.bytes}, plane);
  std::memmove(heap_.rebase(cells.first + (to - from.first), plane), source, cells.bytes);
}

void Planes::copyWholeAdjoints(PseudoAddress to, Range from, Plane plane) {
  if (!keepsCells(to, from, plane)) {
    const Entries entries = wholes({to, from.bytes}, plane);
    clear({to, from.bytes}, plane);
    for (const auto& [offset, adjoint] : entries) add(from.first + offset, plane, adjoint);
    return;
  }
  const Range cells = cellsOf({to, from.bytes}, plane);
  std::byte* target = cells.bytes != 0 ? heap_.rebaseIfStored(cells.first, plane) : nullptr;
  if (target == nullptr) return;
  std::byte* source = heap_.rebase(cells.first + (from.first - to), plane);
  typed(target, plane, [&]<class Number>(Number* numbers) {
    moveBack(numbers, reinterpret_cast<Number*>(source), cells.bytes / sizeof(Number));
  });
}

// The ranges may overlap, so both read all that they move before they write any.
void Planes::copyTangents(PseudoAddress to, Range from, Plane plane, const Parting& parting) {
  if (!mayPart(from, plane) && !mayPart({to, from.bytes}, plane))
    return copyWholeTangents(to, from, plane);
  const std::vector<Half> halves = halvesIn(from, plane, parting);
  copyWholeTangents(to + 1, insideOf(from), plane);
  clearEnds({to, from.bytes}, plane, parting);
  for (const Half& half : halves)
    addHalf(to + half.offset, plane, half.part, half.derivative, parting.poison);
}

void Planes::copyAdjoints(PseudoAddress to, Range from, Plane plane, const Parting& parting) {
  if (!mayPart(from, plane) && !mayPart({to, from.bytes}, plane))
    return copyWholeAdjoints(to, from, plane);
  const std::vector<Half> halves = halvesIn({to, from.bytes}, plane, parting);
  clearEnds({to, from.bytes}, plane, parting);
  copyWholeAdjoints(to + 1, insideOf(from), plane);
  for (const Half& half : halves)
    addHalf(from.first + half.offset, plane, half.part, half.derivative, parting.poison);
}

void Planes::setEntry(unsigned table, PseudoAddress lastByte, double value) {
  mayHoldMisaligned_ = true;
  closeGapAt(lastByte);
  tables_[table].erase(lastByte);
  addTo(tables_[table], lastByte, value);
}

bool Planes::hidesNumber(PseudoAddress lastByte, Plane plane, PlaneSet copied, bool spreads) {
  const auto holdsNumber = [&](Range range, Plane of) {
    return std::ranges::any_of(wholes(range, of), [&](const auto& entry) {
      return !spreads || !isFilledPoison(entry.second);
    });
  };
  const Range cell{lastByte + 1 - cellBytes(plane), cellBytes(plane)};
  const bool isPlain = hasOnlyCells(cell);
  if (!isPlain && holdsNumber({cell.first, cell.bytes - 1}, plane)) return true;
  if (copied == kAllPlanes || !revenant_planes_may_cross) return false;
  const Plane other = otherThan(plane);
  if (isPlain && heap_.rebaseIfStored(cell.first, other) == nullptr) return false;
  return holdsNumber(cell, other);
}

void Planes::spreadPoison(Range range, Plane ownPlane, double poison) {
  forEachPlane(revenant_planes_may_cross ? kAllPlanes : setOf(ownPlane), [&](Plane plane) {
    for (PseudoAddress last = range.first | (cellBytes(plane) - 1);
         last + 1 - cellBytes(plane) < range.first + range.bytes; last += cellBytes(plane)) {
      // A sum of two NaNs might not keep the flag, but a torn number's cell must keep its guard.
      if (!isTorn(last, plane)) clearWithoutGuards({last, 1}, plane);
      add(last, plane, asFilled(poison));
    }
    // For a number that ends in the range, and begins in an earlier cell.
    if (range.first % range.bytes != 0) add(range.first, plane, asFilled(poison));
  });
}

bool Planes::hasMisaligned() const {
  return !std::ranges::all_of(tables_, [](const Table& each) { return each.empty(); });
}

void Planes::reset() noexcept {
  for (Table& each : tables_) each.clear();
  mayHoldMisaligned_ = false;
}

}  // namespace revenant::detail
