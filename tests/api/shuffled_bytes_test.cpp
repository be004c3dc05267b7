// Random moves of bytes, against a model that knows where each byte came from.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "errors.hpp"

namespace {

class Shuffle {
 public:
  static constexpr std::size_t kNumbers = 4;
  static constexpr int kPassive = -1;

  explicit Shuffle(unsigned seed) {
    std::mt19937 random(seed);
    std::vector<Move> there;
    for (int k = 0; k < 3; ++k) {
      const std::size_t bytes = 1 + random() % 17;
      there.push_back({static_cast<Kind>(random() % 6), random() % (kBytes - bytes),
                       random() % (kBytes - bytes), bytes});
    }
    // Going back makes many numbers whole again.
    moves_ = there;
    for (int k = 2; k >= 0; --k)
      moves_.push_back({there[k].kind, there[k].from, there[k].to, there[k].bytes});
  }

  template <class Cell>
  void run(Cell* cells, Cell passive) const {
    for (const auto [kind, to, from, bytes] : moves_) {
      if (kind == Block) std::memmove(cells + to, cells + from, bytes * sizeof(Cell));
      if (kind == Reversal) std::reverse(cells + std::min(to, from), cells + std::max(to, from));
      if (kind == Wipe && to < from) std::fill_n(cells + to, bytes, passive);
      for (std::size_t k = 0; k < bytes; ++k) {
        if (kind == Upwards) cells[to + k] = cells[from + k];
        if (kind == Downwards) cells[to + bytes - 1 - k] = cells[from + bytes - 1 - k];
        if (kind == Swap) std::swap(cells[to + k], cells[from + k]);
      }
    }
  }

  // For each byte at the end, its offset at the start.
  [[nodiscard]] std::vector<int> origins() const {
    std::vector<int> origins(kBytes, kPassive);
    std::iota(origins.begin(), origins.begin() + kNumbers * sizeof(double), 0);
    run(origins.data(), kPassive);
    return origins;
  }

  static constexpr std::size_t kBytes = 2 * kNumbers * sizeof(double);

 private:
  enum Kind : std::uint8_t { Block, Upwards, Downwards, Swap, Reversal, Wipe };
  struct Move {
    Kind kind;
    std::size_t to, from, bytes;
  };

  std::vector<Move> moves_;
};

TEST(ShuffledBytes, GiveTheSlopeOfAWholeNumberAndRefuseATornOne) {
  int whole = 0;
  int torn = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Shuffle shuffle(seed);
    const std::vector<int> origins = shuffle.origins();
    for (std::size_t slot = 0; slot < 2 * Shuffle::kNumbers; ++slot) {
      const auto f = [&](double x) {
        std::vector<double> numbers(2 * Shuffle::kNumbers);
        for (std::size_t k = 0; k < Shuffle::kNumbers; ++k)
          numbers[k] = static_cast<double>(k + 1) * x;
        shuffle.run(reinterpret_cast<std::byte*>(numbers.data()), std::byte{0x3F});
        return numbers[slot];
      };
      const auto bytes = std::span(origins).subspan(8 * slot, 8);
      const auto isNotNext = [](int a, int b) { return b != a + 1; };
      if (bytes[0] % 8 == 0 && std::ranges::adjacent_find(bytes, isNotNext) == bytes.end()) {
        const int number = bytes[0] / 8;
        expectSlope(f, number + 1);
        ++whole;
      } else if ((bytes[7] % 8 == 7 || bytes[6] % 8 == 6) && isNotNext(bytes[6], bytes[7])) {
        expectRefusal(f, "one byte");
        ++torn;
      }
    }
  }
  EXPECT_GT(whole, 500);
  EXPECT_GT(torn, 30);
}

}  // namespace
