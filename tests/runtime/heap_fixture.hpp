// A heap with all that it stands on. It never reads a chunk, so tests may make addresses up.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <random>

#include "alloc/heap.hpp"

namespace revenant::detail {

inline constexpr std::uintptr_t kArena = std::uintptr_t{1} << 44;
inline constexpr std::size_t kLine = std::size_t{1} << kLineBits;
inline constexpr std::size_t kRegion = std::size_t{1} << kRegionBits;
inline constexpr std::size_t kSerialSpan = std::size_t{1} << kOffsetBits;

class HeapFixture : public testing::Test {
 protected:
  HeapFixture() { heap.beginForward(&markers); }

  PseudoAddress born(std::uintptr_t address, std::size_t size) {
    heap.birth(address, size);
    return heap.lookup(address);
  }
  void turnAround() {
    heap.endForward();
    heap.beginReverse();
  }
  void startAgain(MarkerStack* markersOrNull) {
    heap.reset();
    markers.clear();
    heap.beginForward(markersOrNull);
  }
  double& derivative(PseudoAddress at) {
    return *reinterpret_cast<double*>(heap.rebase(at, Plane::Doubles));
  }

  TapeBudget budget;
  MarkerStack markers{budget};
  RegionCache regions;
  ChunkDirectory directory;
  Heap heap{regions, directory};
};

// The parameter is the seed.
class SeededHeapFixture : public HeapFixture, public testing::WithParamInterface<unsigned> {
 protected:
  // Unlike the standard distributions, this gives the same numbers with every library.
  std::size_t below(std::size_t end) { return random_() % end; }
  Plane anyPlane() { return static_cast<Plane>(below(kPlaneCount)); }

 private:
  std::mt19937_64 random_{GetParam()};
};

}  // namespace revenant::detail
