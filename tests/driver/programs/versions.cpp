// Exits with 0 if the code that really runs is differentiated: the program's own exp, and the
// versions of functions that suit the processor.
#include <cmath>
#include <revenant/revenant.hpp>

extern "C" [[gnu::noinline]] double exp(double x) noexcept { return 1 + x + x * x / 2; }

// The compiler never calls this one.
extern "C" double sqrt(double x) noexcept { return __builtin_sqrt(x); }

[[gnu::target_clones("avx2", "default")]] double cube(double x) { return x * x * x; }

[[gnu::target("default")]] void scale(double& x) { x *= 5; }
[[gnu::target("sse4.2")]] void scale(double& x) { x *= 7; }

int main(int count, char** /*arguments*/) {
  const auto f = [](double x) {
    double scaled = x;
    revenant::checkpointed_for(2, revenant::Snapshots{1}, [&] { scale(scaled); });
    return std::exp(x) + std::sqrt(2 * x) + cube(x) + scaled;
  };
  const double x = 2 * count;
  const double slope = 3 + 0.5 + 12 + (__builtin_cpu_supports("sse4.2") ? 49 : 25);
  return revenant::gradient(f, x).gradient == slope && revenant::tangent(f, x, 1.0).slope == slope
             ? 0
             : 1;
}
