// A pointer finds its number's derivative, whatever its address has been turned into on the way.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <numeric>
#include <revenant/revenant.hpp>
#include <vector>

#include "errors.hpp"

namespace {

using Word = std::uintptr_t;

volatile std::size_t zero = 0;

Word wordOf(const void* pointer) { return reinterpret_cast<Word>(pointer); }
double* pointerOf(Word word) { return reinterpret_cast<double*>(word); }

// Through memory, so that simplifying cannot cancel the two ways.
template <class T>
T stored(T value) {
  const auto slots = std::make_unique<std::array<T, 2>>();
  (*slots)[zero] = value;
  return (*slots)[0];
}

// Each use has functions and allocations of its own, so that none hides another's fault.
template <class Recover>
void expectSameNumber(Recover recover,
                      std::source_location test = std::source_location::current()) {
  const auto reads = [=](double x) {
    const auto number = std::make_unique<double>(x * x);
    double* volatile found = recover(number.get());
    return *found;
  };
  expectSlope(reads, 3, 1.5, test);
  const auto writes = [=](double x) {
    const auto number = std::make_unique<double>(1);
    double* volatile found = recover(number.get());
    *found = x * x;
    return *number;
  };
  expectSlope(writes, 3, 1.5, test);
}

TEST(Addresses, AsANarrowDistanceFromAnotherObject) {
  expectSameNumber([](double* number) {
    const auto origin = std::make_unique<char>();
    const auto distance = static_cast<std::int32_t>(wordOf(number) - wordOf(origin.get()));
    return pointerOf(wordOf(origin.get()) + stored(distance));
  });
}

TEST(Addresses, InAnySum) {
  expectSameNumber([](double* number) {
    const auto origin = std::make_unique<char>();
    return pointerOf(wordOf(origin.get()) - stored(wordOf(origin.get()) - wordOf(number)));
  });
  expectSameNumber([](double* number) { return pointerOf(-stored(-wordOf(number))); });
  expectSameNumber([](double* number) { return pointerOf((1 - zero) * wordOf(number)); });
}

TEST(Addresses, InNarrowerIntegers) {
  expectSameNumber([](double* number) {
    const Word high = stored<std::uint32_t>(wordOf(number) >> 32U);
    return pointerOf(high << 32U | stored<std::uint32_t>(wordOf(number)));
  });
}

TEST(Addresses, InADouble) {
  constexpr Word kNan = Word{0x7FF8} << 48U;
  expectSameNumber([](double* number) {
    return pointerOf(std::bit_cast<Word>(stored(std::bit_cast<double>(wordOf(number) | kNan))) ^
                     kNan);
  });
  expectSameNumber([](double* number) {
    return pointerOf(static_cast<Word>(stored(static_cast<double>(wordOf(number)))));
  });
}

// A nest that saves the array once, and reads it again in reverse.
[[gnu::noinline]] double gather(const double* base, const std::vector<int>& indices,
                                const std::vector<double>& weights) {
  double sum = 0;
  for (const double weight : weights) {
    for (const int index : indices) sum += weight * base[index];
  }
  return sum / static_cast<double>(indices.size() * weights.size());
}

TEST(Addresses, ABaseThatStartsAnotherBlockIsRefused) {
  const auto gathersFrom = [](long shift) {
    return [=](double x) {
      constexpr long kCount = 500;
      const std::vector<double> other(kCount, 7 * x);
      const std::vector<double> numbers(kCount, x);
      // Counted, so that no distance between the blocks is seen.
      volatile long lowest = 0;
      const long step = numbers.data() > other.data() ? 1 : -1;
      while (wordOf(numbers.data()) - lowest * sizeof x != wordOf(other.data()))
        lowest = lowest + step;
      std::vector<int> indices(kCount);
      std::iota(indices.begin(), indices.end(), lowest + shift);
      return gather(numbers.data() - (lowest + shift), indices, numbers) + 0 * other[zero];
    };
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(gathersFrom(0), 1.5); }),
               "pointer lies outside");
  EXPECT_NEAR(revenant::gradient(gathersFrom(-1), 1.5).gradient, 3, 1e-9);
}

TEST(Addresses, AsText) {
  expectSameNumber([](double* number) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%p", static_cast<void*>(number));
    void* parsed = nullptr;
    std::sscanf(text.data(), "%p", &parsed);
    return static_cast<double*>(parsed);
  });
}

TEST(Addresses, ThroughATable) {
  expectSameNumber([](double* number) {
    std::vector<unsigned char> same(256);
    std::iota(same.begin(), same.end(), 0);
    Word word = 0;
    for (unsigned shift = 0; shift < 64; shift += 8)
      word |= Word{same[wordOf(number) >> shift & 0xFFU]} << shift;
    return pointerOf(word);
  });
}

TEST(Addresses, ThroughAFile) {
  expectSameNumber([](double* number) {
    std::FILE* file = std::tmpfile();
    std::fwrite(static_cast<const void*>(&number), sizeof number, 1, file);
    std::fseek(file, 0, SEEK_SET);
    double* read = nullptr;
    const bool isWhole = std::fread(static_cast<void*>(&read), sizeof read, 1, file) == 1;
    std::fclose(file);
    return isWhole ? read : nullptr;
  });
}

}  // namespace
