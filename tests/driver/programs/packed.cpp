// Another shared library puts a number in words, which are then assigned.
#include <cstdint>
#include <cstdio>
#include <revenant/revenant.hpp>
#include <vector>

extern "C" void pack(void* to, double number);
extern "C" double unpack(const void* from);
extern "C" std::uint64_t gather(const void* from);

namespace {

struct Halves {
  int low, high;
};
volatile std::size_t one = 1;

double passesOn(double x) {
  std::vector<void*> pointers(2);
  pack(static_cast<void*>(pointers.data()), x);
  pointers[one] = pointers[0];
  std::vector<Halves> halves(2);
  pack(halves.data(), x);
  halves[one].low = halves[0].low;
  halves[one].high = halves[0].high;
  const std::uint64_t gathered = gather(&x);
  return unpack(static_cast<const void*>(&pointers[1])) + 2 * unpack(&halves[1]) +
         4 * unpack(&gathered);
}

}  // namespace

int main() {
  std::printf("slopes %g %g\n", revenant::gradient(passesOn, 1.5).gradient,
              revenant::tangent(passesOn, 1.5, 1.0).slope);
}
