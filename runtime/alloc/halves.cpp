// A number is torn while its halves have different witnesses. That is so in the middle of a copy
// byte by byte, and for good if one of them is replaced. The tables then hold what the halves share
// and what each has besides, and the number itself has only poison.
//
// Twins use cells without asking, so a torn number's cell holds its poison as a signalling NaN. If
// anything else is found there, a twin has stored or added to it and the tables are out of date.
// A cell that holds another number's last byte by itself is guarded in the same way.
#include <cmath>
#include <cstring>
#include <limits>

#include "alloc/planes.hpp"
#include "alloc/poison.hpp"

namespace revenant::detail {

namespace {

bool signals(const std::byte* cell, Plane plane) {
  return plane == Plane::Doubles ? issignaling(*reinterpret_cast<const double*>(cell)) != 0
                                 : issignaling(*reinterpret_cast<const float*>(cell)) != 0;
}

template <class Number, class Bits>
void signal(std::byte* cell, double poison) {
  constexpr Bits kQuietBit = Bits{1} << (std::numeric_limits<Number>::digits - 2);
  const Bits bits = std::bit_cast<Bits>(static_cast<Number>(poison)) & ~kQuietBit;
  std::memcpy(cell, &bits, sizeof bits);
}

Range cellAround(PseudoAddress byte, Plane plane) {
  return {byte - byte % cellBytes(plane), cellBytes(plane)};
}

PseudoAddress lastOf(Range cell) { return cell.first + cell.bytes - 1; }

constexpr std::array kHalves{Part::Last, Part::LastWitness, Part::BeforeLast};

}  // namespace

bool Planes::isTorn(PseudoAddress lastByte, Plane plane) {
  if (tears(plane).empty() || hasOnlyCells({lastByte, 1})) return false;
  const Range cell = cellAround(lastByte, plane);
  const auto next = tears(plane).lower_bound(lastByte);
  if (next == tears(plane).end() || next->first > lastOf(cell)) return false;
  if (tears(plane).contains(lastOf(cell))) {
    const std::byte* storage = heap_.rebaseIfStored(cell.first, plane);
    if (storage == nullptr || !signals(storage, plane)) eraseEntries(cell, plane);
  }
  return tears(plane).contains(lastByte);
}

std::vector<PseudoAddress> Planes::tornIn(Range range, Plane plane) {
  std::vector<PseudoAddress> torn;
  if (tears(plane).empty()) return torn;
  for (const auto& [lastByte, poison] : entriesIn(tears(plane), range)) torn.push_back(lastByte);
  std::erase_if(torn, [&](PseudoAddress each) { return !isTorn(each, plane); });
  return torn;
}

void Planes::tear(PseudoAddress lastByte, Plane plane, double poison) {
  if (isTorn(lastByte, plane)) return;
  if (endsCell(lastByte, plane)) {
    addMisaligned(lastByte, plane, read(lastByte, plane));
    std::byte* cell = heap_.rebase(lastByte + 1 - cellBytes(plane), plane);
    plane == Plane::Doubles ? signal<double, std::uint64_t>(cell, poison)
                            : signal<float, std::uint32_t>(cell, poison);
  }
  closeGapAt(lastByte);
  tears(plane)[lastByte] = poison;
}

std::optional<double> Planes::joinHalves(PseudoAddress lastByte, Plane plane) {
  const auto [last, witness, before] =
      std::array{lookUp(tableOf(plane, Part::Last), lastByte),
                 lookUp(tableOf(plane, Part::LastWitness), lastByte),
                 lookUp(tableOf(plane, Part::BeforeLast), lastByte)};
  if (witness != before || (witness == 0.0 && last != 0.0)) return std::nullopt;
  return lookUp(misaligned(plane), lastByte) + last;
}

void Planes::mend(PseudoAddress lastByte, Plane plane) {
  const std::optional<double> derivative = joinHalves(lastByte, plane);
  if (!derivative) return;
  clearWithoutGuards({lastByte, 1}, plane);
  add(lastByte, plane, *derivative);
}

// Poison does not count: it comes from bytes that only might have been a number's.
void Planes::guardCell(PseudoAddress inside, Plane plane) {
  const Range cell = cellAround(inside, plane);
  const bool isGuarded = isTorn(lastOf(cell), plane);
  for (const auto [lastByte, derivative] :
       entriesIn(tableOf(plane, Part::Last), {cell.first, cell.bytes - 1})) {
    if (!std::isnan(derivative))
      return tear(lastOf(cell), plane, asFilled(lookUp(tears(plane), lastByte)));
  }
  if (isGuarded) mend(lastOf(cell), plane);
}

void Planes::settle(PseudoAddress lastByte, Plane plane) {
  if (!endsCell(lastByte, plane)) mend(lastByte, plane);
  guardCell(lastByte, plane);
}

double Planes::sharedByHalves(PseudoAddress lastByte, Plane plane) {
  return !isTorn(lastByte, plane) && endsCell(lastByte, plane)
             ? read(lastByte, plane)
             : lookUp(misaligned(plane), lastByte);
}

// Filled poison is never halved: it stays with its byte.
double Planes::readHalf(PseudoAddress lastByte, Plane plane, Part part, const Parting& parting) {
  if (!mayEndNumber(lastByte, plane)) return 0.0;
  const double shared = sharedByHalves(lastByte, plane);
  const double own = lookUp(tableOf(plane, part), lastByte);
  if (part == Part::Last) return shared + own;
  return shared == 0.0 || isFilledPoison(shared) ? own : own + parting.witnessOf(lastByte, shared);
}

void Planes::addHalf(PseudoAddress lastByte, Plane plane, Part part, double amount, double poison) {
  if (amount == 0.0) return;
  if (part == Part::Last && isFilledPoison(amount)) return add(lastByte, plane, amount);
  tear(lastByte, plane, namesSite(amount) ? amount : poison);
  addTo(tableOf(plane, part), lastByte, amount);
  settle(lastByte, plane);
}

void Planes::clearHalf(PseudoAddress lastByte, Plane plane, bool isLast, const Parting& parting) {
  const double shared = sharedByHalves(lastByte, plane);
  if ((shared == 0.0 || isFilledPoison(shared)) && !isTorn(lastByte, plane)) {
    if (shared == 0.0 || !isLast) return;
    clear({lastByte, 1}, plane);
    // Its byte may only have moved within the cell.
    const Range cell = cellAround(lastByte, plane);
    if (endsCell(lastByte, plane)) add(lastByte, plane, filledPoisonIn(cell, plane));
    return;
  }
  tear(lastByte, plane, parting.poison);
  for (const Part part : kHalves) {
    const bool stays = isLast == (part == Part::BeforeLast);
    const double kept = stays ? readHalf(lastByte, plane, part, parting) : 0.0;
    tableOf(plane, part).erase(lastByte);
    addTo(tableOf(plane, part), lastByte, kept);
  }
  misaligned(plane).erase(lastByte);
  settle(lastByte, plane);
}

void Planes::clearEnds(Range range, Plane plane, const Parting& parting) {
  clearHalf(range.first, plane, true, parting);
  clearHalf(range.first + range.bytes, plane, false, parting);
}

// Those of its torn numbers, and those at its ends whose other halves lie outside.
std::vector<Planes::Half> Planes::halvesIn(Range range, Plane plane, const Parting& parting) {
  std::vector<Half> halves;
  const auto collect = [&](PseudoAddress lastByte, Part part) {
    if (const double derivative = readHalf(lastByte, plane, part, parting); derivative != 0.0)
      halves.push_back({lastByte - range.first, part, derivative});
  };
  collect(range.first, Part::Last);
  collect(range.first, Part::LastWitness);
  collect(range.first + range.bytes, Part::BeforeLast);
  for (const PseudoAddress lastByte : tornIn({range.first + 1, range.bytes - 1}, plane)) {
    for (const Part part : kHalves) collect(lastByte, part);
  }
  return halves;
}

}  // namespace revenant::detail
