#include "alloc/planes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "alloc/poison.hpp"
#include "heap_fixture.hpp"

namespace revenant::detail {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

const double kTorn = poisonOfSite(0);
// With each derivative as its own witness, the model needs none.
double itself(PseudoAddress /*lastByte*/, double derivative) { return derivative; }
const Parting kParting{kTorn, itself};

class PlanesTest : public HeapFixture {
 protected:
  PlanesTest() { startAgain(nullptr); }

  bool mayHoldMisaligned = false;
  Planes planes{heap, mayHoldMisaligned};
};

TEST_F(PlanesTest, AnAlignedNumberIsWhereTwinsLookForIt) {
  const PseudoAddress at = born(kArena, 16);
  planes.add(at + 15, Plane::Doubles, 2);
  planes.add(at + 15, Plane::Floats, 3);
  EXPECT_EQ(derivative(at + 8), 2);
  EXPECT_EQ(*reinterpret_cast<float*>(heap.rebase(at + 12, Plane::Floats)), 3);
}

TEST_F(PlanesTest, ANumberSurvivesATripThroughAMisalignedBuffer) {
  const PseudoAddress number = born(kArena, 16);
  const PseudoAddress buffer = born(kArena + 16, 16);
  derivative(number) = 5;
  planes.copyTangents(buffer + 3, {number, 8}, Plane::Doubles, kParting);
  planes.copyTangents(number + 8, {buffer + 3, 8}, Plane::Doubles, kParting);
  EXPECT_EQ(derivative(number + 8), 5);
}

TEST_F(PlanesTest, PassiveMemoryGetsNoStorage) {
  const PseudoAddress at = born(kArena, 64);
  planes.copyTangents(at, {at + 32, 32}, Plane::Doubles, kParting);
  planes.copyAdjoints(at, {at + 31, 32}, Plane::Floats, kParting);
  planes.clear({at, 64}, Plane::Doubles);
  planes.add(at + 7, Plane::Doubles, 0);
  EXPECT_EQ(planes.take(at + 7, Plane::Doubles), 0);
  EXPECT_EQ(heap.storage().peakBytes(), 0);
}

TEST_F(PlanesTest, DerivativesThatCancelAreNotReported) {
  const PseudoAddress at = born(kArena, 16);
  for (const double amount : {1, -1}) {
    planes.add(at + 7, Plane::Doubles, amount);
    planes.add(at + 10, Plane::Doubles, amount);
  }
  EXPECT_THAT(planes.nonzero({at, 16}, Plane::Doubles), IsEmpty());
}

TEST_F(PlanesTest, ResetForgetsMisalignedNumbers) {
  const PseudoAddress at = born(kArena, 16);
  planes.add(at + 10, Plane::Doubles, 1);
  EXPECT_THAT(planes.nonzero({at, 16}, Plane::Doubles), ElementsAre(Pair(10, 1)));
  planes.reset();
  EXPECT_THAT(planes.nonzero({at, 16}, Plane::Doubles), IsEmpty());
}

TEST_F(PlanesTest, ATwinFindsPoisonInATornCell) {
  const PseudoAddress at = born(kArena, 16);
  derivative(at) = 5;
  planes.overwrite({at + 6, 1}, Plane::Doubles, kParting);
  EXPECT_TRUE(std::isnan(derivative(at)));
  planes.addHalf(at + 7, Plane::Doubles, Part::BeforeLast, 5, kTorn);
  EXPECT_EQ(derivative(at), 5);
}

TEST_F(PlanesTest, ATwinsStoreEndsATear) {
  const PseudoAddress at = born(kArena, 16);
  planes.addHalf(at + 2, Plane::Doubles, Part::Last, 5, kTorn);
  derivative(at) = 3;
  EXPECT_THAT(planes.nonzero({at, 16}, Plane::Doubles), ElementsAre(Pair(7, 3)));
}

TEST_F(PlanesTest, WhatATwinAddsToATornCellStaysPoisoned) {
  const PseudoAddress at = born(kArena, 16);
  for (const Part part : {Part::Last, Part::LastWitness})
    planes.addHalf(at + 7, Plane::Doubles, part, 5, kTorn);
  derivative(at) += 1;
  planes.addHalf(at + 7, Plane::Doubles, Part::BeforeLast, 5, kTorn);
  EXPECT_TRUE(std::isnan(derivative(at)));
}

// The model has two derivatives for every byte of every plane: as a number's last, and as the one
// before. Amounts are small integers, so that sums are exact in both planes.
class PlanesProperty : public SeededHeapFixture {
 protected:
  static constexpr std::size_t kBytes = 96;
  struct Byte {
    double last = 0, beforeLast = 0;
  };
  using Bytes = std::array<Byte, kBytes>;

  struct Block {
    PseudoAddress at;
    std::array<Bytes, kPlaneCount> model{};
  };
  struct Place {
    PseudoAddress at;
    Byte* model;
  };

  // With whole cells alone, copies take their fast paths.
  void run(bool wholeCells, bool mayTear) {
    startAgain(nullptr);
    for (int round = 0; round < 25; ++round) {
      planes_.reset();
      heap.caller().dropStorage();
      // The large chunk's block straddles two serials.
      blocks_ = {{born(kArena, kBytes)},
                 {born(kArena + kRegion, kSerialSpan) + kSerialSpan - kOffsetBias - kBytes / 2},
                 {heap.lookup(addressOf(callerMemory_.data()))}};
      for (int step = 0; step < 40; ++step) {
        const Plane plane = anyPlane();
        act(plane, wholeCells ? cellBytes(plane) : 1, mayTear);
        for (const Block& block : blocks_) ASSERT_NO_FATAL_FAILURE(compare(block, mayTear));
      }
    }
  }

 private:
  // The first and the last eight bytes are left for neighbours.
  Place anyPlace(Plane plane, std::size_t bytes, std::size_t unit, std::size_t skew) {
    Block& block = blocks_[below(blocks_.size())];
    const std::size_t offset = 8 + below(kBytes - 16 - bytes - skew + 1) / unit * unit + skew;
    return {block.at + offset, block.model[static_cast<unsigned>(plane)].data() + offset};
  }

  static bool isTorn(const Byte* last) { return last->last != last[-1].beforeLast; }
  static void set(Byte* last, double value) { last->last = last[-1].beforeLast = value; }
  static void expectNumber(double found, const Byte* last) {
    EXPECT_THAT(found, testing::NanSensitiveDoubleEq(isTorn(last) ? kTorn : last->last));
  }

  // Numbers start at multiples of `unit`, and copies move them by such multiples.
  void act(Plane plane, std::size_t unit, bool mayTear) {
    // Empty copies and overwrites never reach the planes.
    const std::size_t bytes = (mayTear ? 1 : 0) + below(kBytes - 24);
    const std::size_t skew = below(unit);
    const Place to = anyPlace(plane, bytes, unit, skew);
    const Place from = anyPlace(plane, bytes, unit, skew);
    const Place lastByte = anyPlace(plane, 1, unit, unit - 1);
    const double amount = static_cast<double>(below(7)) - 3;
    const bool mayCopy =
        mayTear || (bytes != 0 && to.model->last == 0 && to.model[bytes].last == 0 &&
                    from.model->last == 0 && from.model[bytes].last == 0);
    switch (below(mayTear ? 13 : 10)) {
      case 0:
        expectNumber(planes_.take(lastByte.at, plane), lastByte.model);
        set(lastByte.model, 0);
        break;
      case 1:
        planes_.clear({to.at, bytes}, plane);
        for (std::size_t k = 0; k < bytes; ++k) set(to.model + k, 0);
        break;
      case 2:
        if (mayTear) break;
        planes_.fill({to.at, bytes}, plane, amount);
        for (std::size_t k = 0; k < bytes; ++k) {
          if (endsCell(to.at + k, plane)) set(to.model + k, amount);
        }
        break;
      case 3:
      case 4:
        if (!mayCopy) break;
        planes_.copyTangents(to.at, {from.at, bytes}, plane, kParting);
        std::ranges::copy(std::vector(from.model, from.model + bytes), to.model);
        break;
      case 5:
      case 6: {
        if (!mayCopy) break;
        planes_.copyAdjoints(to.at, {from.at, bytes}, plane, kParting);
        const std::vector<Byte> moved(to.model, to.model + bytes);
        std::fill_n(to.model, bytes, Byte());
        for (std::size_t k = 0; k < bytes; ++k) {
          from.model[k].last += moved[k].last;
          from.model[k].beforeLast += moved[k].beforeLast;
        }
        break;
      }
      case 10:
        planes_.overwrite({to.at, bytes}, plane, kParting);
        std::fill_n(to.model, bytes, Byte());
        break;
      case 11:
        for (const Part part : {Part::Last, Part::LastWitness})
          planes_.addHalf(lastByte.at, plane, part, amount, kTorn);
        lastByte.model->last += amount;
        break;
      case 12:
        planes_.addHalf(lastByte.at, plane, Part::BeforeLast, amount, kTorn);
        lastByte.model[-1].beforeLast += amount;
        break;
      default:
        planes_.add(lastByte.at, plane, amount);
        lastByte.model->last += amount;
        lastByte.model[-1].beforeLast += amount;
    }
  }

  void compare(const Block& block, bool mayTear) {
    for (const Plane plane : {Plane::Doubles, Plane::Floats}) {
      const Bytes& model = block.model[static_cast<unsigned>(plane)];
      std::array<double, kBytes> listed{};
      const Planes::Entries entries = planes_.lastBytes({block.at, kBytes}, plane);
      if (!mayTear) ASSERT_EQ(planes_.nonzero({block.at, kBytes}, plane), entries);
      for (const auto& [offset, value] : entries) {
        ASSERT_NE(value, 0);
        listed.at(offset) += value;
      }
      ASSERT_TRUE(std::ranges::equal(listed, model, {}, {}, &Byte::last));
      const std::size_t offset = 1 + below(kBytes - 1);
      ASSERT_EQ(planes_.readHalf(block.at + offset, plane, Part::BeforeLast, kParting),
                model[offset - 1].beforeLast);
      expectNumber(planes_.read(block.at + offset, plane), &model[offset]);
    }
  }

  bool mayHoldMisaligned_ = false;
  Planes planes_{heap, mayHoldMisaligned_};
  std::vector<Block> blocks_;
  std::array<double, kBytes / sizeof(double)> callerMemory_{};
};

TEST_P(PlanesProperty, AlignedNumbersMatchTheModel) { run(/*wholeCells=*/true, /*mayTear=*/false); }
TEST_P(PlanesProperty, MisalignedNumbersMatchTheModel) {
  run(/*wholeCells=*/false, /*mayTear=*/false);
}
TEST_P(PlanesProperty, TornNumbersMatchTheModel) {
  for (const bool wholeCells : {true, false}) run(wholeCells, /*mayTear=*/true);
}

INSTANTIATE_TEST_SUITE_P(Seeds, PlanesProperty, testing::Range(0U, 4U));

}  // namespace
}  // namespace revenant::detail
