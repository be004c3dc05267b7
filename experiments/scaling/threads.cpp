// The solver, with its rows spread over threads.
#include <oneapi/tbb/task_arena.h>

#include "worker.hpp"

namespace {

struct RowsOnThreads : scaling::AllRows {
  template <class Body>
  static void forEach(int count, Body body) {
    revenant::parallel_for(0, count, body);
  }
};

}  // namespace

int main(int argc, char** argv) {
  const int threads = scaling::integerArgument(argc, argv, 4);
  // One thread gets a second slot, reserved and left empty. Alone, it would check every touch, and
  // so flatter the speed-up.
  tbb::task_arena(std::max(threads, 2), threads == 1 ? 2 : 1).execute([&] {
    scaling::measureInOneProcess<RowsOnThreads>(argc, argv);
  });
}
