// The adjoint of a fixed point, after Christianson, "Reverse accumulation and attractive fixed
// points" (1994): the iterations run with no tape, one more is taped, and its reverse is repeated.
//
// That is right only if nothing that the untaped iterations computed matters in the end. So the
// repetitions go on until every number that they wrote has lost its adjoint.
#include "checkpoint/fixed_point.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "checkpoint/footprint.hpp"
#include "checkpoint/written_cells.hpp"

namespace revenant::detail {

namespace {

struct FixedPoint : DriverRecord {
  FixedPointArguments arguments{};
  // What the untaped iterations wrote or made, in each plane's cells, with the values at the limit.
  std::array<Touched, kPlaneCount> state;
  Range x{};
  std::vector<Chunk> chunks;
  // The taped iteration.
  Serial firstSerial = 0, endSerial = 0;
  std::size_t firstMarker = 0;
  MarkerStack::Stretch markersToEnd{};
  std::vector<Chunk> survivors;
};

// A library's writes show only in the values.
void addWrites(const Touched& footprint, const WrittenCells& written, Plane plane, Touched& state) {
  const std::size_t cell = cellBytes(plane);
  const std::byte* before = footprint.firstValues.data();
  for (const Extent& extent : footprint.extents) {
    const std::byte* now = bytesAt(extent.address, extent.bytes).data();
    for (std::size_t k = roundUp(extent.at, cell) - extent.at; k + cell <= extent.bytes;
         k += cell) {
      if (std::memcmp(before + k, now + k, cell) != 0 ||
          written.contains(extent.address + k + cell - 1)) {
        state.add({extent.address + k, cell, extent.at + k});
      }
    }
    before += extent.bytes;
  }
}

void describeIterations(Task& task, const Footprint& footprint, const WrittenCells& written,
                        Serial firstSerial, FixedPoint& point) {
  footprint.requireWhole();
  point.chunks = footprint.chunks;
  forEachPlane(kAllPlanes, [&](Plane plane) {
    addWrites(footprint.written, written, plane, point.state[static_cast<unsigned>(plane)]);
  });
  task.heap.forEachAlive(firstSerial, [&](Serial serial) {
    const Chunk& chunk = point.chunks.emplace_back(task.heap.chunk(serial));
    for (Touched& state : point.state) state.add({chunk.address, chunk.size, startOf(serial)});
  });
  const FixedPointArguments& x = point.arguments;
  if (x.count != 0) point.x = {task.heap.lookup(addressOf(x.first)), x.count * cellBytes(x.plane)};
}

void iterateUntaped(Task& task, const StepTwins& step, void* closure, FixedPoint& point,
                    std::uintptr_t frame) {
  const Serial firstSerial = task.heap.nextSerial();
  const Serial heldBefore = task.holds.resetBelow;
  std::optional<Footprint> footprint;
  std::optional<Advancing> advancing;
  std::optional<WrittenCells> written(task);
  task.attempt([&] { advancing.emplace(task, footprint.emplace(task), frame); });
  const absl::Cleanup finish = [&] {
    task.attempt([&] {
      advancing.reset();
      footprint.reset();
      written.reset();
    });
    task.holds.resetBelow = heldBefore;
    task.applyHolds();
  };
  for (std::size_t k = 0; step.advance(closure, k, &task); ++k) {
  }
  if (!footprint) return;
  task.attempt([&] { describeIterations(task, *footprint, *written, firstSerial, point); });
}

using Cells = absl::flat_hash_set<std::pair<PseudoAddress, Plane>>;

// The largest of the state's adjoints.
struct Largest {
  double adjoint = 0;
  // Times its number. That has the result's units, whatever the number's are.
  double share = 0;

  void include(const Largest& other) {
    adjoint = std::max(adjoint, other.adjoint);
    share = std::max(share, other.share);
  }
};

// Zero for one that is not finite, or that begins before `values`.
double magnitudeAt(const std::byte* values, std::size_t lastByte, Plane plane) {
  const auto read = [&]<class Number>(Number number) -> double {
    if (lastByte + 1 < sizeof number) return 0;
    std::memcpy(&number, values + lastByte + 1 - sizeof number, sizeof number);
    return std::isfinite(number) ? std::abs(number) : 0;
  };
  return plane == Plane::Doubles ? read(0.0) : read(0.0F);
}

// NaNs, poison among them, do not decay, so they are collected apart.
Largest measureAdjoints(Task& task, const FixedPoint& point, Cells& notNumbers) {
  Largest largest;
  forEachPlane(kAllPlanes, [&](Plane plane) {
    const Touched& state = point.state[static_cast<unsigned>(plane)];
    const std::byte* values = state.firstValues.data();
    for (const Extent& extent : state.extents) {
      for (const auto& [offset, adjoint] : task.planes.nonzero({extent.at, extent.bytes}, plane)) {
        if (std::isnan(adjoint)) notNumbers.emplace(extent.at + offset, plane);
        largest.include(
            {std::abs(adjoint), std::abs(adjoint) * magnitudeAt(values, offset, plane)});
      }
      values += extent.bytes;
    }
  });
  return largest;
}

// The taped iteration overwrites x. A NaN that is left elsewhere may be on a result that an untaped
// one set, and could not be passed to what that came from.
void refuseNaNsOutsideX(Task& task, const FixedPoint& point) {
  Cells left;
  measureAdjoints(task, point, left);
  for (const auto& [lastByte, plane] : left) {
    if (lastByte - point.x.first >= point.x.bytes) refuseDivergence();
  }
}

// What a forward iteration leaves on the tape. With no fixed point, every iteration was taped.
struct Record {
  FixedPoint* point;
  std::size_t tapedSteps;
};

}  // namespace

void refuseDivergence() {
  throw Error(
      "revenant::fixed_point: the derivative did not converge. Either the iteration does not "
      "contract at its limit, or g keeps a result from one call to the next, or swaps its buffers: "
      "raise max_iterations, and compute before the iteration whatever g needs besides x");
}

void forwardFixedPoint(TaskState* state, void* arguments, const StepTwins* step, void* closure) {
  Task& task = Task::of(state);
  const auto iterating = whileIterating(task);
  Record record{};
  const absl::Cleanup pushRecord = [&] { task.push(record); };
  FixedPoint* point =
      task.witness == nullptr ? task.attempt([&] { return &task.keep<FixedPoint>(); }) : nullptr;
  if (point == nullptr) {
    while (step->forward(closure, record.tapedSteps++, state)) {
    }
    ++record.tapedSteps;
    step->forward(closure, kConverged, state);
    return;
  }
  point->arguments = *static_cast<FixedPointArguments*>(arguments);
  try {
    iterateUntaped(task, *step, closure, *point, addressOf(__builtin_frame_address(0)));
    point->firstSerial = task.heap.nextSerial();
    point->firstMarker = task.markers.bytes();
    step->forward(closure, kConverged, state);
  } catch (...) {
    // Iterations with no tape have had their effects, so the run cannot go on from a handler.
    task.fail(std::current_exception());
    throw;
  }
  point->endSerial = task.heap.nextSerial();
  point->markersToEnd = task.markers.since(0);
  task.attempt([&] {
    task.heap.forEachAlive(point->firstSerial, [&](Serial serial) {
      point->survivors.push_back(task.heap.chunk(serial));
    });
  });
  record.point = point;
}

void reverseFixedPoint(TaskState* state, const StepTwins* step) {
  Task& task = Task::of(state);
  const Record record = task.pop<Record>();
  for (std::size_t k = 0; k < record.tapedSteps; ++k) step->reverse(state);
  if (record.point == nullptr) return;
  const FixedPoint& point = *record.point;
  task.heap.undoTo(point.markersToEnd.end, point.endSerial);
  for (const Chunk& chunk : point.chunks) task.heap.revive(chunk.serial, chunk.size);
  Tape atEnd = task.exchangeTape({});
  // The sweep may have undone some of the iteration's markers early; each repetition needs them.
  atEnd.history.markers = atEnd.history.markers.within(point.markersToEnd);
  Cells notNumbers;
  Largest scale;
  for (std::size_t repetition = 0;; ++repetition) {
    task.exchangeTape(atEnd);
    task.heap.resumeAt(point.endSerial);
    for (const Chunk& chunk : point.survivors) task.heap.revive(chunk.serial, chunk.size);
    if (repetition == 0) scale = measureAdjoints(task, point, notNumbers);
    const std::size_t known = notNumbers.size();
    step->reverse(state);
    task.heap.undoTo(point.firstMarker, point.firstSerial);
    const Largest left = measureAdjoints(task, point, notNumbers);
    scale.include(left);
    if (std::isinf(scale.adjoint) || repetition > point.arguments.mostIterations)
      refuseDivergence();
    // Once NaNs reach no new cell, they have been passed to all that their cells depend on.
    if (left.adjoint <= point.arguments.tolerance * scale.adjoint &&
        left.share <= point.arguments.tolerance * scale.share && notNumbers.size() == known)
      break;
  }
  if (!notNumbers.empty()) return refuseNaNsOutsideX(task, point);
  forEachPlane(kAllPlanes, [&](Plane plane) {
    for (const Extent& extent : point.state[static_cast<unsigned>(plane)].extents)
      task.planes.clear({extent.at, extent.bytes}, plane);
  });
}

void advanceFixedPoint(TaskState* task, void* /*arguments*/, const StepTwins* step, void* closure) {
  const auto iterating = whileIterating(Task::of(task));
  for (std::size_t k = 0; step->advance(closure, k, task); ++k) {
  }
  step->advance(closure, kConverged, task);
}

}  // namespace revenant::detail
