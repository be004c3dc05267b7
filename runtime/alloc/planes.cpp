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

bool endsCell(PseudoAddress lastByte, Plane plane) {
  return (lastByte + 1) % cellBytes(plane) == 0;
}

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

double Planes::read(PseudoAddress lastByte, Plane plane, std::size_t bytes) {
  if (!endsCell(lastByte, plane)) {
    bytes = std::min(bytes, cellBytes(plane));
    if (const PseudoAddress start = startOf(serialOf(lastByte));
        (lastByte & kChunkTag) != 0 && lastByte - start < bytes) {
      bytes = lastByte - start + 1;
    }
    const double poison = filledPoisonIn({lastByte + 1 - bytes, bytes}, plane);
    if (poison != 0.0) return poison;
    const auto entry = misaligned(plane).find(lastByte);
    return entry != misaligned(plane).end() ? entry->second : 0.0;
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
  if (!endsCell(lastByte, plane)) {
    double& sum = misaligned(plane)[lastByte];
    sum += amount;
    if (sum == 0.0) misaligned(plane).erase(lastByte);
    if (!isFilledPoison(amount)) return;
    lastByte |= cellBytes(plane) - 1;
  }
  typed(heap_.rebase(lastByte + 1 - cellBytes(plane), plane), plane,
        [&]<class Number>(Number* number) { *number += static_cast<Number>(amount); });
}

void Planes::poisonIfNonzero(PseudoAddress lastByte, Plane plane, double poison) {
  if (!endsCell(lastByte, plane) && !misaligned(plane).contains(lastByte)) return;
  const double derivative = read(lastByte, plane, 1);
  if (derivative != 0.0 && !std::isnan(derivative)) add(lastByte, plane, poison);
}

Planes::Entries Planes::nonzero(Range range, Plane plane) {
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
  return entries;
}

void Planes::clear(Range range, Plane plane) {
  const Range cells = cellsOf(range, plane);
  if (std::byte* storage = cells.bytes != 0 ? heap_.rebaseIfStored(cells.first, plane) : nullptr) {
    std::memset(storage, 0, cells.bytes);
  }
  if (Misaligned& map = misaligned(plane); !map.empty()) {
    map.erase(map.lower_bound(range.first), map.lower_bound(range.first + range.bytes));
  }
}

void Planes::fill(Range range, Plane plane, double value) {
  if (std::isnan(value)) value = asFilled(value);
  const Range cells = cellsOf(range, plane);
  if (cells.bytes == 0) return;
  typed(heap_.rebase(cells.first, plane), plane, [&]<class Number>(Number* numbers) {
    std::fill_n(numbers, cells.bytes / sizeof(Number), static_cast<Number>(value));
  });
}

bool Planes::keepsCells(PseudoAddress to, PseudoAddress from, Plane plane) {
  return (to - from) % cellBytes(plane) == 0 && misaligned(plane).empty();
}

void Planes::copyTangents(PseudoAddress to, PseudoAddress from, std::size_t bytes, Plane plane) {
  if (!keepsCells(to, from, plane)) {
    const Entries entries = nonzero({from, bytes}, plane);
    clear({to, bytes}, plane);
    for (const auto& [offset, tangent] : entries) add(to + offset, plane, tangent);
    return;
  }
  const Range cells = cellsOf({from, bytes}, plane);
  if (cells.bytes == 0) return;
  const std::byte* source = heap_.rebaseIfStored(cells.first, plane);
  if (source == nullptr) return clear({to, bytes}, plane);
  std::memmove(heap_.rebase(cells.first + (to - from), plane), source, cells.bytes);
}

void Planes::copyAdjoints(PseudoAddress to, PseudoAddress from, std::size_t bytes, Plane plane) {
  if (!keepsCells(to, from, plane)) {
    const Entries entries = nonzero({to, bytes}, plane);
    clear({to, bytes}, plane);
    for (const auto& [offset, adjoint] : entries) add(from + offset, plane, adjoint);
    return;
  }
  const Range cells = cellsOf({to, bytes}, plane);
  std::byte* target = cells.bytes != 0 ? heap_.rebaseIfStored(cells.first, plane) : nullptr;
  if (target == nullptr) return;
  std::byte* source = heap_.rebase(cells.first + (from - to), plane);
  typed(target, plane, [&]<class Number>(Number* numbers) {
    moveBack(numbers, reinterpret_cast<Number*>(source), cells.bytes / sizeof(Number));
  });
}

void Planes::reset() noexcept {
  for (Misaligned& map : misaligned_) map.clear();
}

}  // namespace revenant::detail
