// Library calls that replays skip: the first pass logs their results, and what they wrote.
#include "checkpoint/library_calls.hpp"

#include <absl/hash/hash.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <vector>

#include "checkpoint/logged_writes.hpp"
#include "checkpoint/passive_writes.hpp"
#include "revenant/detail/replay_abi.hpp"
#include "task/allocator_hooks.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

// The call that is being logged, or given back from the log.
struct Call {
  std::vector<Written> written;
  std::vector<std::byte> before;
  // The call fills this in place of `string`, whose births must be the same in every pass.
  std::string line;
  std::string* string = nullptr;
  bool mayWriteAnywhere = false;
};
thread_local Call call;

// Not a local static: registering its destructor may allocate, which only one pass would do.
const std::string kNowhere = "/dev/null";

Task* checkpointedTask() {
  Task* task = runningTask;
  return task != nullptr && task->pass != Task::Pass::Only ? task : nullptr;
}

Task* loggingTask() {
  Task* task = checkpointedTask();
  return task != nullptr && task->ignoresBirths ? task : nullptr;
}

template <class T>
T logged(Task* task, T value) {
  if (task != nullptr) revenant_log(task, static_cast<void*>(&value), sizeof value);
  return value;
}

void logWrites(Task& task) {
  if (task.pass == Task::Pass::First) {
    const std::byte* before = call.before.data();
    for (const Written& written : call.written)
      logWritten(task, written, std::exchange(before, before + written.bytes.size()));
    if (call.mayWriteAnywhere) task.attachments.get<PassiveWrites>().log(task, call.written);
  } else {
    for (const Written& written : call.written) replayWritten(task, written.bytes);
    if (call.mayWriteAnywhere) PassiveWrites::replay(task);
  }
  if (call.string == nullptr) return;
  call.line.resize(logged(&task, call.line.size()));
  revenant_log(&task, call.line.data(), call.line.size());
}

void watchAllMemory(Task& task, const void* place) {
  if (std::exchange(call.mayWriteAnywhere, true) || task.pass != Task::Pass::First) return;
  task.attempt([&] { task.attachments.get<PassiveWrites>().watch(task, place); });
}

// Zero for devices and the like. A time is coarse, so the file's first bytes count too.
std::size_t stampOf(const char* path) {
  struct stat status{};
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return 0;
  std::array<char, kPageBytes> start{};
  std::ifstream(path).read(start.data(), start.size());
  return absl::HashOf(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, start);
}

// False if this is a replay, and it must not write there.
bool mayOpen(const char* path, std::ios::openmode mode) {
  Task* task = checkpointedTask();
  if (task == nullptr) return true;
  if ((mode & (std::ios::out | std::ios::app)) != 0) return task->pass != Task::Pass::Replay;
  if (task->ignoresBirths) return true;
  task->attempt([&] {
    if (const std::size_t stamp = stampOf(path); logged(task, stamp) == stamp) return;
    throw Error("the file '" + std::string(path) +
                "' has changed since a checkpointed step opened it, so a replay cannot read it "
                "again: read it with fopen, or with a stream that is made before the loop");
  });
  return true;
}

}  // namespace

void expectNoOpenCall() {
  if (!std::exchange(runningTask->ignoresBirths, false)) return;
  throw Error(
      "a call that reads or writes threw an exception inside a checkpointed step, which a replay "
      "cannot repeat: test the stream's state instead, or make the call outside the loop");
}

bool revenant_call_is_checkpointed() noexcept { return checkpointedTask() != nullptr; }

bool revenant_call_outlives(const void* object) noexcept {
  Task* task = checkpointedTask();
  return task != nullptr && logged(task, !task->isOnOwnStack(addressOf(object)));
}

void revenant_call_expects(std::uint32_t flag) noexcept {
  Task* task = checkpointedTask();
  if (logged(task, flag) != flag)
    task->attempt([] { refuseDeparture("a volatile or atomic variable had another value"); });
}

bool revenant_call_begins(const void* object, bool reads) noexcept {
  Task* task = checkpointedTask();
  if (task == nullptr) return true;
  task->attempt([&] {
    expectNoOpenCall();
    call.written.clear();
    call.before.clear();
    call.string = nullptr;
    call.mayWriteAnywhere = false;
  });
  const bool isLocal = object != nullptr && !revenant_call_outlives(object);
  task->ignoresBirths = !isLocal || reads;
  return isLocal || task->pass == Task::Pass::First;
}

void revenant_call_clears_blocks() noexcept { clearNewBlocks(); }

void revenant_call_is_passive() noexcept {
  if (Task* task = loggingTask()) watchAllMemory(*task, __builtin_return_address(0));
}

void revenant_call_writes(void* first, std::size_t bytes, bool mayHoldPointers) noexcept {
  if (first == nullptr) return;
  revenant_call_touches(first, bytes, true);
  Task* task = loggingTask();
  if (task == nullptr) return;
  if (bytes == kUnknownBytes) {
    bytes = logged(task, revenant_room_in_chunk(task, first, false));
    if (bytes == 0) watchAllMemory(*task, __builtin_return_address(0));
  }
  task->attempt([&] {
    auto* start = static_cast<std::byte*>(first);
    call.written.push_back({{start, bytes}, mayHoldPointers});
    if (task->pass == Task::Pass::First)
      call.before.insert(call.before.end(), start, start + bytes);
  });
}

void revenant_call_writes_stream(std::ostream* stream) noexcept {
  if (loggingTask() == nullptr) return;
  // Input streams find their base in the same way. Inline code reads its state and its flags.
  revenant_call_touches(stream, sizeof(void*), false);
  constexpr std::size_t kStateBytes = 40;
  revenant_call_writes(static_cast<std::ios_base*>(stream), kStateBytes, false);
}

std::string* revenant_call_writes_string(std::string* string) noexcept {
  touchString(string, true);
  Task* task = loggingTask();
  if (task == nullptr) return string;
  call.string = string;
  task->attempt([&] { call.line = *string; });
  return &call.line;
}

const char* revenant_call_opens(const char* path, std::ios::openmode mode) noexcept {
  revenant_call_reads_text(path, kUnknownBytes);
  return mayOpen(path, mode) ? path : kNowhere.c_str();
}

const std::string* revenant_call_opens_string(const std::string* path,
                                              std::ios::openmode mode) noexcept {
  touchString(path, false);
  return mayOpen(path->c_str(), mode) ? path : &kNowhere;
}

std::uint64_t revenant_call_integer(std::uint64_t result) noexcept {
  return logged(loggingTask(), result);
}

double revenant_call_number(double result) noexcept { return logged(loggingTask(), result); }

// It is often one of the call's arguments, which a replay may have at another address.
void* revenant_call_pointer(void* result, void* argument) noexcept {
  Task* task = loggingTask();
  if (logged(task, result == argument)) return argument;
  if (task != nullptr) task->attempt([&] { result = logPointer(*task, result, call.written); });
  return result;
}

void revenant_call_ends() noexcept {
  Task* task = loggingTask();
  if (task == nullptr) return;
  const int error = logged(task, errno);
  task->attempt([&] { logWrites(*task); });
  task->ignoresBirths = false;
  try {
    if (call.string != nullptr) *call.string = call.line;
  } catch (...) {
    task->fail(std::current_exception());
  }
  errno = error;
}

}  // namespace revenant::detail
