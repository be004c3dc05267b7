// The adjoint of a fixed point, after Christianson, "Reverse accumulation and attractive fixed
// points" (1994): the iterations run with no tape, one more is taped, and its reverse is repeated.
//
// That is right only if nothing that the untaped iterations computed matters in the end. So the
// repetitions go on until every number that they changed has lost its adjoint, and the adjoints of
// the others that they wrote, which may have been at their limits already, have settled.
#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "checkpoint/footprint.hpp"
#include "revenant/detail/drivers.hpp"

namespace revenant::detail {

namespace {

struct FixedPoint : DriverRecord {
  FixedPointArguments arguments{};
  // What the untaped iterations changed, in each plane's cells.
  std::array<std::vector<Range>, kPlaneCount> changed;
  std::vector<Range> written;
  // Where x is, and the magnitudes of its elements at the limit.
  Range x{};
  std::vector<double> sizes;
  std::vector<Chunk> chunks;
  // The taped iteration.
  Serial firstSerial = 0, endSerial = 0;
  std::size_t firstMarker = 0;
  MarkerStack::Stretch markersToEnd{};
  std::vector<Chunk> survivors;
};

void findChanges(const Touched& written, Plane plane, std::vector<Range>& changed) {
  const std::size_t cell = cellBytes(plane);
  const std::byte* before = written.firstValues.data();
  for (const Extent& extent : written.extents) {
    const std::byte* now = bytesAt(extent.address, extent.bytes).data();
    for (std::size_t k = roundUp(extent.at, cell) - extent.at; k + cell <= extent.bytes;
         k += cell) {
      if (std::memcmp(before + k, now + k, cell) == 0) continue;
      if (changed.empty() || changed.back().first + changed.back().bytes != extent.at + k) {
        changed.push_back({extent.at + k, 0});
      }
      changed.back().bytes += cell;
    }
    before += extent.bytes;
  }
}

void describeIterations(Task& task, const Footprint& footprint, Serial firstSerial,
                        FixedPoint& point) {
  point.chunks = footprint.chunks;
  for (const Extent& extent : footprint.written.extents)
    point.written.push_back({extent.at, extent.bytes});
  forEachPlane(kAllPlanes, [&](Plane plane) {
    findChanges(footprint.written, plane, point.changed[static_cast<unsigned>(plane)]);
  });
  task.heap.forEachAlive(firstSerial, [&](Serial serial) {
    point.chunks.push_back(task.heap.chunk(serial));
    for (auto& changed : point.changed)
      changed.push_back({startOf(serial), point.chunks.back().size});
  });
  // The guess may have been right already.
  const FixedPointArguments& x = point.arguments;
  if (x.count == 0) return;
  point.x = {task.heap.lookup(addressOf(x.first)), x.count * cellBytes(x.plane)};
  point.changed[static_cast<unsigned>(x.plane)].push_back(point.x);
  for (std::size_t k = 0; k < x.count; ++k) {
    point.sizes.push_back(std::abs(x.plane == Plane::Doubles
                                       ? static_cast<const double*>(x.first)[k]
                                       : static_cast<const float*>(x.first)[k]));
  }
}

void iterateUntaped(Task& task, const StepTwins& step, void* closure, FixedPoint& point,
                    std::uintptr_t frame) {
  const Serial firstSerial = task.heap.nextSerial();
  const Serial heldBefore = task.holds.resetBelow;
  std::optional<Footprint> footprint;
  std::optional<Advancing> advancing;
  task.attempt([&] { advancing.emplace(task, footprint.emplace(task), frame); });
  const absl::Cleanup finish = [&] {
    task.attempt([&] {
      advancing.reset();
      footprint.reset();
    });
    task.holds.resetBelow = heldBefore;
    task.applyHolds();
  };
  for (std::size_t k = 0; step.advance(closure, k, &task); ++k) {
  }
  if (footprint) task.attempt([&] { describeIterations(task, *footprint, firstSerial, point); });
}

// NaNs, poison among them, are followed apart: they do not decay.
double largestAdjoint(Task& task, const FixedPoint& point) {
  double largest = 0;
  forEachPlane(kAllPlanes, [&](Plane plane) {
    for (const Range& range : point.changed[static_cast<unsigned>(plane)]) {
      for (const auto& [offset, adjoint] : task.planes.nonzero(range, plane)) {
        largest = std::max(largest, std::abs(adjoint));
      }
    }
  });
  return largest;
}

// Of an element of x times its adjoint. That has the result's units, whatever the element's are.
double largestShare(Task& task, const FixedPoint& point) {
  const Plane plane = point.arguments.plane;
  double largest = 0;
  for (const auto& [offset, adjoint] : task.planes.nonzero(point.x, plane))
    largest = std::max(largest, std::abs(adjoint) * point.sizes[offset / cellBytes(plane)]);
  return largest;
}

using Cells = absl::flat_hash_set<std::pair<PseudoAddress, Plane>>;

// Once they reach no new cell, they have been passed to all that those cells depend on.
bool findsNewNaNs(Task& task, const FixedPoint& point, Cells& known) {
  const std::size_t before = known.size();
  forEachPlane(kAllPlanes, [&](Plane plane) {
    for (const auto* ranges : {&point.changed[static_cast<unsigned>(plane)], &point.written}) {
      for (const Range& range : *ranges) {
        for (const auto& [offset, adjoint] : task.planes.nonzero(range, plane)) {
          if (std::isnan(adjoint)) known.emplace(range.first + offset, plane);
        }
      }
    }
  });
  return known.size() != before;
}

using Adjoints = absl::flat_hash_map<std::pair<PseudoAddress, Plane>, double>;

// Since `known` was last brought up to date.
double largestChange(Task& task, const FixedPoint& point, Adjoints& known) {
  double largest = 0;
  forEachPlane(kAllPlanes, [&](Plane plane) {
    for (const Range& range : point.written) {
      for (const auto& [offset, adjoint] : task.planes.nonzero(range, plane)) {
        const double before = std::exchange(known[{range.first + offset, plane}], adjoint);
        largest = std::max(largest, std::abs(adjoint - before));
      }
    }
  });
  return largest;
}

[[noreturn]] void refuseDivergence() {
  throw Error(
      "revenant::fixed_point: the derivative did not converge. Either the iteration does not "
      "contract at its limit, or g keeps a result from one call to the next: raise max_iterations, "
      "and compute before the iteration whatever g needs besides x");
}

auto whileIterating(Task& task) {
  ++task.fixedPoints;
  return absl::Cleanup([&task] { --task.fixedPoints; });
}

// What a forward iteration leaves on the tape. With no fixed point, every iteration was taped.
struct Record {
  FixedPoint* point;
  std::size_t tapedSteps;
};

}  // namespace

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
  double scale = 0;
  double shareScale = 0;
  Adjoints written;
  Cells notNumbers;
  for (std::size_t repetition = 0;; ++repetition) {
    task.exchangeTape(atEnd);
    task.heap.resumeAt(point.endSerial);
    for (const Chunk& chunk : point.survivors) task.heap.revive(chunk.serial, chunk.size);
    const double before = largestAdjoint(task, point);
    shareScale = std::max(shareScale, largestShare(task, point));
    step->reverse(state);
    task.heap.undoTo(point.firstMarker, point.firstSerial);
    const double after = largestAdjoint(task, point);
    scale = std::max({scale, before, after});
    if (std::isinf(scale) || repetition > point.arguments.mostIterations) refuseDivergence();
    const double negligible = point.arguments.tolerance * scale;
    if (after <= negligible &&
        largestShare(task, point) <= point.arguments.tolerance * shareScale &&
        largestChange(task, point, written) <= negligible && !findsNewNaNs(task, point, notNumbers))
      break;
  }
  // One may be on a result that g keeps, and then belongs to whatever set that.
  if (!notNumbers.empty()) return;
  forEachPlane(kAllPlanes, [&](Plane plane) {
    for (const Range& range : point.changed[static_cast<unsigned>(plane)]) {
      task.planes.clear(range, plane);
    }
  });
}

// The tangent may lag behind the value, most of all where the guess was right already.
void tangentFixedPoint(TaskState* state, void* arguments, const StepTwins* step, void* closure) {
  Task& task = Task::of(state);
  const auto iterating = whileIterating(task);
  const FixedPointArguments x = *static_cast<FixedPointArguments*>(arguments);
  for (std::size_t k = 0; step->forward(closure, k, state); ++k) {
  }
  std::vector<double> slopes;
  const absl::Cleanup freeUnwatched = [&] {
    task.attempt([&] { slopes = std::vector<double>(); });
  };
  const auto hasMoved = [&](std::size_t repetition) {
    slopes.resize(x.count);
    double largest = 0;
    double change = 0;
    bool hasNewNaN = false;
    for (std::size_t k = 0; k < x.count; ++k) {
      const std::uintptr_t lastByte = addressOf(x.first) + (k + 1) * cellBytes(x.plane) - 1;
      const double slope = task.planes.read(task.heap.lookup(lastByte), x.plane);
      if (std::isnan(slopes[k])) continue;
      hasNewNaN |= std::isnan(slope);
      change = std::max(change, std::abs(slope - std::exchange(slopes[k], slope)));
      largest = std::max(largest, std::abs(slope));
    }
    if (std::isinf(largest) || repetition > x.mostIterations) refuseDivergence();
    return repetition == 0 || hasNewNaN || change > x.tolerance * largest;
  };
  for (std::size_t k = 0; task.attempt([&] { return hasMoved(k); }); ++k) {
    step->forward(closure, kConverged, state);
  }
}

void advanceFixedPoint(TaskState* task, void* /*arguments*/, const StepTwins* step, void* closure) {
  const auto iterating = whileIterating(Task::of(task));
  for (std::size_t k = 0; step->advance(closure, k, task); ++k) {
  }
  step->advance(closure, kConverged, task);
}

}  // namespace revenant::detail
