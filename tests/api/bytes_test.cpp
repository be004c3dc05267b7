// A number's last two bytes hold its exponent. They may travel apart, but must come back together.
#include <arpa/inet.h>
#include <endian.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <revenant/revenant.hpp>
#include <utility>
#include <variant>
#include <vector>

#include "errors.hpp"

namespace {

using Byte = unsigned char;
using Bytes = std::array<Byte, sizeof(double)>;

// It turns 1.5 into 0.75.
constexpr Byte kHalves = 0xE8;
volatile std::size_t six = 6;

Byte* bytesOf(void* number) { return static_cast<Byte*>(number); }
[[gnu::noinline]] void halve(void* number) { bytesOf(number)[6] = kHalves; }

TEST(MadeBytes, AreRefusedWhereverTheNumberLies) {
  expectRefusal([](double x) { return bytesOf(&x)[6] = kHalves, x; }, "one byte");
  expectRefusal([](double x) { return bytesOf(&x)[six] = kHalves, x; }, "one byte");
  expectRefusal([](double x) { return halve(&x), x; }, "one byte");
  const auto onTheHeap = [](double x) {
    std::vector<double> numbers{x, x};
    halve(&numbers[1]);
    return numbers[1];
  };
  expectRefusal(onTheHeap, "one byte");
  const auto misaligned = [](double x) {
    std::vector<Byte> packed(20);
    std::memcpy(&packed[3], &x, sizeof x);
    halve(&packed[3]);
    std::memcpy(&x, &packed[3], sizeof x);
    return x;
  };
  expectRefusal(misaligned, "one byte");
  const auto inAFloat = [](double x) {
    std::vector<float> numbers{static_cast<float>(x)};
    bytesOf(numbers.data())[six - 4] = 0x40;
    return numbers[0];
  };
  expectRefusal(inAFloat, "one byte");
}

TEST(MadeBytes, AreRefusedHoweverTheyAreMade) {
  expectRefusal([](double x) { return std::memset(&x, kHalves, six + 1), x; }, "one byte");
  const auto computes = [](double x) {
    auto bytes = std::bit_cast<Bytes>(x);
    bytes[six] -= 16;
    return std::bit_cast<double>(bytes);
  };
  expectRefusal(computes, "one byte");
  const auto masks = [](double x) {
    const std::uint64_t rest = std::bit_cast<std::uint64_t>(x) & ~(0xFFUL << 48U);
    return std::bit_cast<double>(rest | std::uint64_t{kHalves} << 48U);
  };
  expectRefusal(masks, "one byte");
}

TEST(MadeBytes, AreHarmlessInANumberThatIsNotUsed) {
  const auto wipes = [](double x) {
    double copy = x;
    for (std::size_t k = 0; k < six + 2; ++k) static_cast<volatile Byte*>(bytesOf(&copy))[k] = 0;
    return copy + x;
  };
  expectSlope(wipes, 1);
  const auto halvesAConstant = [](double x) {
    std::vector<double> numbers{x, 1.5};
    halve(&numbers[six - 5]);
    return numbers[0] * numbers[1];
  };
  expectSlope(halvesAConstant, 0.75);
}

TEST(MovedBytes, MayComeAfterTheLast) {
  const auto copies = [](double x) {
    double copy = 0;
    for (std::size_t k = six + 2; k-- > 0;) bytesOf(&copy)[k] = bytesOf(&x)[k];
    return copy;
  };
  expectSlope(copies, 1);
  const auto reversesTwice = [](double x) {
    for (int turn = 0; turn < 2; ++turn) std::reverse(bytesOf(&x), bytesOf(&x) + six + 2);
    return x;
  };
  expectSlope(reversesTwice, 1);
  const auto shifts = [](double x) {
    std::vector<Byte> buffer(sizeof x);
    volatile Byte* bytes = buffer.data();
#pragma unroll
    for (int k = 7; k >= 0; --k) bytes[k] = std::bit_cast<std::uint64_t>(x) >> (8 * k);
    std::memcpy(&x, buffer.data(), sizeof x);
    return x;
  };
  expectSlope(shifts, 1);
}

std::uint64_t bitsOf(double number) { return std::bit_cast<std::uint64_t>(number); }
double numberOf(std::uint64_t bits) { return std::bit_cast<double>(bits); }

[[gnu::noinline]] std::uint64_t wordAt(const void* place) {
  std::uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

TEST(MadeBytes, AreRefusedAsTheLast) {
  expectRefusal([](double x) { return bytesOf(&x)[7] = 0x3F, x; }, "one byte");
  expectRefusal([](double x) { return bytesOf(&x)[six + 1] = 0x3F, x; }, "one byte");
  expectRefusal([](double x) { return numberOf(bitsOf(x) << 8U >> 8U | 0x3FUL << 56U); },
                "one byte");
}

TEST(MadeBytes, AreRefusedOverTheRestOfASignificand) {
  expectRefusal([](double x) { return numberOf((bitsOf(x) & 0xFFFFFFFFFFFF) | bitsOf(1)); },
                "integer arithmetic", 1.53);
  const auto inAFloat = [](double x) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(x));
    return std::bit_cast<float>((bits & 0xFFFFU) | 0x3F800000U);
  };
  expectRefusal(inAFloat, "integer arithmetic", 1.53);
}

TEST(MovedBytes, AreRefusedInAnotherNumber) {
  for (const std::size_t k : {6, 7}) {
    const auto borrows = [k](double x) {
      std::vector<double> numbers{x, x / 2};
      bytesOf(numbers.data())[k] = bytesOf(&numbers[1])[k];
      return numbers[0];
    };
    expectRefusal(borrows, "one byte");
  }
  static volatile Byte halves = kHalves;
  expectRefusal([](double x) { return bytesOf(&x)[6] = halves, x; }, "one byte");
  const auto stopsShort = [](double x) {
    double other = 1.25;
    std::memcpy(&other, &x, six + 1);
    return other;
  };
  expectRefusal(stopsShort, "one byte");
  const auto masks = [](double x) {
    return numberOf((bitsOf(x) & ~(0xFFUL << 56U)) | (bitsOf(1.1 * x) & 0xFFUL << 56U));
  };
  expectRefusal(masks, "one byte");
}

TEST(MovedBytes, AreRefusedInAnotherNumberOfTheSameSlope) {
  for (const std::size_t k : {6, 7}) {
    const auto exchanges = [k](double x) {
      std::vector<double> numbers{x, x - 1e6};
      std::swap(bytesOf(numbers.data())[k], bytesOf(&numbers[1])[k]);
      return numbers[0] + numbers[1];
    };
    expectRefusal(exchanges, "one byte");
  }
  const auto byMasks = [](double x) {
    constexpr std::uint64_t kLast = 0xFFUL << 56U;
    const std::array<std::uint64_t, 2> bits{bitsOf(x), bitsOf(x - 1e6)};
    std::vector<double> numbers(six);
    numbers[0] = numberOf((bits[0] & ~kLast) | (bits[1] & kLast));
    numbers[1] = numberOf((bits[1] & ~kLast) | (bits[0] & kLast));
    return numbers[six - 6] + numbers[six - 5];
  };
  expectRefusal(byMasks, "byte");
}

TEST(MovedBytes, MayChangeTheSignOnTheWay) {
  const auto negates = [](double x) {
    std::vector<double> numbers{x, 0};
    for (std::size_t k = 0; k < six + 2; ++k)
      bytesOf(&numbers[1])[k] = bytesOf(numbers.data())[k] ^ (k == 7 ? 0x80U : 0U);
    return numbers[1] + 3 * numbers[0];
  };
  expectSlope(negates, 2);
}

TEST(MovedBytes, MayWaitInAnotherOrder) {
  const auto bigEndian = [](double x) {
    std::vector<std::uint64_t> message(six);
    message[six - 5] = htobe64(bitsOf(x));
    return 2 * numberOf(be64toh(wordAt(&message[1])));
  };
  expectSlope(bigEndian, 2);
  const auto byWords = [](double x) {
    std::vector<std::uint32_t> message(six);
    message[0] = htonl(bitsOf(x) >> 32U);
    message[1] = htonl(bitsOf(x));
    return 2 * numberOf(std::uint64_t{ntohl(message[six - 6])} << 32U | ntohl(message[six - 5]));
  };
  expectSlope(byWords, 2);
  const auto reversed = [](double x) {
    std::reverse(bytesOf(&x), bytesOf(&x) + six + 2);
    return 2 * numberOf(be64toh(wordAt(&x)));
  };
  expectSlope(reversed, 2);
}

TEST(MovedBytes, MayBeGatheredFromSeveralWords) {
  const auto straddles = [](double x) {
    std::vector<Byte> packed(16);
    std::memcpy(&packed[six - 3], &x, sizeof x);
    return 2 * numberOf(wordAt(packed.data()) >> 24U | wordAt(&packed[8]) << 40U);
  };
  expectSlope(straddles, 2);
  const auto rotates = [](double x) {
    std::vector<std::uint32_t> words(six);
    words[0] = bitsOf(x) >> 32U;
    words[1] = bitsOf(x);
    return 2 * numberOf(std::rotl(wordAt(words.data()), 32));
  };
  expectSlope(rotates, 2);
}

[[gnu::noinline]] Byte byteAt(std::uint64_t word, std::size_t k) { return word >> (8 * k); }

TEST(MovedBytes, AreRefusedAfterAVariableShift) {
  const auto takesApart = [](double x) {
    Bytes bytes{};
    for (std::size_t k = 0; k < six + 2; ++k) bytes[k] = byteAt(bitsOf(x), k);
    return std::bit_cast<double>(bytes);
  };
  expectRefusal(takesApart, "integer arithmetic");
  const auto gathers = [](double x) {
    std::vector<Byte> packed(16);
    std::memcpy(&packed[six - 3], &x, sizeof x);
    const std::size_t shift = 8 * (six - 3);
    return numberOf(wordAt(packed.data()) >> shift | wordAt(&packed[8]) << (64 - shift));
  };
  expectRefusal(gathers, "integer arithmetic");
}

[[gnu::noinline]] double swapped(double x) { return numberOf(htobe64(bitsOf(x))); }
[[gnu::noinline]] double reversed(double x) {
  std::reverse(bytesOf(&x), bytesOf(&x) + six + 2);
  return x;
}

TEST(MovedBytes, AreRefusedAsANumberWhileOutOfOrder) {
  expectRefusal([](double x) { return swapped(swapped(x)); }, "out of order");
  for (const std::string& message :
       errorsOfBothModes([](double x) { return reversed(reversed(x)); })) {
    EXPECT_PRED2(mentions, message, "byte");
  }
}

[[gnu::noinline]] std::uint32_t passOn(std::uint32_t word) { return word; }

TEST(MovedBytes, AreRefusedInsideAWordThatIsCopiedOrComputedWith) {
  const auto copiesThen = [](auto finish) {
    return [=](double x) {
      std::vector<std::uint32_t> words(six);
      std::vector<std::uint32_t> copies(six);
      words[0] = htonl(std::bit_cast<std::uint32_t>(static_cast<float>(x)));
      for (std::size_t k = 0; k < six; ++k) copies[k] = passOn(words[k]);
      return std::bit_cast<float>(finish(copies[six - 6]));
    };
  };
  expectRefusal(copiesThen([](std::uint32_t word) { return ntohl(word); }), "packed numbers");
  expectRefusal(copiesThen([](std::uint32_t word) { return ntohl(word + 0x1000000); }),
                "cannot differentiate");
  const auto multiplies = [](double x) {
    std::vector<Byte> packed(16);
    std::vector<std::uint64_t> words(six);
    std::memcpy(&packed[six - 3], &x, sizeof x);
    words[0] = (wordAt(&packed[8]) & 0xFFFFFF) * (std::uint64_t{1} << 40U) * (six - 5);
    return numberOf(words[six - 6]);
  };
  expectRefusal(multiplies, "cannot differentiate");
}

TEST(MovedBytes, MayBeAddedUp) {
  const auto sums = [](double x) {
    std::vector<Byte> buffer(sizeof x);
    std::memcpy(buffer.data(), &x, six + 2);
    std::uint64_t bits = 0;
#pragma unroll
    for (unsigned k = 8; k-- > 0;) bits += std::uint64_t{buffer[k + six - 6]} << (8 * k);
    return 2 * numberOf(bits);
  };
  expectSlope(sums, 2);
}

TEST(MovedBytes, MayChangeFromOneKindOfIntegerToAnother) {
  struct Shorts {
    std::uint16_t low, high;
  };
  const auto retypes = [](double x) {
    std::vector<std::uint32_t> words(six);
    std::vector<Shorts> shorts(six);
    words[0] = passOn(std::bit_cast<std::uint32_t>(static_cast<float>(x)));
    std::memcpy(shorts.data(), words.data(), six - 2);
    shorts[1].low = shorts[six - 6].low;
    shorts[1].high = shorts[six - 6].high;
    return 2 * std::bit_cast<float>(shorts[six - 5]);
  };
  expectSlope(retypes, 2);
}

// Not as one block, which the compiler would make a memcpy of.
template <class Number>
std::vector<Number> rotated(const std::vector<Number>& numbers) {
  std::vector<Number> copies(six);
  for (std::size_t k = 0; k < six; ++k) copies[(k + 2) % six] = numbers[k];
  return copies;
}

TEST(MovedBytes, MayBeAssignedAsNumbersOfAnotherSize) {
  const auto asFloats = [](double x) {
    std::vector<float> carrier(six);
    std::memcpy(carrier.data(), &x, sizeof x);
    return 2 * numberOf(wordAt(&rotated(carrier)[2]));
  };
  expectSlope(asFloats, 2);
  const auto asADouble = [](double x) {
    std::array pair{static_cast<float>(x), static_cast<float>(4 * x)};
    std::vector<double> carrier(six);
    std::memcpy(carrier.data(), pair.data(), sizeof pair);
    std::memcpy(pair.data(), &rotated(carrier)[2], sizeof pair);
    return pair[0] + 2 * pair[1];
  };
  expectSlope(asADouble, 9);
}

TEST(MovedBytes, AreRefusedAsPartsOfTwoNumbers) {
  const auto carriedBy = [](auto move, std::size_t distance) {
    return [=](double x) {
      std::vector<Byte> packed(six * sizeof x);
      std::vector<double> carrier(six);
      std::memcpy(&packed[3], &x, sizeof x);
      std::memcpy(carrier.data(), packed.data(), packed.size());
      std::memcpy(packed.data(), move(carrier).data(), packed.size());
      return 2 * numberOf(wordAt(&packed[3 + distance]));
    };
  };
  expectRefusal(carriedBy([](const auto& numbers) { return rotated(numbers); }, 16),
                "packed numbers");
  expectSlope(carriedBy([](const auto& numbers) { return numbers; }, 0), 2);
}

TEST(MovedBytes, AreRefusedAsASmallInteger) {
  const auto convertsTheLast = [](double x) {
    const std::vector<double> numbers(six, x);
    return x + reinterpret_cast<const Byte*>(numbers.data())[six + 1];
  };
  expectRefusal(convertsTheLast, "integer arithmetic");
}

TEST(MovedBytes, MayWaitInASmallVariableWhoseAddressIsKept) {
  static const volatile void* known = nullptr;
  const auto byWords = [](double x) {
    volatile std::uint32_t high = bitsOf(x) >> 32U;
    known = &high;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const double number = numberOf(std::uint64_t{high} << 32U);
    return std::exchange(known, nullptr) != nullptr ? 2 * number : 0;
  };
  expectSlope(byWords, 2);
}

TEST(MovedBytes, MayBeAssignedAsFields) {
  struct Chars {
    char a, b, c, d, e, f, g, h;
  };
  const auto asChars = [](double x) {
    std::vector<Chars> all(six);
    all[0] = std::bit_cast<Chars>(x);
    const Chars& from = all[six - 6];
    all[six - 5] = {from.a, from.b, from.c, from.d, from.e, from.f, from.g, from.h};
    return 2 * std::bit_cast<double>(all[1]);
  };
  expectSlope(asChars, 2);
  struct Ints {
    std::uint32_t low, high;
  };
  const auto byAnIterator = [](double x) {
    std::vector<Ints> all(six);
    std::vector<double> numbers(six, x);
    std::copy_n(bytesOf(numbers.data()), six * sizeof x, bytesOf(&*all.begin()));
    return 2 * numberOf(std::uint64_t{passOn(all[six - 5].high)} << 32U);
  };
  expectSlope(byAnIterator, 2);
}

TEST(MovedBytes, MayBeExchangedAtomicallyOnlyAsANumber) {
  const auto asAnInteger = [](double x) {
    std::vector<std::uint64_t> words(six, bitsOf(x));
    const auto shared = std::make_unique<std::atomic<std::uint64_t>>();
    shared->exchange(words[six - 3]);
    words[six - 5] = shared->exchange(0);
    return numberOf(words[1]);
  };
  expectRefusal(asAnInteger, "an atomic update");
  const auto bySum = [](double x) {
    const std::vector<std::uint64_t> words(six, bitsOf(x));
    const auto shared = std::make_unique<std::atomic<std::uint64_t>>();
    shared->fetch_add(words[six - 3]);
    return numberOf(shared->load());
  };
  expectRefusal(bySum, "an atomic update");
  const auto doubling = [](double x) {
    std::vector<std::uint64_t> words(six, bitsOf(x));
    std::atomic_ref(words[six - 3]).fetch_add(std::uint64_t{1} << 52U);
    return numberOf(words[3]);
  };
  expectRefusal(doubling, "an atomic update");
  const auto asANumber = [](double x) {
    const std::vector<double> numbers(six, x);
    const auto shared = std::make_unique<std::atomic<double>>();
    shared->exchange(numbers[six - 3]);
    return 2 * shared->load();
  };
  expectSlope(asANumber, 2);
}

TEST(MovedBytes, AreNotLostBehindAConversionOfOne) {
  const auto f = [](double x) {
    std::vector<unsigned char> swapped(six + 2);
    for (std::size_t k = 0; k < swapped.size(); ++k) swapped[k] = bitsOf(x) >> (56 - 8 * k);
    double number = 0;
    double sum = 0;
    for (std::size_t k = 0; k < swapped.size(); ++k) {
      const unsigned char byte = swapped[k];
      reinterpret_cast<unsigned char*>(&number)[7 - k] = byte;
      sum += byte;
    }
    return number + 1e-30 * sum;
  };
  expectRefusal(f, "cannot differentiate");
}

TEST(MovedBytes, AreNotTakenForEqualOnes) {
  const auto comparing = [](auto areEqual) {
    return [=](double x) {
      std::vector<double> numbers(six, 1.5);
      numbers[1] = x;
      const std::uint64_t bits = bitsOf(numbers[six - 5]);
      return 2 * numberOf(areEqual(numbers[six - 6], numbers[six - 5]) ? bits : bits + (six - 6));
    };
  };
  using Number = const double&;
  expectSlope(comparing([](Number a, Number b) { return bitsOf(a) == bitsOf(b); }), 2);
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  expectSlope(comparing([](Number a, Number b) { return std::memcmp(&a, &b, sizeof a) == 0; }), 2);
}

struct Words {
  std::uint64_t first, second;
};
Words storedDirectly, storedByCallee, copiedInto, storedByPointer;
Words* volatile somewhere = &storedByPointer;

[[gnu::noinline]] void put(Words& words, double x) {
  words.second = std::bit_cast<std::uint64_t>(x);
}

template <Words& words>
[[gnu::noinline]] double squareIn() {
  return std::bit_cast<double>(words.second) * std::bit_cast<double>(words.second);
}

TEST(GlobalIntegers, CarryANumberHoweverItIsPutThere) {
  expectSlope(
      [](double x) {
        storedDirectly.second = std::bit_cast<std::uint64_t>(x);
        return squareIn<storedDirectly>();
      },
      3);
  expectSlope([](double x) { return put(storedByCallee, x), squareIn<storedByCallee>(); }, 3);
  expectSlope([](double x) { return put(*somewhere, x), squareIn<storedByPointer>(); }, 3);
  expectSlope(
      [](double x) {
        const std::vector<double> numbers(2, x);
        std::memcpy(&copiedInto, numbers.data(), six + 10);
        return squareIn<copiedInto>();
      },
      3);
}

TEST(OldBytes, AreHarmlessBesideSmallerFields) {
  struct Small {
    int whole;
    short half;
    char quarter;
  };
  const auto reuses = [](double x) {
    std::vector<std::variant<double, Small>> slots(six, x);
    const double first = std::get<0>(slots[0]);
    slots[0] = Small{1, 2, static_cast<char>(six)};
    const auto small = std::bit_cast<Small>(wordAt(&std::get<1>(slots[six - 6])));
    return first * (small.whole + small.half + small.quarter);
  };
  expectSlope(reuses, 9);
}

}  // namespace
