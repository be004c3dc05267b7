// The rules of revenant_linear_solve. The first operand is the right side, and the second is x.
#include <memory>
#include <new>

#include "revenant/revenant.h"

namespace {

const revenant_detail_system& systemOf(const void* data) {
  return *static_cast<const revenant_detail_system*>(data);
}

void nothing(const revenant_array* /*v*/, const void* /*data*/) {}

void solve(const revenant_array* v, const void* data) {
  systemOf(data).functions.solve(systemOf(data).a, v[0].values, v[1].values, v[0].count);
}

void adjoint(const revenant_array* v, const void* data) {
  const auto& [functions, a, size] = systemOf(data);
  revenant_detail_solve_scaled(functions.solve_transposed, a, size, v[1].derivatives,
                               v[0].derivatives, v[0].count);
}

void tangent(const revenant_array* v, const void* data) {
  const auto& [functions, a, size] = systemOf(data);
  revenant_detail_solve_scaled(functions.solve, a, size, v[0].derivatives, v[1].derivatives,
                               v[0].count);
}

void* copy(const void* data) {
  auto kept = std::make_unique<revenant_detail_system>(systemOf(data));
  kept->a = kept->functions.copy(kept->a);
  if (kept->a == nullptr) throw std::bad_alloc();
  return kept.release();
}

void release(void* data) {
  const std::unique_ptr<const revenant_detail_system> kept(&systemOf(data));
  kept->functions.release(const_cast<void*>(kept->a));
}

}  // namespace

const revenant_array_rule revenant_detail_solution_rule{solve, nothing, nothing};
const revenant_array_rule revenant_detail_correction_rule{nothing, adjoint, tangent, copy, release};
