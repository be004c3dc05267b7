// Exits with 0 if a product that Eigen shares among OpenMP's threads is differentiated.
#include <omp.h>

#include <Eigen/Core>
#include <array>
#include <revenant/revenant.hpp>

int main() {
  constexpr int kSide = 128;
  const auto f = [](double x) {
    const Eigen::MatrixXd matrix = Eigen::MatrixXd::Constant(kSide, kSide, x);
    const Eigen::MatrixXd square = matrix * matrix;
    return square.mean();
  };
  const auto inARegion = [&](double x) {
    std::array<double, 2> slots{};
#pragma omp parallel num_threads(2)
    slots[omp_get_thread_num()] = f(x);
    return slots[0] + slots[1];
  };
  const bool bothAreRight = revenant::gradient(f, 3.0).gradient == 6 * kSide &&
                            revenant::gradient(inARegion, 3.0).gradient == 12 * kSide;
  return bothAreRight ? 0 : 1;
}
