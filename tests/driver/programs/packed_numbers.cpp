// Another module puts a number's bytes among other numbers, which are then assigned.
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <revenant/revenant.hpp>
#include <string>
#include <vector>

extern "C" void pack(void* to, double number);
extern "C" double unpack(const void* from);
extern "C" void pack_as_float(void* to, double number);
extern "C" double unpack_float(const void* from);

namespace {

constexpr std::size_t kBytes = 16;
volatile std::size_t stride = 1;
int failures = 0;

struct Packing {
  std::size_t bytes;
  void (*pack)(void*, double);
  double (*unpack)(const void*);
};

struct Mixed {
  float first, second;
  double third;
};

// The target holds a stale number where the copy will be.
template <class Carrier, bool kInParallel>
double passesOn(double x, const Packing& packing, std::size_t offset) {
  std::vector<Carrier> source(kBytes / sizeof(Carrier));
  std::vector<Carrier> target(source.size());
  packing.pack(reinterpret_cast<char*>(source.data()) + offset, 3 * x);
  packing.pack(reinterpret_cast<char*>(target.data()) + offset, 5 * x);
  if constexpr (kInParallel) {
    revenant::parallel_for(0, 1, [&](std::size_t) {
      for (std::size_t k = 0; k < source.size(); k += stride) target[k] = source[k];
    });
  } else {
    for (std::size_t k = 0; k < source.size(); k += stride) target[k] = source[k];
  }
  return packing.unpack(reinterpret_cast<char*>(target.data()) + offset);
}

// Floats and doubles lie side by side, and each is copied as what it is.
double copiesNeighbours(double x) {
  std::vector<Mixed> mixed(2);
  std::vector<std::complex<float>> pairs(2);
  pack_as_float(&mixed[0].second, x);
  pack(&mixed[0].third, x);
  pack_as_float(pairs.data(), x);
  mixed[stride].first = mixed[0].first;
  mixed[stride].second = mixed[0].second;
  mixed[stride].third = mixed[0].third;
  pairs[stride] = pairs[0];
  return unpack_float(&mixed[1].second) + unpack(&mixed[1].third) + unpack_float(&pairs[1]);
}

// The doubles that carry it are misaligned, and it is not.
double passesThroughTemporaries(double x) {
  std::vector<char> source(3 * sizeof x);
  std::vector<char> target(source.size());
  pack(&source[sizeof x], 3 * x);
  for (std::size_t k = 3 * stride; k + sizeof x <= source.size(); k += sizeof x)
    pack(&target[k], unpack(&source[k]));
  return unpack(&target[sizeof x]);
}

// Replacing a double's low half leaves it its own derivative.
double passesUnderAnActiveDouble(double x) {
  std::vector<double> doubles(2);
  doubles[stride - 1] = 7 * x;
  pack_as_float(doubles.data(), 3 * x);
  doubles[stride] = doubles[0];
  return unpack_float(&doubles[1]);
}

std::vector<float> callersFloats(4);

double passesThroughTheCallersFloats(double x) {
  pack(callersFloats.data(), 3 * x);
  for (std::size_t k = 0; k < 2; k += stride) callersFloats[k + 2] = callersFloats[k];
  return unpack(&callersFloats[2]);
}

template <class Function>
void expectSlopeThree(const std::string& name, const Function& f, bool mayRefuse) {
  for (const bool isTangent : {false, true}) {
    try {
      const double slope =
          isTangent ? revenant::tangent(f, 1.5, 1.0).slope : revenant::gradient(f, 1.5).gradient;
      if (slope == 3) continue;
      std::printf("%s, tangent %d: %g\n", name.c_str(), isTangent ? 1 : 0, slope);
    } catch (const revenant::Error& error) {
      if (mayRefuse) continue;
      std::printf("%s: %s\n", name.c_str(), error.what());
    }
    ++failures;
  }
}

template <class Carrier, bool kInParallel = false>
void check(const std::string& carrier) {
  for (const Packing& packing : {Packing{sizeof(double), pack, unpack},
                                 Packing{sizeof(float), pack_as_float, unpack_float}}) {
    for (std::size_t offset = 0; offset <= sizeof(double); ++offset) {
      expectSlopeThree(
          std::to_string(packing.bytes) + " bytes at " + std::to_string(offset) + " of " + carrier,
          [&](double x) { return passesOn<Carrier, kInParallel>(x, packing, offset); },
          packing.bytes != sizeof(Carrier) || offset % packing.bytes != 0);
    }
  }
}

}  // namespace

int main() {
  check<double>("doubles");
  check<float>("floats");
  check<std::uint64_t>("wide integers");
  check<int>("integers");
  check<double, true>("doubles in a parallel loop");
  check<float, true>("floats in a parallel loop");
  expectSlopeThree("the caller's floats", passesThroughTheCallersFloats, true);
  expectSlopeThree("temporaries", passesThroughTemporaries, true);
  expectSlopeThree("an active double", passesUnderAnActiveDouble, true);
  expectSlopeThree("neighbours", copiesNeighbours, false);
  return failures == 0 ? 0 : 1;
}
