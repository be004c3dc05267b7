// The calls that tangent and reverse twins make for numbers that travel as bits. They may throw.
#include <absl/hash/hash.h>

#include <cmath>
#include <cstring>

#include "alloc/poison.hpp"
#include "revenant/detail/abi.hpp"
#include "task/modules.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

// Few enough that the sum of thousands is exact.
constexpr std::uint64_t kWitnessCount = std::uint64_t{1} << 40;

double witnessFrom(std::size_t hash) { return static_cast<double>(1 + hash % kWitnessCount); }

template <class Step>
auto onPlanes(TaskState* task, Step step) {
  const Unwatched unwatched(*task);
  return step(Task::of(task).planes);
}

PseudoAddress lastByteOf(PseudoAddress half, Part part) {
  return part == Part::BeforeLast ? half + 1 : half;
}

bool isAmong(std::size_t offset, std::uint64_t bytes) {
  return offset < 64 && ((bytes >> offset) & 1U) != 0;
}

// That of bits which were computed with, and then used as a number.
bool isBitPoison(double derivative) {
  return std::isnan(derivative) && !isFilledPoison(derivative) && !isConversionPoison(derivative);
}

// For the numbers in and beside the access at `first`. An adjoint's witness lasts until the next
// write is undone, since a store reads its halves before it clears them.
auto witnesses(TaskState* task, PseudoAddress first, const void* data) {
  return [=, writes = Task::of(task).partings](PseudoAddress lastByte, double derivative) {
    if (data == nullptr) return witnessFrom(absl::HashOf(lastByte, writes));
    std::uint16_t lastTwoBytes = 0;
    // Poison may lie where there is no number.
    if (!std::isnan(derivative)) {
      std::memcpy(&lastTwoBytes, static_cast<const std::byte*>(data) + (lastByte - first) - 1,
                  sizeof lastTwoBytes);
    }
    return revenant_tangents_witness(derivative, lastTwoBytes);
  };
}

}  // namespace

double revenant_tangents_witness(double tangent, std::uint64_t lastTwoBytes) noexcept {
  if (tangent == 0.0) return 0;
  return witnessFrom(std::isnan(tangent) ? 0 : absl::HashOf(tangent, lastTwoBytes));
}

double revenant_adjoints_witness(TaskState* task, double adjoint) noexcept {
  return adjoint != 0.0 ? witnessFrom(absl::HashOf(task, ++Task::of(task).partings)) : 0;
}

double revenant_read(TaskState* task, PseudoAddress access, std::size_t lastByte, Plane plane) {
  return onPlanes(task, [&](Planes& planes) { return planes.read(access + lastByte, plane); });
}

bool revenant_may_hold(TaskState* task, PseudoAddress first, std::size_t bytes, PlaneSet planes) {
  return onPlanes(task, [&](Planes& all) { return all.mayHold({first, bytes}, planes); });
}

double revenant_take(TaskState* task, PseudoAddress access, std::size_t lastByte, Plane plane) {
  return onPlanes(
      task, [&](Planes& planes) { return planes.take(access + lastByte, plane, lastByte + 1); });
}

void revenant_add(TaskState* task, PseudoAddress access, std::size_t lastByte, Plane plane,
                  double amount) {
  onPlanes(task, [&](Planes& planes) {
    planes.add(access + lastByte, plane, amount);
    if (!isFilledPoison(amount)) return;
    const std::size_t bytes = std::min(lastByte + 1, cellBytes(plane));
    planes.spreadPoison({access + lastByte + 1 - bytes, bytes}, plane, amount);
  });
}

double revenant_read_half(TaskState* task, PseudoAddress access, std::size_t byte, Plane plane,
                          Part part, const void* data) {
  return onPlanes(task, [&](Planes& planes) {
    return planes.readHalf(lastByteOf(access + byte, part), plane, part,
                           {0.0, witnesses(task, access, data)});
  });
}

void revenant_add_half(TaskState* task, PseudoAddress access, std::size_t byte, Plane plane,
                       Part part, double amount, const Site* tears) {
  if (amount == 0.0) return;
  onPlanes(task, [&](Planes& planes) {
    // Nearly all such bytes were never a number's, so only one in its place is worth the cost.
    // Poison may hide a real adjoint, so it goes on once it has been in place, or has a witness.
    auto& dropped = Task::of(task).droppedPoison;
    if (isConversionPoison(amount) && !isFilledPoison(amount)) {
      if (part != Part::Last) return;
      if (endsCell(access + byte, plane)) return planes.add(access + byte, plane, asFilled(amount));
      dropped = {access + byte, amount};
      return;
    }
    if (part == Part::LastWitness && dropped.first == access + byte)
      planes.addHalf(access + byte, plane, Part::Last, std::exchange(dropped, {}).second,
                     tears->poison);
    planes.addHalf(lastByteOf(access + byte, part), plane, part, amount, tears->poison);
  });
}

void revenant_clear(TaskState* task, PseudoAddress first, std::size_t bytes, PlaneSet planes,
                    const Site* tears, const void* data) {
  if (bytes == 0) return;
  onPlanes(task, [&](Planes& all) {
    if (bytes <= sizeof(double) && !all.mayHold({first, bytes}, planes)) return;
    forEachPlane(planes, [&](Plane plane) {
      all.overwrite({first, bytes}, plane, {tears->poison, witnesses(task, first, data)});
    });
  });
  ++Task::of(task).partings;
}

void revenant_expect_none(TaskState* task, PseudoAddress first, std::size_t bytes, Plane plane,
                          std::uint64_t exceptLastBytes, const Site* site, double inEveryLane) {
  Task& owner = Task::of(task);
  bool skipsCell = false;
  for (std::size_t k = ~first % cellBytes(plane); k < bytes; k += cellBytes(plane))
    skipsCell |= !isAmong(k, exceptLastBytes);
  if (!skipsCell && owner.planes.hasOnlyCells({first, bytes})) return;
  onPlanes(task, [&](Planes& planes) {
    for (const auto& [offset, derivative] : planes.lastBytes({first, bytes}, plane)) {
      if (isAmong(offset, exceptLastBytes) || (std::isnan(derivative) && !isBitPoison(derivative)))
        continue;
      // The lanes carry this poison on, and it names the cause.
      if (std::isnan(derivative) && isBitPoison(inEveryLane)) continue;
      // An adjoint's poison may be on bytes that only might have been a number's.
      if (owner.mode() == Mode::Tangent || !std::isnan(derivative)) {
        owner.refuse(*site);
      } else {
        task->losses->betweenLanes.store(true, std::memory_order_relaxed);
      }
    }
  });
}

void revenant_poison_between_lanes(TaskState* task, PseudoAddress first, std::size_t bytes,
                                   Plane plane, std::uint64_t exceptLastBytes, const Site* site,
                                   double adjoint) {
  if (!isBitPoison(adjoint) && !task->losses->betweenLanes.load(std::memory_order_relaxed)) return;
  onPlanes(task, [&](Planes& planes) {
    for (std::size_t offset = 0; offset < bytes; ++offset) {
      if (!isAmong(offset, exceptLastBytes))
        planes.addHalf(first + offset, plane, Part::Last, site->poison, site->poison);
    }
  });
}

void revenant_refuse_hidden(TaskState* task, PseudoAddress base, std::ptrdiff_t lastByte,
                            Plane plane, PlaneSet copied, const Site* site) {
  Task& owner = Task::of(task);
  onPlanes(task, [&](Planes& planes) {
    const PseudoAddress at = owner.heap.nearBase(base) + lastByte;
    if (!planes.hidesNumber(at, plane, copied, owner.mode() != Mode::Tangent)) return;
    // The cell's own poison says more.
    const double carried = planes.read(at, plane);
    const Site* cause = namesSite(carried) ? siteOf(carried) : nullptr;
    owner.refuse(cause != nullptr ? *cause : *site);
  });
}

void revenant_spread_to_cells(TaskState* task, PseudoAddress base, std::ptrdiff_t lastByte,
                              Plane plane, double poison) {
  if (!namesSite(poison)) return;
  const PseudoAddress end = Task::of(task).heap.nearBase(base) + lastByte + 1;
  onPlanes(task, [&](Planes& planes) {
    planes.spreadPoison({end - cellBytes(plane), cellBytes(plane)}, plane, poison);
  });
}

void revenant_copy_adjoints(TaskState* task, PseudoAddress to, PseudoAddress from,
                            std::size_t bytes, PlaneSet planes, const Site* tears) {
  if (bytes == 0) return;
  onPlanes(task, [&](Planes& all) {
    forEachPlane(planes, [&](Plane plane) {
      all.copyAdjoints(to, {from, bytes}, plane, {tears->poison, witnesses(task, to, nullptr)});
    });
  });
  ++Task::of(task).partings;
}

void revenant_copy_tangents(TaskState* task, PseudoAddress to, PseudoAddress from,
                            std::size_t bytes, PlaneSet planes, const Site* tears,
                            const void* toData, const void* fromData) {
  if (bytes == 0) return;
  const auto witnessOf = [&](PseudoAddress lastByte, double tangent) {
    return (lastByte - to <= bytes ? witnesses(task, to, toData) : witnesses(task, from, fromData))(
        lastByte, tangent);
  };
  onPlanes(task, [&](Planes& all) {
    forEachPlane(planes, [&](Plane plane) {
      all.copyTangents(to, {from, bytes}, plane, {tears->poison, witnessOf});
    });
  });
}

}  // namespace revenant::detail
