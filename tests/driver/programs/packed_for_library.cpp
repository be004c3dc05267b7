// Another module puts a number's bytes among other numbers. They are copied, and a function without
// twins then reads the copy.
#include "packing.hpp"

extern "C" double read_packed(const void* from, int isFloat);

namespace {

template <class Buffer>
double passesOn(double number, const Packing& packing, std::size_t offset, bool isUnpackedFirst) {
  Buffer source;
  Buffer target;
  packing.pack(source.at(offset), number);
  source.copyTo(target);
  if (!isUnpackedFirst)
    return read_packed(target.at(offset), packing.bytes == sizeof(float) ? 1 : 0);
  const std::vector<double> unpacked(1, packing.unpack(target.at(offset)));
  return read_packed(unpacked.data(), 0);
}

// The function reads only constants, in an array that held a copy of an active number before.
double reusesWorkArray(double x) {
  Assigned<double> active;
  Assigned<double> work;
  Assigned<double> given;
  active.numbers[0] = x * x;
  active.copyTo(work);
  const double square = work.numbers[stride - 1];
  for (double& each : work.numbers) each = 0.5 * static_cast<double>(stride);
  work.copyTo(given);
  return square + read_packed(given.at(0), 0) + read_packed(work.at(0), 0);
}

}  // namespace

int main() {
  expectSlope("a work array", reusesWorkArray, 2, 4, false);
  forEachPlace([]<class Buffer>(const Buffer& /*kind*/, const std::string& name,
                                const Packing& packing, std::size_t offset) {
    for (const bool isActive : {false, true}) {
      for (const bool isUnpackedFirst : {false, true}) {
        const auto f = [&](double x) {
          return x * passesOn<Buffer>(isActive ? x : 2, packing, offset, isUnpackedFirst);
        };
        expectSlope(name + (isUnpackedFirst ? ", unpacked first" : ""), f, 2, isActive ? 4 : 2,
                    isActive);
      }
    }
  });
  return failures == 0 ? 0 : 1;
}
