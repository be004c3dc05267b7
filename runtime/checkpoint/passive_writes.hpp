// Replays skip a passive function, which may write more than it is given: a global, a vector's
// elements, a buffer that its library has kept. So the first pass compares the memory that steps
// use around the call, and logs what has changed.
//
// That costs as much as a snapshot. So until a call has been caught at it, it is watched only the
// 1st, 2nd, 4th... time in each step, and a long footprint's reads only in such steps.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <vector>

#include "checkpoint/footprint.hpp"
#include "checkpoint/logged_writes.hpp"

namespace revenant::detail {

class PassiveWrites : public Attachment {
 public:
  void beginStep(Footprint& footprint, std::size_t step);
  // These two surround the call, in the first pass. What it was given has been logged already.
  void watch(Task& task, const void* place);
  void log(Task& task, std::span<const Written> given);
  static void replay(Task& task);
  // Throws if a call that was not watched has changed what the steps only read.
  void expectNoneMissed() const;

 private:
  struct Calls {
    std::size_t inStep = 0;
    bool haveWritten = false;
  };

  void logChange(Task& task, const Extent& extent, std::byte* before);

  Footprint* footprint_ = nullptr;
  std::size_t step_ = 0;
  absl::flat_hash_map<const void*, Calls> calls_;
  const void* place_ = nullptr;
  Touched watched_;
};

}  // namespace revenant::detail
