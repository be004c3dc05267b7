// What twins call in place of revenant_operate and revenant_drive.
#include <absl/cleanup/cleanup.h>

#include <cstring>

#include "revenant/detail/abi.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

struct Driven {
  const Driver* driver;
  const StepTwins* step;
};

void reverseDrive(TaskState* task) {
  const auto [driver, step] = Task::of(task).pop<Driven>();
  driver->reverse(task, step);
}

}  // namespace

void revenant_forward_operation(TaskState* task, const Operation* operation,
                                void* arguments) noexcept {
  Task::of(task).sweepsInOrder |= !operation->allowsThreads;
  operation->forward(task, arguments);
  Task::of(task).push(operation->reverse);
}

void revenant_tangent_operation(TaskState* task, const Operation* operation,
                                void* arguments) noexcept {
  operation->tangent(task, arguments);
}

void revenant_advance_operation(TaskState* task, const Operation* operation,
                                void* arguments) noexcept {
  operation->advance(task, arguments);
}

void revenant_forward_drive(TaskState* task, const Driver* driver, void* arguments,
                            const StepTwins* step, void* closure) {
  Task::of(task).sweepsInOrder = true;
  // An exception is one more way to leave.
  const absl::Cleanup pushReverse = [&] {
    Task::of(task).push(Driven{driver, step});
    Task::of(task).push(&reverseDrive);
  };
  driver->forward(task, arguments, step, closure);
}

void revenant_tangent_drive(TaskState* task, const Driver* driver, void* arguments,
                            const StepTwins* step, void* closure) {
  driver->tangent(task, arguments, step, closure);
}

void revenant_advance_drive(TaskState* task, const Driver* driver, void* arguments,
                            const StepTwins* step, void* closure) {
  driver->advance(task, arguments, step, closure);
}

void revenant_touch(TaskState* task, const void* first, std::size_t bytes, bool writes,
                    bool isExact) noexcept {
  if (!task->reportsTouches || bytes == 0) return;
  Task& owner = Task::of(task);
  if (owner.isOnOwnStack(addressOf(first))) return;
  owner.attempt([&] { owner.witness->touch(addressOf(first), bytes, writes, isExact); });
}

void revenant_check_touch(TaskState* task, const void* first, std::size_t bytes, bool writes,
                          Spacing spacing) noexcept {
  if (task->touchCheck == nullptr) return;
  Task& owner = Task::of(task);
  owner.attempt([&] { task->touchCheck->check(owner, addressOf(first), bytes, writes, spacing); });
}

bool revenant_replays(TaskState* task) noexcept {
  return Task::of(task).pass == Task::Pass::Replay;
}

void revenant_log(TaskState* task, void* first, std::size_t bytes) noexcept {
  Task& owner = Task::of(task);
  if (owner.pass == Task::Pass::First) owner.root().log.append(first, bytes);
  if (owner.pass != Task::Pass::Replay || owner.root().log.read(first, bytes)) return;
  std::memset(first, 0, bytes);
  owner.attempt([] { refuseDeparture("it asked for more input"); });
}

void refuseDeparture(const std::string& how) {
  throw Error("the replay of a checkpointed step departed from its first pass: " + how +
              ". The step must not depend on addresses (as an ordering or a hash of pointers "
              "does), on uninitialised memory, or on what other threads or passive functions "
              "write: key by an index, or use a plain loop");
}

}  // namespace revenant::detail
