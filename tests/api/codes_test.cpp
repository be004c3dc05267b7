// No derivative passes through hex or base64, so a number that comes back that way is refused.
#include <gtest/gtest.h>

#include <bit>
#include <bitset>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <revenant/revenant.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "errors.hpp"

namespace {

using Byte = unsigned char;
using Bytes = std::vector<Byte>;

constexpr std::string_view kDigits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/";
volatile std::size_t eight = 8;
volatile std::uint64_t sink = 0;

Bytes bytesOf(double number) {
  Bytes bytes(eight);
  std::memcpy(bytes.data(), &number, bytes.size());
  return bytes;
}

double numberOf(const Bytes& bytes) {
  double number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

// A digit for each `width` bits: 4 for hex, 6 for base64.
std::string encode(const Bytes& bytes, unsigned width) {
  std::string text;
  unsigned held = 0;
  unsigned count = 0;
  for (const Byte byte : bytes) {
    held = held << 8U | byte;
    for (count += 8; count >= width; count -= width)
      text += kDigits[held >> (count - width) & ((1U << width) - 1)];
  }
  return count != 0 ? text + kDigits[held << (width - count) & ((1U << width) - 1)] : text;
}

Bytes decode(const std::string& text, unsigned width) {
  Bytes bytes;
  unsigned held = 0;
  unsigned count = 0;
  for (const char digit : text) {
    held = held << width | kDigits.find(digit);
    if ((count += width) >= 8) bytes.push_back(held >> (count -= 8));
  }
  return bytes;
}

template <class F>
void expectRefusedIdentity(F f, std::source_location test = std::source_location::current()) {
  EXPECT_EQ(f(1.53), 1.53);
  expectRefusal(f, "cannot differentiate", 1.53, test);
}

TEST(Codes, HexAndBase64) {
  for (const unsigned width : {4, 6}) {
    const auto f = [=](double x) { return numberOf(decode(encode(bytesOf(x), width), width)); };
    expectRefusedIdentity(f);
    expectRefusal(f, "may have been encoded");
  }
}

TEST(Codes, ALibraryMayDecode) {
  const auto decodingBy = [](auto parse) {
    return [=](double x) {
      const std::string text = encode(bytesOf(x), 4);
      Bytes bytes(eight);
      for (std::size_t k = 0; k < bytes.size(); ++k) parse(text.substr(2 * k, 2), bytes[k]);
      return numberOf(bytes);
    };
  };
  using Digits = const std::string&;
  expectRefusedIdentity(
      decodingBy([](Digits digits, Byte& byte) { byte = std::stoi(digits, nullptr, 16); }));
  expectRefusedIdentity(
      decodingBy([](Digits digits, Byte& byte) { std::sscanf(digits.c_str(), "%hhx", &byte); }));
  expectRefusedIdentity(decodingBy([](Digits digits, Byte& byte) {
    unsigned value = 0;
    std::istringstream(digits) >> std::hex >> value;
    byte = value;
  }));
}

TEST(Codes, ScanfMayDecodeByAFormatInAVariable) {
  static const char* volatile format = "%2hhx";
  expectRefusedIdentity([](double x) {
    const std::string text = encode(bytesOf(x), 4);
    Bytes bytes(eight);
    for (std::size_t k = 0; k < bytes.size(); ++k) std::sscanf(&text[2 * k], format, &bytes[k]);
    return numberOf(bytes);
  });
}

TEST(Codes, TheDecodedBytesMayBeConvertedToo) {
  expectRefusedIdentity([](double x) {
    const Bytes bytes = decode(encode(bytesOf(x), 4), 4);
    return numberOf(bytes) + 1e-30 * std::accumulate(bytes.begin(), bytes.end(), 0.0);
  });
}

TEST(Codes, TheBitsMayWaitInIntegersAtEitherEnd) {
  expectRefusedIdentity([](double x) {
    std::vector<std::uint64_t> before(eight);
    std::vector<std::uint64_t> after(eight);
    before[eight - 8] = __builtin_bswap64(std::bit_cast<std::uint64_t>(x));
    Bytes bytes(eight);
    for (std::size_t k = 0; k < bytes.size(); ++k)
      bytes[k] = reinterpret_cast<const Byte*>(before.data())[k];
    after[eight - 8] = std::stoull(encode(bytes, 4), nullptr, 16);
    return std::bit_cast<double>(after[0] << (eight - 8));
  });
}

TEST(Codes, ALibrarysArithmetic) {
  expectRefusedIdentity([](double x) {
    const auto one = static_cast<long>(eight / 8);
    return std::bit_cast<double>(std::ldiv(std::bit_cast<long>(x), one).quot);
  });
}

TEST(Codes, ATable) {
  expectRefusedIdentity([](double x) {
    Bytes table(256);
    std::iota(table.rbegin(), table.rend(), 0);
    Bytes bytes = bytesOf(x);
    for (int turn = 0; turn < 2; ++turn) {
      for (Byte& byte : bytes) byte = table[byte];
    }
    return numberOf(bytes);
  });
}

TEST(Codes, BranchesOnEachBit) {
  expectRefusedIdentity([](double x) {
    const std::string text = std::bitset<64>(std::bit_cast<std::uint64_t>(x)).to_string();
    return std::bit_cast<double>(std::bitset<64>(text).to_ullong());
  });
}

TEST(Codes, AValueThatIsWorkedOutFromTheBytes) {
  expectRefusedIdentity([](double x) {
    const Bytes bytes = bytesOf(x);
    double significand = 16 + bytes[6] % 16;
    for (std::size_t k = eight - 2; k-- > 0;) significand = 256 * significand + bytes[k];
    return std::ldexp(significand, bytes[7] % 128 * 16 + bytes[6] / 16 - 1075);
  });
}

TEST(Codes, TheEndsMayLieInSteps) {
  expectRefusedIdentity([](double x) {
    std::string text;
    revenant::checkpointed_for(2, revenant::Snapshots{1}, [&](std::size_t step) {
      if (step == 0) text = encode(bytesOf(x), 6);
      if (step == 1) x = numberOf(decode(text, 6));
    });
    return x;
  });
}

TEST(Codes, OneEndAloneIsHarmless) {
  expectSlope([](double x) { return sink = encode(bytesOf(x), 6).size(), x * x; }, 3);
  expectSlope([](double x) { return x * numberOf(decode(encode(bytesOf(4), 6), 6)); }, 4);
  const auto decodesFirst = [](double x) {
    x *= numberOf(decode("0000000000001040", 4));
    sink = encode(bytesOf(x), 4).size();
    return x;
  };
  expectSlope(decodesFirst, 4);
  expectSlope([](double x) { return sink = decode(encode(bytesOf(x), 4), 4)[7], x * x; }, 3);
}

[[gnu::noinline]] std::uint64_t hashOf(std::uint64_t word) {
  word = (word ^ word >> 31U) * 0x9e3779b97f4a7c15;
  return word ^ word >> 29U;
}

TEST(Codes, BytesThatAreHashedMayStillBeCopied) {
  const auto checksums = [](double x) {
    const Bytes bytes = bytesOf(x);
    for (const Byte byte : bytes) sink = hashOf(sink + byte);
    return 2 * numberOf(bytes);
  };
  expectSlope(checksums, 2);
}

TEST(Codes, StopGradientPartsUnrelatedEnds) {
  const auto random = [] { return std::bit_cast<double>(hashOf(eight) >> 12U | 0x3FFUL << 52U); };
  const auto hash = [](double x) { sink = hashOf(std::bit_cast<std::uint64_t>(x)); };
  expectRefusal([=](double x) { return hash(x), x * random(); }, "stop_gradient");
  expectSlope([=](double x) { return hash(revenant::stop_gradient(x)), x * random(); }, random());
  expectSlope([=](double x) { return hash(x), x * revenant::stop_gradient(random()); }, random());
}

TEST(Codes, EachSweepOfARunStartsAfresh) {
  double input = 1.5;
  double decoded = 0;
  double squared = 0;
  auto run = revenant::record([&] {
    decoded = numberOf(decode(encode(bytesOf(input), 4), 4));
    squared = input * input;
  });
  run.seed(&decoded, 1.0);
  run.backward();
  EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoint(&input)); }), "encoded");
  run.clear();
  run.seed(&squared, 1.0);
  run.backward();
  EXPECT_EQ(run.adjoint(&input), 3);
}

}  // namespace
