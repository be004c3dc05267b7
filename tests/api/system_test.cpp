// Threads, processes and files that the C and C++ libraries share numbers with.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <revenant/revenant.hpp>
#include <thread>

#include "errors.hpp"

namespace {

TEST(System, APromiseToAnotherThread) {
  // One that polls is never woken.
  const auto asks = [](bool isTangent, bool polls) {
    std::promise<double> question;
    std::future<double> answer =
        std::async(std::launch::async, [polls, asked = question.get_future()]() mutable {
          while (polls && asked.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
            std::this_thread::yield();
          }
          const double x = asked.get();
          return x * x;
        });
    const auto f = [&](double x) { return question.set_value(x), answer.get(); };
    return errorOf([&] {
      return isTangent ? revenant::tangent(f, 1.5, 1.0).slope : revenant::gradient(f, 1.5).gradient;
    });
  };
  for (const bool isTangent : {false, true}) {
    for (const bool polls : {false, true}) EXPECT_PRED2(mentions, asks(isTangent, polls), "thread");
  }
}

TEST(System, AMappedFileThatIsAlsoRead) {
  const auto storesAndReads = [](double x) {
    const int file = memfd_create("numbers", 0);
    ftruncate(file, sizeof x);
    void* page = mmap(nullptr, sizeof x, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    *static_cast<double*>(page) = x * x;
    pread(file, &x, sizeof x, 0);
    munmap(page, sizeof x);
    close(file);
    return x;
  };
  expectRefusal(storesAndReads, "a file carries no derivative");

  const int file = memfd_create("numbers", 0);
  ftruncate(file, sizeof(double));
  void* page = mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  const auto usesTheCallers = [=](double x) {
    *static_cast<double*>(page) = x * x;
    pread(file, &x, sizeof x, 0);
    return x;
  };
  expectRefusal(usesTheCallers, "a store to shared memory");
}

TEST(System, AChildProcess) {
  const auto forks = [](double x) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    waitpid(child, nullptr, 0);
    return x;
  };
  expectRefusal(forks, "the new process");
}

}  // namespace
