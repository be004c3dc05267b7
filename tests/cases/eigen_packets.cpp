// Arrays that are long enough for the widest of Eigen's packets, of real and complex numbers.
#include <Eigen/Core>
#include <complex>
#include <vector>

double objective(const std::vector<double>& x) {
  const Eigen::ArrayXd ramp = Eigen::ArrayXd::LinSpaced(19, 0.5, 2);
  const Eigen::ArrayXd powers = (x[0] * ramp).pow(x[1] - ramp);
  Eigen::ArrayXcd z(ramp.size());
  z.real() = x[2] * (ramp - 1.2);
  z.imag() = x[3] * powers;
  const Eigen::ArrayXcd w = z.sqrt() * z.conjugate() / (z + x[0]);
  return (ramp * w.real() + w.imag()).sum() + z.square().sum().real();
}

std::vector<double> point() { return {0.9, 1.4, -1.3, 0.6}; }
