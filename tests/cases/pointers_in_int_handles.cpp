// A pointer is kept in a pair of ints, as Fortran interfaces keep one, and copied as ints.
#include <cmath>
#include <cstring>
#include <vector>

double objective(const std::vector<double>& x) {
  const std::size_t count = x.size();
  std::vector<int> handles(2 * count);
  std::vector<int> reversed(2 * count);
  for (std::size_t i = 0; i < count; ++i) {
    const double* cell = new double(std::sin(x[i]));
    std::memcpy(&handles[2 * i], &cell, sizeof cell);
  }
  for (std::size_t k = 0; k < 2 * count; ++k)
    reversed[2 * (count - 1 - k / 2) + k % 2] = handles[k];
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double* cell = nullptr;
    std::memcpy(&cell, &reversed[2 * i], sizeof cell);
    total = 0.5 * total + *cell;
    delete cell;
  }
  return total;
}

std::vector<double> point() { return {0.6, -0.4, 1.3, 0.2}; }
