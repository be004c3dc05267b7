#include "keeping_library.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <threads.h>

#include <array>
#include <functional>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

namespace keeping {

namespace {

constexpr std::size_t kCount = 100000;

const double* inStatic = nullptr;
thread_local const double* inThreadLocal = nullptr;
std::vector<const double*> inBlock;
std::array<const double*, kCount> inTable{};
const double** inMapping = nullptr;
double (*kept)() = nullptr;

double own = 0;
std::unique_ptr<double> ownBlock;
std::unique_ptr<Settings> ownSettings;
std::function<void()> joinThread;

}  // namespace

void keep(const double* number, Place place) {
  forget();
  switch (place) {
    case Place::Static:
      inStatic = number;
      break;
    case Place::ThreadLocal:
      inThreadLocal = number;
      break;
    case Place::Block:
      inBlock = {number};
      break;
    case Place::EndOfTable:
      inTable.back() = number;
      break;
    case Place::Mapping:
      inMapping = static_cast<const double**>(mmap(nullptr, sizeof inTable, PROT_READ | PROT_WRITE,
                                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
      inMapping[kCount - 1] = number;
  }
}

void keepCallback(double (*callback)()) { kept = callback; }

void forget() {
  inStatic = inThreadLocal = inTable.back() = nullptr;
  inBlock = std::vector<const double*>();
  if (inMapping != nullptr) munmap(static_cast<void*>(inMapping), sizeof inTable);
  inMapping = nullptr;
  kept = nullptr;
  ownBlock.reset();
  ownSettings.reset();
}

double readKept() {
  if (kept != nullptr) return kept();
  if (inMapping != nullptr) return *inMapping[kCount - 1];
  if (!inBlock.empty()) return *inBlock.front();
  for (const double* number : {inStatic, inThreadLocal, inTable.back()}) {
    if (number != nullptr) return *number;
  }
  return 2;
}

double readKeptOnAThread() {
  double result = 0;
  std::thread([&] { result = readKept(); }).join();
  return result;
}

double* ownNumber() { return &own; }
double readOwn() { return own; }
double* newOwnBlock() { return (ownBlock = std::make_unique<double>()).get(); }
double readOwnBlock() { return *ownBlock; }
Settings* settings() { return (ownSettings = std::make_unique<Settings>()).get(); }
double readSettings() { return *ownSettings->number; }

double callThrough(const Handle* handle) { return handle->callback(); }
double readThrough(const Handle* handle, std::ptrdiff_t offset) {
  return handle->numbers[handle->index][offset];
}

double callProgram() { return program_function(); }
double readProgram() { return *program_pointer; }

void serve(Job* job) {
  for (; *job->flag != 2; std::this_thread::yield()) {
    if (*job->flag != 1) continue;
    *job->number *= *job->number;
    *job->flag = 0;
  }
}

void startServing(Job* job, Starter starter) {
  if (starter == Starter::Posix) {
    pthread_t thread{};
    pthread_create(
        &thread, nullptr,
        [](void* given) -> void* { return serve(static_cast<Job*>(given)), nullptr; }, job);
    joinThread = [=] { pthread_join(thread, nullptr); };
  } else if (starter == Starter::C) {
    thrd_t thread{};
    thrd_create(&thread, [](void* given) { return serve(static_cast<Job*>(given)), 0; }, job);
    joinThread = [=] { thrd_join(thread, nullptr); };
  } else {
    joinThread = [thread = std::make_shared<std::thread>(serve, job)] { thread->join(); };
  }
}

void join() { std::exchange(joinThread, nullptr)(); }

void runInPool(int count, void (*job)(int)) {
  std::atomic<int> next = 0;
  std::array<std::jthread, 3> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int k = next++; k < count; k = next++) job(k);
    });
  }
}

}  // namespace keeping
