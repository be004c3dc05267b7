// Callbacks of the C++ library that only a whole program can have: one that is installed for the
// process, and a class that has no type information.
#include <cstdio>
#include <new>
#include <ostream>
#include <revenant/revenant.hpp>

namespace {

double reserve = 0;

double runsShort(double x) {
  reserve = x;
  std::set_new_handler([] {
    reserve /= 2;
    std::set_new_handler(nullptr);
  });
  volatile std::size_t tooMany = std::size_t{1} << 60U;
  operator delete(operator new(tooMany, std::nothrow));
  return reserve;
}

struct Meter : std::streambuf {
  int overflow(int character) override { return total += price, character; }
  double price = 0, total = 0;
};

double meters(double x) {
  Meter meter;
  meter.price = x;
  std::ostream(&meter) << "text";
  return meter.total;
}

}  // namespace

int main(int argc, char** /*argv*/) {
  try {
    std::printf("%g\n", revenant::gradient(argc > 1 ? runsShort : meters, 1.5).gradient);
  } catch (const revenant::Error& error) {
    std::puts(error.what());
  }
}
