#include "lanes.hpp"

#include <bit>

namespace revenant::transform {

namespace {

Plane planeOf(unsigned row) { return kPlanes[row % kPlanes.size()]; }
Part partOf(unsigned row) { return static_cast<Part>(row / kPlanes.size()); }

}  // namespace

Lanes Lanes::inFirst(unsigned bytes) {
  return byRow(
      [&](unsigned) { return maskTrailingOnes<std::uint64_t>(std::min(bytes, kMostLaneBytes)); });
}

PlaneSet Lanes::planes() const {
  PlaneSet planes = 0;
  for (unsigned row = 0; row < kRows; ++row) planes |= rows_[row] != 0 ? setOf(planeOf(row)) : 0;
  return planes;
}

Lanes Lanes::only(PlaneSet planes) const {
  return byRow([&](unsigned row) { return (planes & setOf(planeOf(row))) != 0 ? rows_[row] : 0; });
}

Lanes Lanes::ofPart(Part part) const {
  return byRow([&](unsigned row) { return partOf(row) == part ? rows_[row] : 0; });
}

Lanes Lanes::parted() const {
  return byRow([&](unsigned row) {
           return rowOf({planeOf(row), 0}) >> (partOf(row) == Part::BeforeLast ? 1U : 0U);
         })
      .halves();
}

Lanes Lanes::joined() const {
  return byRow([&](unsigned row) {
           return rowOf({planeOf(row), 0, Part::Last}) |
                  rowOf({planeOf(row), 0, Part::LastWitness}) |
                  rowOf({planeOf(row), 0, Part::BeforeLast}) << 1U;
         })
      .ofPart(Part::Whole);
}

Lanes Lanes::moved(unsigned from, unsigned to, unsigned bytes) const {
  if (from >= kMostLaneBytes || to >= kMostLaneBytes) return {};
  const auto mask = maskTrailingOnes<std::uint64_t>(std::min(bytes, kMostLaneBytes));
  return byRow([&](unsigned row) { return ((rows_[row] >> from) & mask) << to; });
}

SmallVector<Lane, 4> Lanes::list() const {
  SmallVector<Lane, 4> lanes;
  for (const Part part : {Part::Last, Part::LastWitness, Part::BeforeLast, Part::Whole}) {
    for (const Plane plane : kPlanes) {
      for (std::uint64_t rest = rowOf({plane, 0, part}); rest != 0; rest &= rest - 1) {
        lanes.push_back({plane, static_cast<unsigned>(std::countr_zero(rest)), part});
      }
    }
  }
  return lanes;
}

unsigned bytesOf(Type* type, const DataLayout& layout) {
  return type->isSized() ? layout.getTypeStoreSize(type).getKnownMinValue() : 0;
}

std::optional<Lane> naturalLane(Type* type) {
  if (!type->isFloatingPointTy()) return std::nullopt;
  const unsigned bytes = type->getPrimitiveSizeInBits() / 8;
  return Lane{bytes > sizeof(float) ? Plane::Doubles : Plane::Floats, bytes - 1};
}

Lanes cellsIn(unsigned bytes) {
  Lanes lanes;
  for (const Plane plane : kPlanes) {
    for (unsigned end = cellBytes(plane); end <= std::min(bytes, kMostLaneBytes);
         end += cellBytes(plane)) {
      lanes.add(Lanes({plane, end - 1}));
    }
  }
  return lanes;
}

bool fillCells(Lanes lanes, Align alignment) {
  return all_of(lanes.list(), [&](Lane lane) {
    return !lane.isHalf() && alignment.value() >= cellBytes(lane.plane) &&
           (lane.lastByte + 1) % cellBytes(lane.plane) == 0;
  });
}

Lanes canonicalLanes(Type* type, const DataLayout& layout) {
  const unsigned bytes = bytesOf(type, layout);
  if (bytes == 0 || type->getScalarType()->isIntegerTy(1)) return {};
  Lanes lanes;
  if (auto* structure = dyn_cast<StructType>(type)) {
    for (const auto [k, element] : enumerate(structure->elements())) {
      const unsigned offset = layout.getStructLayout(structure)->getElementOffset(k);
      lanes.add(canonicalLanes(element, layout).moved(0, offset, kMostLaneBytes));
    }
    return lanes;
  }
  if (const std::optional<Lane> lane = naturalLane(type); lane && type->isX86_FP80Ty()) {
    return Lanes(*lane);
  }
  if (bytes >= cellBytes(Plane::Doubles)) return cellsIn(bytes);
  if (bytes == 1) return Lanes::inFirst(1).halves();
  // A piece of a number counts as its end: if it is some other piece, its derivative is zero.
  lanes = Lanes({Plane::Doubles, bytes - 1}) | Lanes({Plane::Floats, bytes - 1});
  // Only an odd piece of an aligned number can stop just short of its last byte.
  if (bytes % 2 == 1) lanes.add(Lanes::inFirst(1).ofPart(Part::BeforeLast).moved(0, bytes - 1, 1));
  if (bytes > sizeof(float)) lanes.add(cellsIn(bytes));
  if (bytes > sizeof(float) + 1) lanes.add(Lanes({Plane::Floats, bytes - 5}));
  return lanes;
}

}  // namespace revenant::transform
