// Products that are large enough for Eigen's kernels: of every storage order, of blocks, with
// strided vectors, a scale that depends on the inputs, and a constant factor.
#include <Eigen/Core>
#include <cmath>
#include <vector>

namespace {
using ByRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Matrix>
Matrix waves(int rows, int columns, double down, double across) {
  Matrix matrix(rows, columns);
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns; ++j) matrix(i, j) = 0.3 * std::sin(down * i + across * j * j);
  return matrix;
}
}  // namespace

double objective(const std::vector<double>& x) {
  const auto a = waves<Eigen::MatrixXd>(23, 17, x[0], 0.1 * x[1]);
  const auto b = waves<ByRows>(17, 19, x[2], 0.05);
  const auto constant = waves<Eigen::MatrixXd>(19, 19, 0.4, 0.2);
  Eigen::MatrixXd c = a * b;
  c.noalias() += x[3] * (c * (constant * constant)).eval();
  ByRows d = c.transpose() * a;
  d.block(1, 2, 15, 12).noalias() -= x[0] * a.block(3, 1, 15, 14) * b.block(2, 4, 14, 12);
  d.topRows(17).noalias() += a.transpose() * b.row(3).replicate(23, 1).leftCols(17);

  Eigen::VectorXd v = a * d.row(2).transpose();
  v.head(17).noalias() += x[1] * b * c.row(5).transpose();
  c.row(7).noalias() += v.transpose() * (a * b);
  c.row(8).head(17).noalias() += x[2] * v.transpose() * a;
  // The result does not use the column that this spoils.
  ByRows padded = b;
  padded(3, 4) = INFINITY;
  v.head(17) += (a.topRows(17) * padded).eval().col(5) +
                (padded.transpose() * a.topRows(17)).eval().row(2).transpose();
  const Eigen::VectorXd small = a.topLeftCorner(4, 5) * v.head(5);
  return c.cwiseProduct(waves<Eigen::MatrixXd>(23, 19, 0.7, 0.3)).sum() + d.squaredNorm() +
         v.dot(v.reverse()) + small.prod();
}

std::vector<double> point() { return {0.5, -0.8, 1.1, 0.3}; }
