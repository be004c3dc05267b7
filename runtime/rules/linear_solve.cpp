// The rules of a linear solve, in C and C++. The first operand is the right side; the second is x.
#include <memory>
#include <new>

#include "mpi/plain_calls.hpp"
#include "rules/derivative_solves.hpp"

namespace revenant::detail {

namespace {

const revenant_detail_system& systemOf(const void* data) {
  return *static_cast<const revenant_detail_system*>(data);
}

// For the reverse sweep.
struct Kept {
  revenant_detail_system system;
  std::unique_ptr<void, void (*)(void*)> matrix;
  std::vector<double> fingerprint;
};

void nothing(const revenant_array* /*v*/, const void* /*data*/) {}

void solve(const revenant_array* v, const void* data) {
  systemOf(data).solve(systemOf(data).a, v[0].values, v[1].values, v[0].count);
  // If it communicates, let that show now, while every rank calls it.
  if (mpi::isWatching()) fingerprintOf(systemOf(data));
}

void adjoint(const revenant_array* v, const void* data) {
  const Kept& kept = *static_cast<const Kept*>(data);
  solveForAdjoint(kept.system, kept.fingerprint, {v[1].derivatives, v[1].count}, v[0].derivatives);
}

void tangent(const revenant_array* v, const void* data) {
  solveForTangent(systemOf(data), {v[0].derivatives, v[0].count}, v[1].derivatives);
}

void* copy(const void* data) {
  const revenant_detail_system& system = systemOf(data);
  Kept kept{system, {system.copy(system.a), system.release}, {}};
  if (!kept.matrix) throw std::bad_alloc();
  kept.system.a = kept.matrix.get();
  // Of the original, in case the copy is not faithful.
  kept.fingerprint = fingerprintOf(system);
  return new Kept(std::move(kept));
}

void release(void* data) { delete static_cast<Kept*>(data); }

}  // namespace

}  // namespace revenant::detail

using namespace revenant::detail;

const revenant_array_rule revenant_detail_solution_rule{solve, nothing, nothing};
const revenant_array_rule revenant_detail_correction_rule{nothing, adjoint, tangent, copy, release};
