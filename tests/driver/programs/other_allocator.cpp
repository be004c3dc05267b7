// Checkpoints where the runtime's own malloc and free do not come first.
#include <cstdio>
#include <cstdlib>
#include <revenant/revenant.hpp>
#include <stdexcept>

namespace {

double powerOf(double x, bool throws) {
  auto* product = static_cast<double*>(std::malloc(sizeof(double)));
  *product = 1;
  revenant::checkpointed_for(9, revenant::Snapshots{2}, [&](std::size_t) {
    auto* next = static_cast<double*>(std::malloc(sizeof(double)));
    try {
      if (throws) throw std::runtime_error("again");
      *next = *product * x;
    } catch (const std::exception& error) {
      *next = error.what()[0] == 'a' ? *product * x : 0;
    }
    std::free(product);
    product = next;
  });
  const double result = *product;
  std::free(product);
  return result;
}

double limitOf(double a) {
  const auto g = [&](double x) {
    try {
      throw std::runtime_error("again");
    } catch (const std::exception& error) {
      return error.what()[0] == 'a' ? x / 2 + a : 0;
    }
  };
  return revenant::fixed_point(g, 0.0);
}

}  // namespace

int main() {
  try {
    std::printf("limit %g\n",
                revenant::gradient([](double a) { return limitOf(a); }, 2.0).gradient);
  } catch (const revenant::Error& error) {
    std::printf("limit: %s\n", error.what());
  }
  for (const bool throws : {true, false}) {
    try {
      std::printf("slope %g\n",
                  revenant::gradient([&](double x) { return powerOf(x, throws); }, 2.0).gradient);
    } catch (const revenant::Error& error) {
      std::puts(error.what());
    }
  }
}
