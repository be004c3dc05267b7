// The ways in which a number is put among other numbers, and in which those are copied.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <revenant/revenant.hpp>
#include <string>
#include <vector>

extern "C" void pack(void* to, double number);
extern "C" double unpack(const void* from);
extern "C" void pack_as_float(void* to, double number);
extern "C" double unpack_float(const void* from);

inline volatile std::size_t stride = 1;

struct Packing {
  std::size_t bytes;
  void (*pack)(void*, double);
  double (*unpack)(const void*);
};

inline constexpr Packing kAsDouble{sizeof(double), pack, unpack};
inline constexpr Packing kAsFloat{sizeof(float), pack_as_float, unpack_float};

// A buffer of zeros, and a way to copy it.
template <class Number, bool kInParallel = false>
struct Assigned {
  std::vector<Number> numbers = std::vector<Number>(16 / sizeof(Number));

  static bool keeps(const Packing& packing, std::size_t offset) {
    return packing.bytes == sizeof(Number) && offset % packing.bytes == 0;
  }
  char* at(std::size_t offset) { return reinterpret_cast<char*>(numbers.data()) + offset; }
  void copyTo(Assigned& target) {
    const auto assign = [&](std::size_t) {
      for (std::size_t k = 0; k < numbers.size(); k += stride) target.numbers[k] = numbers[k];
    };
    if constexpr (kInParallel) {
      revenant::parallel_for(0, 1, assign);
    } else {
      assign(0);
    }
  }
};

// Its doubles are misaligned, and the other module moves them.
template <std::size_t kShift>
struct Repacked {
  std::vector<char> bytes = std::vector<char>(kShift + 16);

  static bool keeps(const Packing& packing, std::size_t offset) {
    return packing.bytes == sizeof(double) && offset % packing.bytes == 0;
  }
  char* at(std::size_t offset) { return &bytes[kShift + offset]; }
  void copyTo(Repacked& target) {
    for (std::size_t k = 0; k < 16; k += stride * sizeof(double)) pack(target.at(k), unpack(at(k)));
  }
};

inline int failures = 0;

// In both modes.
template <class Function>
void expectSlope(const std::string& name, const Function& f, double x, double expected,
                 bool mayRefuse) {
  for (const bool isTangent : {false, true}) {
    try {
      const double slope =
          isTangent ? revenant::tangent(f, x, 1.0).slope : revenant::gradient(f, x).gradient;
      if (slope == expected) continue;
      std::cout << name << ", tangent " << isTangent << ": " << slope << '\n';
    } catch (const revenant::Error& error) {
      if (mayRefuse) continue;
      std::cout << name << ": " << error.what() << '\n';
    }
    ++failures;
  }
}

// Calls `check(buffer, name, packing, offset)` for each kind of buffer and each place in it.
template <class Check>
void forEachPlace(const Check& check) {
  const auto checkIn = [&](const auto& buffer, const std::string& name) {
    for (const Packing& packing : {kAsDouble, kAsFloat}) {
      for (std::size_t offset = 0; offset <= sizeof(double); ++offset) {
        check(buffer,
              std::to_string(packing.bytes) + " bytes at " + std::to_string(offset) + " of " + name,
              packing, offset);
      }
    }
  };
  checkIn(Assigned<double>(), "doubles");
  checkIn(Assigned<float>(), "floats");
  checkIn(Assigned<std::uint64_t>(), "wide integers");
  checkIn(Assigned<int>(), "integers");
  checkIn(Assigned<double, true>(), "doubles in a parallel loop");
  checkIn(Assigned<float, true>(), "floats in a parallel loop");
  checkIn(Repacked<3>(), "doubles at an odd address");
  checkIn(Repacked<4>(), "doubles at a float's address");
}
