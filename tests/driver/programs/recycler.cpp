// A library without twins, for hosted.cpp.
#include <atomic>
#include <cstdlib>
#include <thread>

extern "C" double* recycle(void* block, std::size_t count) {
  std::free(block);
  return static_cast<double*>(std::malloc(count * sizeof(double)));
}

namespace {
std::thread worker;
}

extern "C" void startSquaring(std::atomic<int>* flag, double* number) {
  static double* given = number;
  worker = std::thread([=] {
    for (; *flag != 2; std::this_thread::yield()) {
      if (*flag != 1) continue;
      *given *= *given;
      *flag = 0;
    }
  });
}

extern "C" void stopSquaring() { worker.join(); }
