// Another module puts a number's bytes among other numbers, which are then assigned.
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <revenant/revenant.hpp>
#include <string>
#include <vector>

#include "packing.hpp"

namespace {

struct Mixed {
  float first, second;
  double third;
};

// The target holds a stale number where the copy will be.
template <class Buffer>
double passesOn(double x, const Packing& packing, std::size_t offset) {
  Buffer source;
  Buffer target;
  packing.pack(source.at(offset), 3 * x);
  packing.pack(target.at(offset), 5 * x);
  source.copyTo(target);
  return packing.unpack(target.at(offset));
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

// The same number, by arithmetic on its bits that cannot be followed.
double mixed(double x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof x);
  bits *= stride;
  std::memcpy(&x, &bits, sizeof x);
  return x;
}

double mixedFromBytes(const void* from, std::size_t count) {
  std::uint64_t bits = 0;
  for (std::size_t k = count; k-- > 0;)
    bits = bits * 256 * stride + static_cast<const unsigned char*>(from)[k];
  double wide = 0;
  float narrow = 0;
  std::memcpy(&wide, &bits, sizeof wide);
  std::memcpy(&narrow, &bits, sizeof narrow);
  return count == sizeof wide ? wide : narrow;
}

enum class Mixing : std::uint8_t { Before, After, AfterByBytes };

// A tangent has met the refusal by the time of the copy if it is before, and a gradient if after.
template <class Buffer>
double passesMixed(double x, const Packing& packing, std::size_t offset, Mixing mixing) {
  Buffer source;
  Buffer target;
  packing.pack(source.at(offset), 3 * (mixing == Mixing::Before ? mixed(x) : x));
  source.copyTo(target);
  const char* copy = target.at(offset);
  if (mixing == Mixing::AfterByBytes) return mixedFromBytes(copy, packing.bytes);
  return mixing == Mixing::After ? mixed(packing.unpack(copy)) : packing.unpack(copy);
}

template <class Function>
void expectSlopeThree(const std::string& name, const Function& f, bool mayRefuse) {
  expectSlope(name, f, 1.5, 3, mayRefuse);
}

}  // namespace

int main() {
  forEachPlace([]<class Buffer>(const Buffer& /*kind*/, const std::string& name,
                                const Packing& packing, std::size_t offset) {
    expectSlopeThree(
        name, [&](double x) { return passesOn<Buffer>(x, packing, offset); },
        !Buffer::keeps(packing, offset));
    for (const Mixing mixing : {Mixing::Before, Mixing::After, Mixing::AfterByBytes}) {
      expectSlopeThree(
          name + ", mixing " + std::to_string(static_cast<int>(mixing)),
          [&](double x) { return passesMixed<Buffer>(x, packing, offset, mixing); }, true);
    }
  });
  expectSlopeThree("the caller's floats", passesThroughTheCallersFloats, true);
  expectSlopeThree("an active double", passesUnderAnActiveDouble, true);
  expectSlopeThree("neighbours", copiesNeighbours, false);
  return failures == 0 ? 0 : 1;
}
