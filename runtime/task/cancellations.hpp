// Near 0 / 0, a quotient's slope is the difference of two huge ones, and their rounding may be all
// that is left of it. That often does not matter, as where a square of the divisor multiplies it.
//
// So one more sweep is *shaken*: there, one of the two is off by its rounding. A tangent cannot
// know what that will do to the result, and has a limit.
#pragma once

#include <atomic>

#include "alloc/caller_memory.hpp"
#include "revenant/detail/abi.hpp"
#include "task/site_set.hpp"

namespace revenant::detail {

struct Cancellations {
  // One that the gradient depends on.
  std::atomic<const Site*> site = nullptr;
  bool isShaken = false;
  // A recorded run is judged input by input. These are its result, and the shaken sweep's adjoints.
  double value = 0;
  CallerMemory shaken;

  // The gaps of zero whose adjoints have been huge.
  SiteSet dropped;

  void refuseIfShaky(double input, double adjoint, double ofShaken) const;
  void refuseIfShaky(const void* input, Plane plane, double adjoint);

  void endRun() noexcept {
    site.store(nullptr, std::memory_order_relaxed);
    shaken.reset();
    dropped.clear();
  }
};

}  // namespace revenant::detail
