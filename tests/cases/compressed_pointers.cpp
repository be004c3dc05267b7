// Pointers to separate blocks, each kept in 32 bits as a count of words from one origin.
#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

double objective(const std::vector<double>& x) {
  const auto first = std::make_unique<int>();
  const auto origin = reinterpret_cast<std::intptr_t>(first.get());
  std::vector<std::int32_t> cells;
  for (const double each : x)
    cells.push_back((reinterpret_cast<std::intptr_t>(new double(std::sin(each))) - origin) / 8);
  double total = 0;
  for (const std::intptr_t words : cells) {
    const auto* cell = reinterpret_cast<const double*>(origin + 8 * words);
    total = 0.5 * total + *cell;
    delete cell;
  }
  return total;
}

std::vector<double> point() { return {0.6, -0.4, 1.3, 0.2}; }
