// Stands in for the rest of this folder where Revenant is built without Open MPI.
#include "mpi/plain_calls.hpp"
#include "revenant/detail/mpi_abi.hpp"
#include "task/task.hpp"

namespace revenant::detail::mpi {

namespace {

constexpr Site kAbsent{
    "cannot differentiate MPI calls: Revenant was built without Open MPI: install "
    "libopenmpi-dev and build it again",
    0};

void pass(void* arguments) {
  Call& call = *static_cast<Call*>(arguments);
  call.result = call.library != nullptr ? call.library(&call) : 0;
}

void refuse(TaskState* task, void* arguments) {
  Task::of(task).refuse(kAbsent);
  pass(arguments);
}

}  // namespace

const Operation* revenant_mpi_operation() noexcept {
  static constexpr Operation kOperation{pass, refuse, [](TaskState*) {}, refuse, refuse};
  return &kOperation;
}

bool isWatching() { return false; }

bool communicates(absl::FunctionRef<void()> code) {
  code();
  return false;
}

int revenant_mpi_result(const Call* call) { return static_cast<int>(call->result); }
void revenant_mpi_initialised(int /*result*/) noexcept {}
void revenant_mpi_created(int /*result*/, const void* /*communicator*/) noexcept {}

}  // namespace revenant::detail::mpi
