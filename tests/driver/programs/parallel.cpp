// Exits with 0 if an OpenMP loop and reduction are differentiated, beside checkpoints.
#include <revenant/revenant.hpp>
#include <vector>

int main() {
  const auto f = [](const std::vector<double>& x) {
    std::vector<double> squares(x.size());
    double sum = 0;
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
      for (std::size_t k = 0; k < x.size(); ++k) squares[k] = x[k] * x[k];
#pragma omp for reduction(+ : sum)
      for (std::size_t k = 0; k < x.size(); ++k) sum += squares[k] * x[k];
    }
    revenant::checkpointed_for(2, revenant::Snapshots{2}, [&](std::size_t) { sum *= 2; });
    return sum / 4;
  };
  const std::vector<double> x{1, 2, 3, 4};
  const auto [value, dx] = revenant::gradient(f, x);
  return value == f(x) && dx == std::vector<double>{3, 12, 27, 48} ? 0 : 1;
}
