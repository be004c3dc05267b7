// A number's bytes, taken by the C and C++ libraries for text or for words.
#include <gtest/gtest.h>
#include <pthread.h>

#include <array>
#include <bit>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <revenant/revenant.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "errors.hpp"
#include "number_bytes.hpp"

namespace {

TEST(LibraryBytes, BytesThatAreCopiedAsText) {
  const auto copying = [](auto copy) {
    return [=](double x) {
      // No byte of the first is 0.
      std::array<double, 2> from{x / 7, 0};
      std::array<double, 3> to{0, x, x};
      copy(bytesOf(to[0]), bytesOf(from[0]));
      return 7 * to[0] + 2 * to[2];
    };
  };
  expectSlope(copying([](char* to, const char* from) { std::strcpy(to, from); }), 3);
  expectSlope(copying([](char* to, const char* from) { std::strcat(to, from); }), 3);
  expectSlope(copying([](char* to, const char* from) { std::strncat(to, from, 8); }), 3);
  expectSlope(copying([](char* to, const char* from) { std::strncpy(to, from, 24); }), 1);
  const auto duplicates = [](char* to, const char* from) {
    char* copy = strdup(from);
    std::memcpy(to, copy, sizeof(double));
    std::free(copy);
  };
  expectSlope(copying(duplicates), 3);
}

[[gnu::noinline]] void printList(char* to, const char* format, ...) {
  std::va_list list;
  va_start(list, format);
  std::vsnprintf(to, 32, format, list);
  va_end(list);
}

TEST(LibraryBytes, BytesThatAreTakenForText) {
  const auto copying = [](auto copy, double weight) {
    return [=](double x) {
      // No byte of the first is 0.
      std::vector<double> from{weight != 0 ? x / 7 : 1.0 / 7, 0, x};
      std::array<double, 8> to{};
      copy(bytesOf(to[0]), bytesOf(from[0]));
      return to[0] + from[2];
    };
  };
  const auto expectSeen = [&](auto copy,
                              std::source_location test = std::source_location::current()) {
    expectRefusal(copying(copy, 1), "copies the bytes", 1.5, test);
    expectSlope(copying(copy, 0), 1, 1.5, test);
  };
  expectSeen([](char* to, const char* from) { std::sprintf(to, "%s", from); });
  expectSeen([](char* to, const char* from) { std::snprintf(to, 64, "%.*s %Lg", 8, from, 1.0L); });
  expectSeen([](char* to, const char* from) { std::sprintf(to + 1, "%.0Lf%.8s", 1.0L, from); });
  expectSeen([](char* to, const char* from) { printList(to, "%2$s %1$g", 1.0, from); });
  expectSeen([](char* to, const char* from) {
    for (std::size_t k = 0; k < sizeof(double); ++k) std::snprintf(to + k, 8, "%c ", from[k]);
  });
  expectSeen([](char* to, const char* from) {
    for (std::size_t k = 0; k < sizeof(double); ++k) printList(to + k, "%c", from[k]);
  });
  expectSeen([](char* to, const char* from) { std::sscanf(from, "%8c", to); });
  expectSeen([](char* to, const char* from) {
    std::memcpy(to, std::runtime_error(from).what(), sizeof(double));
  });
  expectSeen([](char* to, const char* from) {
    std::memcpy(to, std::domain_error(std::string(from)).what(), sizeof(double));
  });
  expectSlope(copying([](char* to, char* from) { std::sprintf(to + 8, "%p", from); }, 1), 1);
}

TEST(LibraryBytes, BitsThatArePrintedAsAnIntegerAndParsed) {
  const auto printing = [](auto print) {
    return [=](double x) {
      return std::bit_cast<double>(std::stoull(print(std::bit_cast<unsigned long>(x))));
    };
  };
  const auto formats = [](unsigned long bits) {
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), "%lu", bits);
    return std::string(text.data());
  };
  const auto inserts = [](unsigned long bits) { return (std::ostringstream() << bits).str(); };
  expectRefusal(printing(formats), "copies the bytes");
  expectRefusal(printing(inserts), "copies the bytes");
  expectRefusal(printing([](unsigned long bits) { return std::to_string(bits); }), "to_string");
  expectSlope([&](double x) { return x * std::stoi(formats(static_cast<int>(2 * x))); }, 3);
}

TEST(LibraryBytes, BytesThatGoToAWordByAnAddressFromBeforeTheRun) {
  static std::array<void*, 2> words;
  static volatile std::size_t one = 1;
  void* const volatile first = static_cast<void*>(words.data());
  const void* const volatile second = static_cast<const void*>(&words[1]);
  const auto f = [to = first, from = second](double x) {
    std::memcpy(to, &x, sizeof x);
    words[one] = words[one - 1];
    double back = 0;
    std::memcpy(&back, from, sizeof back);
    return 2 * back;
  };
  expectSlope(f, 2);
}

TEST(LibraryBytes, BitsInAStreamsWords) {
  const auto keeping = [](auto move) {
    return [=](double x) {
      std::ostringstream stream;
      stream.iword(1) = std::bit_cast<long>(x);
      return std::bit_cast<double>(move(stream));
    };
  };
  expectSlope(keeping([](std::ios& stream) { return stream.iword(1); }), 1);
  expectRefusal(keeping([](std::ios& stream) { return stream.iword(99) + stream.iword(1); }),
                "copies the bytes");
  expectRefusal(keeping([](std::ios& to) { return to.copyfmt(std::ios(nullptr)).iword(1); }),
                "copies the bytes");
  expectRefusal(keeping([](std::ios& from) { return std::ios(nullptr).copyfmt(from).iword(1); }),
                "copies the bytes");
}

TEST(LibraryBytes, BitsThatAThreadKeepsByAKey) {
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, nullptr), 0);
  const auto keeps = [&](double x) {
    pthread_setspecific(key, std::bit_cast<void*>(x));
    return std::bit_cast<double>(pthread_getspecific(key));
  };
  expectRefusal(keeps, "pthread_setspecific");
  pthread_key_delete(key);
}

TEST(LibraryBytes, BytesInAPath) {
  const auto splits = [](double x) {
    const std::filesystem::path path =
        "a/" + std::string(reinterpret_cast<const char*>(&x), sizeof x);
    double back = 0;
    std::memcpy(&back, path.filename().c_str(), sizeof back);
    return back;
  };
  expectRefusal(splits, "copies the bytes", 1.1);
}

TEST(LibraryBytes, TextThatAStepCopiesMayChangeAfterTheLoop) {
  const auto multipliesByALength = [](double x) {
    std::vector<char> name{'a', 'b', '\0', 'd', 'e', '\0'};
    revenant::checkpointed_for(4, revenant::Snapshots{1}, [&](std::size_t) {
      std::array<char, 8> copy{};
      std::strncpy(copy.data(), name.data(), copy.size() - 1);
      x *= static_cast<double>(std::strlen(copy.data()));
    });
    name[2] = 'c';
    return x * static_cast<double>(std::strlen(name.data()));
  };
  expectSlope(multipliesByALength, 16 * 5);
}

}  // namespace
