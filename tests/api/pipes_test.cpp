// A program of its own: no lock or atomic ties this thread to the run.
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <revenant/revenant.hpp>
#include <thread>

#include "errors.hpp"

namespace {

class Pipe {
 public:
  Pipe() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    in_ = fdopen(ends[0], "r");
    out_ = fdopen(ends[1], "w");
  }
  ~Pipe() {
    std::fclose(in_);
    std::fclose(out_);
  }

  void send(char word) {
    std::fputc(word, out_);
    std::fflush(out_);
  }
  int receive() { return std::fgetc(in_); }

 private:
  std::FILE* in_;
  std::FILE* out_;
};

TEST(OtherThreads, MayWaitOnAStream) {
  Pipe questions;
  Pipe answers;
  double number = 0;
  std::thread worker([&] {
    for (; questions.receive() == '?'; answers.send('!')) number *= 2;
  });
  const auto doubled = [&](double x) {
    number = x;
    questions.send('?');
    return answers.receive() == '!' ? number : 0;
  };
  expectRefusal(doubled, "another thread");
  expectSlope([&](double x) { return x * doubled(4); }, 8);
  questions.send('.');
  worker.join();
}

}  // namespace
