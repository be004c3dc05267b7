// Exits with 0 if a product that Eigen shares among OpenMP's threads is differentiated.
#include <Eigen/Core>
#include <revenant/revenant.hpp>

int main() {
  constexpr int kSide = 128;
  const auto f = [](double x) {
    const Eigen::MatrixXd matrix = Eigen::MatrixXd::Constant(kSide, kSide, x);
    const Eigen::MatrixXd square = matrix * matrix;
    return square.mean();
  };
  return revenant::gradient(f, 3.0).gradient == 6 * kSide ? 0 : 1;
}
