// With AVX, Eigen aligns its blocks itself, and finds each one's start from a pointer before it.
#include <Eigen/Core>
#include <vector>

double objective(const std::vector<double>& x) {
  Eigen::VectorXd grown(1);
  grown[0] = x[0];
  Eigen::VectorXi picks = Eigen::VectorXi::Zero(1);
  for (int k = 1; k < 40; ++k) {
    grown.conservativeResize(k + 1);
    picks.conservativeResize(k + 1);
    picks[k] = (picks.head(k).sum() + 1) % k;
    grown[k] = 0.5 * grown[picks[k]] * x[1 + k % 2] + 0.1 * k;
  }
  return grown.squaredNorm();
}

std::vector<double> point() { return {0.9, 1.4, -1.3}; }
